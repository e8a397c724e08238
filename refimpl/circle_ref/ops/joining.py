"""Operators that join tensors along an axis, or cut one apart."""

from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import (
    ELEMENTWISE,
    Array,
    Ints,
    Moved,
    Node,
    Quantized,
    QuantizedOutput,
    Real,
    TensorSpec,
    kernel,
)
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, FLOAT32, PACKED, QUANTIZED
from circle_ref.quantization.activation import Activation, activate
from circle_ref.quantization.rounding import round_half_away
from circle_ref.shapes import checked_axis, require_shape, single


def _joined(parts: Sequence[Array], axis: int) -> Array:
    require(parts, "it needs at least one operand")
    if all(part.ndim == 0 for part in parts):
        parts = [part.reshape(1) for part in parts]
    first = parts[0]
    axis = checked_axis(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for part in parts:
        fits = part.ndim == first.ndim and (part.shape[:axis], part.shape[axis + 1 :]) == (before, after)
        require(fits, f"shapes {list(first.shape)} and {list(part.shape)} may differ only in the size of axis {axis}")
    checked_shape((*before, sum(part.shape[axis] for part in parts), *after))
    return np.concatenate(parts, axis)


def _has_activation(node: Node) -> bool:
    """Whether there is a fused activation."""
    return node.options["fused_activation_function"] != "NONE"


@kernel(
    "CONCATENATION",
    types=FLOAT32 | QUANTIZED,
    accuracy=ELEMENTWISE,
    when=_has_activation,
    source="the schema's option, which LiteRT refuses",
)
def concatenation_with_activation(*parts: Real, axis: int, fused_activation_function: Activation) -> Real:
    """Join the parts as `concatenation` does, then apply the fused activation."""
    return activate(_joined(parts, axis), fused_activation_function)


def _scales_differ(node: Node) -> bool:
    """Whether a part's scale or zero point differs from the output's."""
    return not all(part.stores_like(node.output) for part in node["parts"])


@kernel("CONCATENATION", types={"qu8"}, when=_scales_differ)
def concatenation_requantizing(*parts: Quantized, axis: int, output: QuantizedOutput) -> Array:
    """Join uint8 parts whose quantization differs from the output's.

    With every step in float32, r = scale * (1 / output scale), and a stored q becomes q * r - zero_point * r.
    That is rounded with ties away from zero, moved to the output's zero point and clamped.
    """

    def requantized(part: Quantized) -> Array:
        if part.spec.stores_like(output):
            return part.values
        ratio = np.float32(part.scale) * (1 / np.float32(output.scale))
        steps = part.values.astype(np.float32) * ratio - np.float32(part.zero_point) * ratio
        return output.saturate(round_half_away(steps) + output.zero_point)

    return _joined([requantized(part) for part in parts], axis)


@kernel("CONCATENATION", types=ANY | PACKED)
def concatenation(*parts: Moved, axis: int, fused_activation_function: Activation) -> Moved:
    """Join the parts along an axis. Their other sizes must be equal. Scalars join into a vector."""
    require(fused_activation_function == "NONE", "a fused activation needs float32 or quantized operands")
    return _joined(parts, axis)


@kernel("PACK", types=ANY)
def pack(*parts: Moved, values_count: int, axis: int) -> Moved:
    """Stack `values_count` parts of one shape along a new axis. `axis` is its place in the result."""
    require(values_count == len(parts), f"values_count is {values_count}, but there are {len(parts)} operands")
    for part in parts:
        require_shape(part, "each operand", parts[0].shape)
    return _joined([np.expand_dims(part, checked_axis(axis, part.ndim + 1)) for part in parts], axis)


@kernel("UNPACK", types=ANY)
def unpack(x: Moved, *, num: int, axis: int, outputs: Sequence[TensorSpec]) -> list[Moved]:
    """One result for each of the `num` indices of an axis, without that axis."""
    axis = checked_axis(axis, x.ndim)
    _require_output_count("num", num, outputs)
    require(num == x.shape[axis], f"num is {num}, but axis {axis} has size {x.shape[axis]}")
    return list(np.moveaxis(x, axis, 0))


@kernel("SPLIT", types=ANY, main="x")
def split(axis: Ints, x: Moved, *, num_splits: int, outputs: Sequence[TensorSpec]) -> list[Moved]:
    """Cut x along an axis into `num_splits` equal parts. `axis` holds one element."""
    along = checked_axis(int(single(axis, "axis")), x.ndim)
    _require_output_count("num_splits", num_splits, outputs)
    require(x.shape[along] % num_splits == 0, f"size {x.shape[along]} does not divide into {num_splits} equal parts")
    return np.split(x, num_splits, along)


@kernel("SPLIT_V", types=ANY)
def split_v(x: Moved, sizes: Ints, axis: Ints, *, num_splits: int, outputs: Sequence[TensorSpec]) -> list[Moved]:
    """Cut x along an axis into `num_splits` parts of the given sizes. One size may be -1, for whatever is left."""
    along = checked_axis(int(single(axis, "axis")), x.ndim)
    _require_output_count("num_splits", num_splits, outputs)
    require_shape(sizes, "sizes", (num_splits,))
    given, total = sizes.tolist(), x.shape[along]
    require(given.count(-1) <= 1, f"sizes {given} have more than one -1")
    rest = total - sum(size for size in given if size != -1)
    lengths = [rest if size == -1 else size for size in given]
    require(min(lengths) >= 0 and sum(lengths) == total, f"sizes {given} do not partition an axis of size {total}")
    return np.split(x, np.cumsum(lengths[:-1], dtype=np.int64), along)


def _require_output_count(option: str, count: int, outputs: Sequence[TensorSpec]) -> None:
    require(outputs, "it needs at least one output")
    require(count == len(outputs), f"{option} is {count}, but there are {len(outputs)} outputs")
