"""A Llama-style language model, as one prefill and as two kinds of decoder with a key/value cache.

Graphs whose streams have the same seed get the same weights, so all three give the same logits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from circle_recipes import Graph, Value, cases
from circle_ref.model.graph import Shape

_EPSILON = 1e-5
_HIDDEN = -1e9
"""What the mask adds to the score of a later position."""


@dataclass(frozen=True)
class Sizes:
    vocabulary: int = 11
    layers: int = 2
    heads: int = 3
    head_size: int = 4
    feed_forward: int = 20
    slots: int = 6
    """The longest sequence."""

    @property
    def width(self) -> int:
        return self.heads * self.head_size

    @property
    def cache(self) -> Shape:
        return 1, self.slots, self.heads, self.head_size


class _Llama:
    """What the three graphs share. Activations are [1, tokens, width]."""

    def __init__(self, g: Graph, sizes: Sizes, positions: Value, circle_only: bool, weights_left: bool = False) -> None:
        self.g, self.sizes, self.circle_only, self.weights_left = g, sizes, circle_only, weights_left
        (self.tokens,) = positions.shape or (1,)
        angles = np.outer(range(sizes.slots), 10000.0 ** (-np.arange(0, sizes.head_size, 2) / sizes.head_size))
        # Rounded, so that the tables do not depend on the platform's last bit of a sine.
        tables = [np.tile(wave(angles).round(6), 2) for wave in (np.cos, np.sin)]
        tables.append(np.triu(np.full((sizes.slots, sizes.slots), _HIDDEN), 1))
        self.cos, self.sin, self.mask = (g.op("GATHER", g.constant(table, "f32"), positions) for table in tables)

    def logits(self, ids: Value, attend: Callable[[Value, list[Value]], Value]) -> Value:
        g, width, inner = self.g, self.sizes.width, self.sizes.feed_forward
        embedding = self.weights(self.sizes.vocabulary, width)
        x = g.op("GATHER", embedding, ids)
        for _ in range(self.sizes.layers):
            x = g.op("ADD", x, attend(self.norm(x), [self.weights(width, width) for _ in range(4)]))
            normed = self.norm(x)
            gate, up = (self.linear(normed, self.weights(inner, width)) for _ in range(2))
            gated = g.op("MUL", g.op("MUL", gate, g.op("LOGISTIC", gate)), up)
            x = g.op("ADD", x, self.linear(gated, self.weights(width, inner)))
        return self.linear(self.norm(x), embedding)

    def weights(self, rows: int, columns: int) -> Value:
        return self.g.weights("f32", (rows, columns), limit=math.sqrt(3 / columns))

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.g.op("RESHAPE", x, self.g.constant(shape))

    def linear(self, x: Value, weights: Value) -> Value:
        g = self.g
        if self.weights_left:
            return g.op("TRANSPOSE", g.op("BATCH_MATMUL", weights, x, adjoint_rhs=True), g.constant([0, 2, 1]))
        return g.op("FULLY_CONNECTED", x, weights, None, keep_num_dims=True)

    def norm(self, x: Value) -> Value:
        g = self.g
        gamma = g.random_constant("f32", (self.sizes.width,), (0.5, 1.5))
        if self.circle_only:
            return g.op("RMS_NORM", x, gamma, epsilon=_EPSILON)
        mean = g.op("MEAN", g.op("MUL", x, x), g.constant([2]), keep_dims=True)
        return g.op("MUL", g.op("MUL", x, g.op("RSQRT", g.op("ADD", mean, g.constant(_EPSILON, "f32")))), gamma)

    def rotate(self, x: Value) -> Value:
        g = self.g
        sin, cos = (self.reshape(table, 1, 1, self.tokens, -1) for table in (self.sin, self.cos))
        if self.circle_only:
            return g.op("ROPE", x, sin, cos, mode="GPT_NEOX")
        first, second = g.ops("SPLIT", g.constant(3), x, out=["f32", "f32"], num_splits=2)
        turned = g.op("CONCATENATION", g.op("NEG", second), first, axis=3)
        return g.op("ADD", g.op("MUL", x, cos), g.op("MUL", turned, sin))

    def attend(self, x: Value, weights: list[Value], mask: Value, with_past: Callable[[Value], Value]) -> Value:
        """`with_past` gives all keys or values [1, heads, positions, head size], from those of these tokens."""
        g, sizes = self.g, self.sizes
        swap = g.constant([0, 2, 1, 3])
        query, key, value = (
            g.op("TRANSPOSE", self.reshape(self.linear(x, each), 1, self.tokens, sizes.heads, -1), swap)
            for each in weights[:3]
        )
        scores = g.op("BATCH_MATMUL", self.rotate(query), with_past(self.rotate(key)), adjoint_rhs=True)
        scaled = g.op("MUL", scores, g.constant(1 / math.sqrt(sizes.head_size), "f32"))
        mixed = g.op("BATCH_MATMUL", g.op("SOFTMAX", g.op("ADD", scaled, mask), beta=1.0), with_past(value))
        return self.linear(self.reshape(g.op("TRANSPOSE", mixed, swap), 1, self.tokens, -1), weights[3])


def prefill(g: Graph, sizes: Sizes, tokens: int, *, circle_only: bool = False) -> Value:
    """Logits [1, tokens, vocabulary] for INT32 ids [1, tokens]. `circle_only` uses RMS_NORM and ROPE."""
    ids = g.input("i32", (1, tokens), (0, sizes.vocabulary - 1), name="ids")
    model = _Llama(g, sizes, g.constant(range(tokens)), circle_only)
    mask = g.op("SLICE", model.mask, g.constant([0, 0]), g.constant([tokens, tokens]))
    return model.logits(ids, lambda x, weights: model.attend(x, weights, mask, lambda new: new))


def _step_inputs(g: Graph, sizes: Sizes) -> tuple[Value, Value]:
    return g.input("i32", (1, 1), (0, sizes.vocabulary - 1), name="ids"), g.input("i64", values=[0], name="position")


def attention_decoder(g: Graph, sizes: Sizes) -> Value:
    """Logits [1, 1, vocabulary] for an INT32 id [1, 1] at an INT64 position [1]. The caches are variable tensors."""
    ids, position = _step_inputs(g, sizes)
    model = _Llama(g, sizes, position, circle_only=True)
    cos, sin = (model.reshape(table, 1, 1, -1) for table in (model.cos, model.sin))
    mask = model.reshape(model.mask, 1, 1, 1, -1)

    def attend(x: Value, weights: list[Value]) -> Value:
        caches = [g.tensor("f32", sizes.cache, is_variable=True) for _ in range(2)]
        return g.op("ATTENTION", x, *weights, cos, sin, mask, *caches, position)

    return model.logits(ids, attend)


def plain_decoder(g: Graph, sizes: Sizes) -> Value:
    """The same from TFLite's operators, with weights on the left of BATCH_MATMUL and caches in resource variables."""
    ids, position = _step_inputs(g, sizes)
    initializer, numbers = g.subgraph("initializer"), count()
    g.ops("CALL_ONCE", out=[], init_subgraph_index=initializer.returns())
    model = _Llama(g, sizes, position, circle_only=False, weights_left=True)
    start = g.op("MUL", g.op("CAST", position, out="i32"), g.constant([0, 0, 1, 0]))
    blank = initializer.constant(np.zeros(sizes.cache).swapaxes(1, 2), "f32")

    def with_past(new: Value) -> Value:
        name = f"cache{next(numbers)}"
        first, handle = (each.op("VAR_HANDLE", out="resource", shared_name=name) for each in (initializer, g))
        initializer.ops("ASSIGN_VARIABLE", first, blank, out=[])
        cache = g.op("DYNAMIC_UPDATE_SLICE", g.op("READ_VARIABLE", handle, out="f32"), new, start)
        g.ops("ASSIGN_VARIABLE", handle, cache, out=[])
        return cache

    return model.logits(ids, lambda x, weights: model.attend(x, weights, model.mask, with_past))


@cases("GRAPH", operators={"ordinary": False, "circle_only": True})
def llama_prefill(g: Graph, operators: bool) -> Value:
    return prefill(g, Sizes(), 5, circle_only=operators)


@cases("GRAPH", decoder={"attention": attention_decoder, "plain": plain_decoder})
def llama_decoding(g: Graph, decoder: Callable[[Graph, Sizes], Value]) -> Value:
    sizes = Sizes()
    logits = decoder(g, sizes)
    for position in range(4):
        g.call(g.random("i32", (1, 1), (0, sizes.vocabulary - 1)), np.array([position], np.int64))
    return logits
