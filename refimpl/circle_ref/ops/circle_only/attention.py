"""One decoding step of self-attention with a key/value cache."""

import math

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Ints, KernelCall, Operand, Real, State, Weights, kernel
from circle_ref.dispatch.accuracy import sum_error, typical_of
from circle_ref.errors import require, require_defined
from circle_ref.model import Operator
from circle_ref.model.types import FLOAT
from circle_ref.ops.circle_only.rope import rope, rotation_magnitude
from circle_ref.products import matmul_transposed
from circle_ref.shapes import require_rank, require_shape, single


def _heads(x: Array, weights: Array, depth: int) -> Array:
    """The projection of x [1, 1, E], as [1, N, D]."""
    return matmul_transposed(x, weights).reshape(1, -1, depth)


def _written(cache: State, slot: int, row: Array) -> Array:
    """Store a row [1, N, D] in the cache, and give the slots up to that one as real numbers [slot + 1, N, D]."""
    values = cache.values.copy()
    values[:, slot : slot + 1] = cache.spec.store(row[np.newaxis])
    cache.update(values)
    return Operand(cache.spec, values[:, : slot + 1]).real[0]


def _scores(query: Array, keys: Array) -> Array:
    """For each slot and head, as [slots, N, 1]."""
    return (query * keys).sum(axis=-1, keepdims=True) / math.sqrt(query.shape[-1])


def _shares(query: Array, keys: Array, mask: Array) -> Array:
    scores = _scores(query, keys) + mask[..., : len(keys)].reshape(-1, 1, 1)
    exponentials = np.exp(scores - scores.max(axis=0))
    return exponentials / exponentials.sum(axis=0)


def _error(call: KernelCall) -> Array:
    """Each stage has the error of a sum, and passes on those before it to first order."""
    x, w_query, w_key, w_value, w_output, cos, sin, mask, key_cache, value_cache, position = call.operands.values()
    slot, width, depth, unit = position.item(), x.size, cos.size, call.unit
    query, key = (rope(_heads(x, each, depth), sin, cos, mode="GPT_NEOX") for each in (w_query, w_key))
    keys, values = _written(key_cache, slot, key), _written(value_cache, slot, _heads(x, w_value, depth))
    shares = _shares(query, keys, mask)

    query_error, key_error, value_error = (
        sum_error(width + 4, _heads(np.abs(x), np.abs(each), depth), unit) for each in (w_query, w_key, w_value)
    )
    query_error, key_error = (rotation_magnitude(each, sin, cos, "GPT_NEOX") for each in (query_error, key_error))
    score_error = _scores(query_error, np.abs(keys)) + sum_error(depth + 4, _scores(np.abs(query), np.abs(keys)), unit)
    score_error[slot:] += _scores(np.abs(query), key_error)
    score_error += 2 * unit * np.abs(mask[..., : slot + 1]).reshape(-1, 1, 1)
    moved = np.where(shares > 0, shares * score_error, 0)
    share_error = moved + shares * moved.sum(axis=0) + sum_error(slot + 16, shares, unit)

    mixed = (shares * np.abs(values)).sum(axis=0)
    mixed_error = (share_error * np.abs(values)).sum(axis=0) + shares[slot] * value_error[0]
    mixed_error += sum_error(slot + 1, mixed, unit) + sum_error(width, mixed, unit)
    return matmul_transposed(mixed_error.reshape(x.shape), np.abs(w_output))


@kernel(
    "ATTENTION",
    types=FLOAT,
    accuracy=Accuracy(
        "the bound (K + 2) * u * M of each sum, carried through the later stages to first order",
        _error,
        typical_of(_error, lambda call: call.result.size),
    ),
    source="the source of onert, whose released wheels predate it",
)
def attention(
    x: Real,
    w_query: Weights,
    w_key: Weights,
    w_value: Weights,
    w_output: Weights,
    cos: Real,
    sin: Real,
    mask: Real,
    key_cache: State,
    value_cache: State,
    position: Ints,
    *,
    operator: Operator,
) -> Real:
    """Llama's self-attention for one token x [1, 1, E], with N heads of an even size D, where E = N * D.

    The weights are [E, E], cos and sin [1, 1, D], the mask [1, 1, 1, length], and the caches K and V [1, S, N, D].
    `position` holds one slot p, below both S and the mask's length. For each head, with ROPE in GPT_NEOX mode:

        q = rope(w_query @ x)
        K[p] = rope(w_key @ x)
        V[p] = w_value @ x
        head = sum over t <= p of softmax(q . K[t] / sqrt(D) + mask[t]) * V[t]

    The result [1, 1, E] is `w_output @` the heads joined. Slot p is read as the cache stores it, and later slots are
    never read. onert reads on to a multiple of 32, which gives the same under a causal mask.

    The cache tensors change in place: later operators, the graph's outputs and `Interpreter.tensor` see the new slot.
    The caller's arrays never change. A variable cache keeps its content until a reset, and any other for this run only.
    """
    require_rank(key_cache.values, "the key cache", 4)
    _, slots, heads, depth = key_cache.shape
    width = heads * depth
    require(width > 0 and depth % 2 == 0, f"it needs heads of an even size, not {heads} of size {depth}")
    for name, cache in (("the key cache", key_cache), ("the value cache", value_cache)):
        require_shape(cache.values, name, (1, slots, heads, depth))
        require(cache.spec.is_encoded or cache.spec.label in FLOAT, f"{name} must be float or quantized")
    require(len(set((operator.inputs or ())[8:10])) == 2, "the two caches must be different tensors")
    require_shape(x, "x", (1, 1, width))
    for weights in (w_query, w_key, w_value, w_output):
        require_shape(weights, "the weights", (width, width))
    require_shape(cos, "cos", (1, 1, depth))
    require_shape(sin, "sin", (1, 1, depth))
    require_shape(mask, "the mask", (1, 1, 1, mask.size))
    slot = int(single(position, "position"))
    require_defined(0 <= slot < slots, f"position {slot} is outside a cache of {slots} slots")
    require_defined(slot < mask.size, f"position {slot} is outside a mask of length {mask.size}")

    query = rope(_heads(x, w_query, depth), sin, cos, mode="GPT_NEOX")
    keys = _written(key_cache, slot, rope(_heads(x, w_key, depth), sin, cos, mode="GPT_NEOX"))
    values = _written(value_cache, slot, _heads(x, w_value, depth))
    mixed = (_shares(query, keys, mask) * values).sum(axis=0)
    return matmul_transposed(mixed.reshape(x.shape), w_output)
