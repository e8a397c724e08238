"""Operators that add a border to a tensor."""

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, Node, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape
from circle_ref.model.types import ANY, QUANTIZED
from circle_ref.ops.slicing import paste
from circle_ref.shapes import require_shape, single


def _padded_shape(x: Array, paddings: Array) -> Shape:
    require_shape(paddings, "paddings", (x.ndim, 2))
    require((paddings >= 0).all(), f"paddings {paddings.tolist()} must not be negative")
    return checked_shape(size + sum(border) for size, border in zip(x.shape, paddings.tolist(), strict=True))


@kernel("PAD", types=ANY)
def pad(x: Moved, paddings: Ints, value: Moved | None, *, zero: Array) -> Moved:
    """Surround x with zeros: `paddings[axis]` holds the counts before and after that axis.

    Runtimes also take a third operand, as in PADV2.
    """
    return pad_with_value(x, paddings, value, zero=zero)


def _has_wide_value(node: Node) -> bool:
    """Whether `value` is INT64 with no scale, and input and output have the same scale and zero point."""
    return node["value"].label == "i64" and node["x"].stores_like(node.output)


@kernel("PADV2", types=QUANTIZED, when=_has_wide_value, rule="plain", source="TICO's serializer")
def pad_with_stored_value(x: Moved, paddings: Ints, value: Ints, *, zero: Array) -> Moved:
    """An INT64 `value` with no scale is the border's stored value. TICO pads in this way before a MAX_POOL_2D."""
    stored = value.astype(x.dtype)
    require((stored == value).all(), f"value {value.tolist()} does not fit in {x.dtype}")
    return pad_with_value(x, paddings, stored, zero=zero)


@kernel("PADV2", types=ANY)
def pad_with_value(x: Moved, paddings: Ints, value: Moved | None, *, zero: Array) -> Moved:
    """Like PAD, but the border holds the one element of `value`, or zero if that is absent."""
    result = np.full(_padded_shape(x, paddings), zero if value is None else single(value, "value"), x.dtype)
    paste(x, result, paddings[:, 0])
    return result


@kernel("MIRROR_PAD", types=ANY)
def mirror_pad(x: Moved, paddings: Ints, *, mode: str) -> Moved:
    """Like PAD, but the border mirrors x. By two on each side, `a b c` becomes

    REFLECT     c b  a b c  b a     a border must be shorter than its axis
    SYMMETRIC   b a  a b c  c b     a border may be as long as its axis
    """
    _padded_shape(x, paddings)
    for size, border in zip(x.shape, paddings.tolist(), strict=True):
        widest = max(size - 1, 0) if mode == "REFLECT" else size
        require(max(border) <= widest, f"{mode} pads an axis of size {size} by at most {widest}, not {max(border)}")
    if not paddings.any():
        return x
    return np.pad(x, paddings, "reflect" if mode == "REFLECT" else "symmetric")
