"""Each Circle-only operator as ordinary float32 operators. Operands are tensor indices, with ABSENT for none."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_conformance.runtimes.adapter import NotApplicable
from circle_conformance.runtimes.litert_equivalent.draft import Draft
from circle_ref.model.graph import ABSENT


def _mean(d: Draft, x: int, axes: list[int]) -> int:
    return d.op("MEAN", x, d.constant(axes), keep_dims=True)


def _normalized(d: Draft, x: int, axes: list[int], epsilon: float) -> int:
    return d.op("MUL", x, d.op("RSQRT", d.op("ADD", _mean(d, d.op("SQUARE", x), axes), d.number(epsilon))))


def _gather(d: Draft, x: int, indices: Any, axis: int) -> int:
    return d.op("GATHER", x, d.constant(indices), axis=axis)


def rms_norm(d: Draft, x: int, gamma: int, beta: int = ABSENT, *, epsilon: float) -> int:
    y = d.op("MUL", _normalized(d, x, [-1], epsilon), gamma)
    return y if beta == ABSENT else d.op("ADD", y, beta)


def instance_norm(d: Draft, x: int, gamma: int, beta: int, *, epsilon: float, fused_activation_function: str) -> int:
    rank = len(d.tensors[x].shape or ())
    if rank not in (3, 4):
        raise NotApplicable("the rewriting needs the rank of INSTANCE_NORM's input")
    axes, per_channel = ([1, 2], [-1]) if rank == 4 else ([2], [-1, 1])
    normalized = _normalized(d, d.op("SUB", x, _mean(d, x, axes)), axes, epsilon)
    y = d.op("ADD", d.op("MUL", normalized, d.reshape(gamma, per_channel)), d.reshape(beta, per_channel))
    return d.activated(y, fused_activation_function)


def _rotated(d: Draft, x: int, sin: int, cos: int, depth: int, mode: str) -> int:
    partners = [(at + depth // 2) % depth if mode == "GPT_NEOX" else at ^ 1 for at in range(depth)]
    signs = [-1 if at < partner else 1 for at, partner in enumerate(partners)]
    turned = d.op("MUL", _gather(d, x, partners, -1), d.number(signs))
    return d.op("ADD", d.op("MUL", x, cos), d.op("MUL", turned, sin))


def rope(d: Draft, x: int, sin: int, cos: int, *, mode: str) -> int:
    return _rotated(d, x, sin, cos, d.static_shape(sin)[-1], mode)


def gru(d: Draft, x: int, w: int, w_bias: int, u: int, u_bias: int, h: int, **options: Any) -> int:
    steps, (*_, batch, units) = d.static_shape(x)[0], d.static_shape(h)
    if not steps:
        raise NotApplicable("a GRU of no steps has no equivalent graph")

    def gates(rows: int, weights: int, bias: int) -> list[int]:
        sums = d.op("FULLY_CONNECTED", rows, weights, bias)
        return [_gather(d, sums, range(gate * units, (gate + 1) * units), 1) for gate in range(3)]

    states = []
    for step in range(steps):
        (a_z, a_r, a_n), (b_z, b_r, b_n) = gates(_gather(d, x, [step], 0), w, w_bias), gates(h, u, u_bias)
        z, r = d.op("LOGISTIC", d.op("ADD", a_z, b_z)), d.op("LOGISTIC", d.op("ADD", a_r, b_r))
        n = d.op("TANH", d.op("ADD", a_n, d.op("MUL", r, b_n)))
        h = d.op("ADD", d.op("MUL", z, h), d.op("MUL", d.op("SUB", d.number(1), z), n))
        states.append(d.reshape(h, [1, batch, units]))
    return d.op("CONCATENATION", *states, axis=0) if options["return_sequences"] else states[-1]


def attention(d: Draft, *operands: int) -> tuple[int, int, int]:
    """The result and the two new caches. The caches come in their own types, so that the new rows are rounded."""
    x, w_query, w_key, w_value, w_output, cos, sin, mask, key_cache, value_cache, position = operands
    _, slots, heads, depth = d.static_shape(key_cache)
    slot = d.reshape(d.op("CAST", position, out="INT32"), [])
    is_slot = d.op("EQUAL", d.constant(np.arange(slots).reshape(1, slots, 1, 1)), slot, out="BOOL")
    seen = d.op("RANGE", d.constant(0), d.op("ADD", slot, d.constant(1), out="INT32"), d.constant(1), out="INT32")

    def projected(weights: int) -> int:
        return d.reshape(d.op("FULLY_CONNECTED", x, weights, ABSENT), [1, 1, heads, depth])

    def written(cache: int, row: int) -> int:
        return d.narrow(d.op("SELECT_V2", is_slot, row, d.widened(cache)), d.like(cache))

    def by_head(values: int) -> int:
        return d.op("TRANSPOSE", values, d.constant([0, 2, 1, 3]))

    query, key = (_rotated(d, projected(each), sin, cos, depth, "GPT_NEOX") for each in (w_query, w_key))
    caches = written(key_cache, key), written(value_cache, projected(w_value))
    keys, values = (by_head(d.op("GATHER", d.widened(each), seen, axis=1)) for each in caches)
    scores = d.op("DIV", d.op("BATCH_MATMUL", by_head(query), keys, adjoint_rhs=True), d.number(math.sqrt(depth)))
    shares = d.op("SOFTMAX", d.op("ADD", scores, d.op("GATHER", mask, seen, axis=3)), beta=1.0)
    mixed = d.reshape(d.op("BATCH_MATMUL", shares, values), [1, 1, heads * depth])
    return d.op("FULLY_CONNECTED", mixed, w_output, ABSENT, keep_num_dims=True), *caches


def _bcq_matrix(d: Draft, scales: int, binary: int, clusters: int, columns: int) -> int:
    """A second statement of our own layout, so it checks the kernel against its description and no more."""
    signs = [
        [1 if words[column // 32] >> column % 32 & 1 else -1 for column in range(columns)]
        for words in d.values(binary).tolist()
    ]
    bits_of_row = [bits for bits, rows in d.values(clusters).tolist() for _ in range(rows)]
    row_of_plane = [row for row, bits in enumerate(bits_of_row) for _ in range(bits)]
    planes = d.op("MUL", d.number(signs), d.reshape(scales, [-1, 1]))
    return d.op("SEGMENT_SUM", planes, d.constant(row_of_plane))


def bcq_gather(d: Draft, scales: int, binary: int, indices: int, clusters: int, **options: Any) -> int:
    table = _bcq_matrix(d, scales, binary, clusters, options["input_hidden_size"])
    return d.op("GATHER", table, indices, axis=options["axis"])


def bcq_fully_connected(d: Draft, x: int, scales: int, binary: int, bias: int, clusters: int, **options: Any) -> int:
    y = d.op("BATCH_MATMUL", _bcq_matrix(d, scales, binary, clusters, options["weights_hidden_size"]), x)
    y = y if bias == ABSENT else d.op("ADD", y, d.reshape(bias, [-1, 1]))
    return d.activated(y, options["fused_activation_function"])


EXPANSIONS: dict[str, Callable[..., int]] = {
    "RMS_NORM": rms_norm,
    "INSTANCE_NORM": instance_norm,
    "ROPE": rope,
    "GRU": gru,
    "BCQ_GATHER": bcq_gather,
    "BCQ_FULLY_CONNECTED": bcq_fully_connected,
}
"""Those that have one result and change no operand."""
