"""Tables, hashes, texts and random numbers."""

import math

import numpy as np

from circle_conformance.fuzzing.catalog import generates
from circle_conformance.fuzzing.sketch import ANY_VALUE, COMMON, Sketch, shape_of
from circle_recipes import Type, Value


@generates("EMBEDDING_LOOKUP")
def embedding(g: Sketch, op: str) -> Value:
    shape = g.shape(2, 4)
    ids = g.input("i32", g.sizes(1), (0, shape[0] - 1))
    if g.flag():
        table = g.weights(g.pick(("qi8", "qi4")), (*shape[:-1], 2 * shape[-1]), axis=g.pick((None, 0)))
        return g.op(op, ids, table, out="f32")
    table = g.first(g.pick(COMMON), shape, ANY_VALUE)
    return g.op(op, ids, table, out=table.type)


@generates("EMBEDDING_LOOKUP_SPARSE")
def sparse_embedding(g: Sketch, op: str) -> Value:
    table, dense_shape, count = g.first("f32", g.shape(2, 3)), g.sizes(g.integer(2, 3), 3), g.integer(1, 8)
    places = np.sort(g.stream.integers((count,), 0, math.prod(dense_shape) - 1))
    indices = g.given(np.stack(np.unravel_index(places, dense_shape), axis=-1))
    ids, weights = g.input("i32", (count,), (0, shape_of(table)[0] - 1)), g.input("f32", (count,), (0.1, 2))
    combiner = g.pick(("SUM", "MEAN", "SQRTN"))
    return g.op(op, ids, indices, g.given(dense_shape), weights, table, out="f32", combiner=combiner)


@generates("HASHTABLE_LOOKUP")
def keyed_rows(g: Sketch, op: str) -> list[Value]:
    label = g.pick((*COMMON, "str"))
    table = g.first(label, g.shape(1, 1 if label == "str" else 3), ANY_VALUE)
    keys = np.cumsum(g.stream.integers(shape_of(table)[:1], 1, 3)) - 5
    return g.ops(op, g.input("i32", g.sizes(1, 8), (-6, 12)), g.given(keys), table, out=[table.type, "u8"])


@generates("LSH_PROJECTION")
def projection(g: Sketch, op: str) -> Value:
    seeds, items = g.operand(Type("f32"), g.sizes(2)), g.first(g.pick(("i32", "f32", "u8", "i64")), g.shape(1, 2))
    weights = [g.input("f32", shape_of(items)[:1])] if g.flag() else []
    return g.op(op, seeds, items, *weights, out="i32", type=g.pick(("DENSE", "SPARSE")))


@generates("SKIP_GRAM")
def skip_gram(g: Sketch, op: str) -> Value:
    words = [g.pick((b"a", b"bc", b"\xc3\xa9")) + g.pick((b" ", b"  ", b"\t", b"\n")) for _ in range(g.integer(0, 7))]
    text = g.input("str", values=[b"".join(words) + b"end" * g.flag()])
    return g.op(op, text, ngram_size=g.integer(1, 4), max_skip_size=g.integer(0, 3), include_all_ngrams=g.flag())


@generates("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL")
def sampling(g: Sketch, op: str) -> Value:
    seed, seed2 = g.stream.integers((2,), 1, 2**31 - 1).tolist()
    if op == "MULTINOMIAL":
        operands, out = [g.first("f32", g.sizes(2, 6)), g.given(g.integer(1, 9))], g.index_type()
    else:
        operands, out = [g.given(g.shape(1, 4))], "f32"
    for _ in range(g.integer(1, 3)):
        g.call(*(each.values for each in g.inputs))
    return g.op(op, *operands, out=out, seed=seed, seed2=seed2)
