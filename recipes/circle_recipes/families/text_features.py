"""N-grams and locality-sensitive hashes."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import EVERY_TYPE
from circle_ref.errors import InvalidModelError, LimitError

SENTENCE = b"the quick brown fox jumps over"


def project(g: Graph, items: Value, seeds: tuple[int, ...] = (3, 8), type: str = "SPARSE", *weights: Value) -> Value:
    return g.op("LSH_PROJECTION", g.random_constant("f32", seeds), items, *weights, out="i32", type=type)


@cases("LSH_PROJECTION", dtype=EVERY_TYPE)
def each_type(g: Graph, dtype: str) -> Value:
    return project(g, g.input(dtype, (5, 2)))


@cases("LSH_PROJECTION", length=[4, 5, 7, 8, 9, 16, 17, 32, 33, 64, 65, 127, 128, 129, 200])
def key_length(g: Graph, length: int) -> Value:
    """The hash takes another path at 8, 17, 33 and 65 bytes, and one more round at 129. The seed takes four."""
    return project(g, g.input("u8", (3, length - 4), (0, 255)), (4, 16))


@cases("LSH_PROJECTION", type=["SPARSE", "DENSE"], shape=[(1,), (7,), (4, 2, 3)])
def weighted(g: Graph, type: str, shape: tuple[int, ...]) -> Value:
    return project(g, g.input("i32", shape), (3, 5), type, g.input("f32", shape[:1]))


@cases("LSH_PROJECTION")
def sum_of_zero_gives_no_bit(g: Graph) -> Value:
    return project(g, g.input("i32", values=[9, 9]), (2, 3), "DENSE", g.constant([1, -1], "f32"))


@cases("LSH_PROJECTION", seeds=[(3, 1), (3, 31), (1, 32), (3, 32), (2, 0)])
def bits(g: Graph, seeds: tuple[int, ...]) -> Value:
    return project(g, g.input("i32", (5,)), seeds)


@rejects("LSH_PROJECTION", InvalidModelError, "at most 32 bits", seeds=[(1, 33)])
@rejects("LSH_PROJECTION", InvalidModelError, "must have rank 2", seeds=[(4,)])
def seed_shape(g: Graph, seeds: tuple[int, ...]) -> Value:
    return project(g, g.input("i32", (5,)), seeds)


@rejects("LSH_PROJECTION", InvalidModelError, "must be FLOAT32")
def seed_type(g: Graph) -> Value:
    return g.op("LSH_PROJECTION", g.input("i32", (2, 3)), g.input("i32", (5,)), type="DENSE")


@rejects("LSH_PROJECTION", InvalidModelError, "at least one item", shape=[(), (0, 2)])
def no_items(g: Graph, shape: tuple[int, ...]) -> Value:
    return project(g, g.input("i32", shape))


@rejects("LSH_PROJECTION", InvalidModelError, "SPARSE or DENSE")
def unknown_type(g: Graph) -> Value:
    return project(g, g.input("i32", (5,)), type="UNKNOWN")


@rejects("LSH_PROJECTION", InvalidModelError, "weights must have shape [5]")
def one_weight(g: Graph) -> Value:
    return project(g, g.input("i32", (5,)), (2, 3), "DENSE", g.input("f32", (1,)))


def grams(g: Graph, text: Any, size: int, skip: int, shorter: bool = False) -> Value:
    x = g.input("str", values=text)
    return g.op("SKIP_GRAM", x, ngram_size=size, max_skip_size=skip, include_all_ngrams=shorter)


@cases("SKIP_GRAM", size=[1, 2, 3], skip=[0, 1, 2**31 - 1], shorter=[False, True])
def sentence(g: Graph, size: int, skip: int, shorter: bool) -> Value:
    return grams(g, [SENTENCE], size, skip, shorter)


@cases("SKIP_GRAM", size=[6, 7, 2**31 - 1], shorter=[False, True])
def few_words(g: Graph, size: int, shorter: bool) -> Value:
    return grams(g, [SENTENCE], size, 1, shorter)


@cases("SKIP_GRAM", text={"runs": b"a \t b\nc\r\n\x0b\x0cd  ", "empty": b"", "unicode": "é\u00a0b c\x1fd e".encode()})
@cases("SKIP_GRAM", text={"leading": b" a b c"})
def white_space(g: Graph, text: bytes) -> Value:
    return grams(g, [text], 2, 0)


@rejects("SKIP_GRAM", InvalidModelError, "must be positive", size=[0], skip=[0])
@rejects("SKIP_GRAM", InvalidModelError, "must not be negative", size=[2], skip=[-1])
@rejects("SKIP_GRAM", LimitError, "over the limit", size=[100], skip=[1, 200])
@rejects("SKIP_GRAM", LimitError, "over the limit", size=[5], skip=[200])
def options(g: Graph, size: int, skip: int) -> Value:
    return grams(g, [b"word " * 200], size, skip)


@rejects("SKIP_GRAM", InvalidModelError, "must hold one element")
def two_texts(g: Graph) -> Value:
    return grams(g, [SENTENCE, SENTENCE], 2, 0)


@cases("LSH_PROJECTION")
def sums_below_one(g: Graph) -> Value:
    return project(g, g.input("i32", (3,)), (2, 8), "DENSE", g.input("f32", (3,), (-1e-25, 1e-25)))
