"""Operators before a convolution, a dense layer or a pool, which are folded into it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op
from circle_ref.model.graph import Shape

Layer = Callable[..., Tensor]
Widths = Sequence[tuple[int, int]]
_BORDER = ((0, 0), (1, 1), (1, 1), (0, 0))
_POOLS: dict[str, Layer] = {"max_pool": w.max_pool, "average_pool": w.average_pool}
_PADDINGS: Forms = {
    "uneven": {"widths": ((0, 0), (2, 0), (1, 3), (0, 0))},
    "after_only": {"widths": ((0, 0), (0, 1), (0, 1), (0, 0)), "stride": 2},
    "before_only": {"widths": ((0, 0), (1, 0), (1, 0), (0, 0)), "stride": 2},
    "both_sides_strided": {"stride": 2},
    "channels": {"widths": ((0, 0), (1, 1), (1, 1), (1, 1))},
    "batch": {"widths": ((1, 0), (1, 1), (1, 1), (0, 0))},
}


def _off_centre() -> Tensor:
    """Its zero point is far from 0 and from the middle of the type."""
    return w.tensor(1, 6, 4, 3, between=(-9, 4))


@pattern(
    "output reader window fed_indices resized_image",
    qi8="window output",
    qu8="",
    qi16="",
    forms=_PADDINGS,
    each={"conv": w.conv},
)
@pattern("output reader window", qi8="", qu8="", forms=_PADDINGS, each={"depthwise": w.depthwise})
@pattern("window", qi8="", forms={"after_only": _PADDINGS["after_only"]}, each=_POOLS)
def pad_layer(layer: Layer, widths: Widths = _BORDER, stride: int = 1) -> Tensor:
    """A PAD that can become a convolution's own padding, but never a pool's."""
    return layer(w.pad(_off_centre(), widths), size=3, stride=stride)


@pattern("", qi8="", forms={"pointwise": {"size": 1}})
def pad_pad_conv(size: int = 3) -> Tensor:
    """Two PADs, which must both join the convolution."""
    return w.conv(w.pad(w.pad(w.small_image()), ((0, 0), (0, 1), (1, 0), (0, 0))), size=size)


@pattern("", qi8="")
def pad_tconv() -> Tensor:
    """A PAD, which is not the padding of a transposed convolution."""
    return w.tconv(w.pad(w.small_image()), padding="SAME", stride=1)


@pattern("", qi8="forms", forms={"zero": {"value": 0}}, each={"conv": w.conv, "depthwise": w.depthwise})
@pattern("", forms={"negative": {"value": -9}}, each=_POOLS)
def padv2_layer(layer: Layer, value: float = 2.5) -> Tensor:
    """Padding with a value, which a window's own padding does not have."""
    return layer(op("PADV2", _off_centre(), w.indices(_BORDER), w.fixed([value])))


@pattern("", qi8="", forms={"symmetric": {"mode": "SYMMETRIC"}})
def mirror_pad_conv(mode: str = "REFLECT") -> Tensor:
    """Mirrored padding, which a convolution's own padding is not."""
    return w.conv(op("MIRROR_PAD", _off_centre(), w.indices(_BORDER), mode=mode))


_BORDERS: Forms = {
    "positive": {"value": 2},
    "wider_than_the_window": {"widths": ((0, 0), (2, 2), (2, 2), (0, 0))},
    "channels": {"widths": ((0, 0), (1, 1), (1, 1), (0, 1))},
    "batch": {"widths": ((0, 1), (1, 1), (1, 1), (0, 0))},
}


@pattern("output window", forms=_BORDERS)
def relu_padv2_max_pool(value: float = -9, widths: Widths = _BORDER) -> Tensor:
    """Negative padding between a RELU and a MAX_POOL_2D, which can be zero if every window sees the image."""
    return w.max_pool(op("PADV2", w.relu(w.small_image()), w.indices(widths), w.fixed([value])))


@pattern("activation reader shared swapped broadcast widening higher_rank layer", qi8="")
def mul_dense() -> Tensor:
    """A MUL that can join the weights of the next dense layer."""
    x = w.matrix()
    return w.dense(x * w.factors(x))


@pattern("activation shared swapped broadcast widening layer", qi8="")
def add_dense() -> Tensor:
    """An ADD that can join the bias of the next dense layer."""
    x = w.matrix()
    return w.dense(x + w.shifts(x))


@pattern("activation broadcast", each={"conv": w.conv})
@pattern("activation layer", each={"depthwise": w.depthwise, "max_pool": w.max_pool})
def mul_layer(layer: Layer) -> Tensor:
    """A MUL with factors of both signs, which can join the next filter but cannot pass a MAX_POOL_2D."""
    x = w.image()
    return layer(x * w.factors(x))


@pattern("activation broadcast window", qi8="", each={"conv": w.conv})
@pattern("window", each={"depthwise": w.depthwise})
def add_layer(layer: Layer) -> Tensor:
    """An ADD that can join the next bias, unless the window sees padding."""
    x = w.image()
    return layer(x + w.shifts(x))


@pattern("window")
def batch_norm_conv() -> Tensor:
    """Batch normalization that can join the next convolution, unless the window sees padding."""
    return w.conv(w.batch_norm(w.image()))


@pattern("activation reader swapped broadcast", qi8="")
def mul_add() -> Tensor:
    """Batch normalization alone, which can become a depthwise convolution."""
    x = w.small_image()
    scaled = x * w.factors(x)
    return scaled + w.shifts(scaled)


_BLOCKS: Forms = {
    "negative_gamma": {"has_negative_gamma": True},
    "padded": {"before": "pad"},
    "pooled": {"before": "pool"},
    "residual": {"before": "residual"},
}


@pattern("activation reader shared", forms=_BLOCKS)
def preactivation_block(has_negative_gamma: bool = False, before: str = "conv") -> Tensor:
    """ResNet v2's batch normalization and RELU between two convolutions, which can each take a part of it."""
    y = w.conv(padding="SAME", stride=2)
    if before == "residual":
        y = y + w.conv(y, padding="SAME")
    y = w.pad(y) if before == "pad" else w.max_pool(y) if before == "pool" else y
    y = y * replace(w.factors(y), has_both_signs=has_negative_gamma)
    return w.conv(w.fusing("RELU", y + w.shifts(y)), size=1)


@pattern("", qi8="", each={**_POOLS, "conv": w.conv})
def relu_layer(layer: Layer) -> Tensor:
    """A RELU, which can move past a MAX_POOL_2D but past no other window."""
    return layer(w.relu(w.image()))


@pattern("output", qi8="", forms={"splits_rows": {"shape": (4, 6)}, "rank_3": {"shape": (1, 2, 12)}})
def reshape_dense(shape: Shape = (2, 12)) -> Tensor:
    """A RESHAPE before a dense layer, which flattens by itself."""
    return w.dense(w.reshape(w.tensor(2, 2, 2, 3), shape), keep_num_dims=len(shape) > 2)


@pattern("activation", qi8="")
def reshape_dense_reshape_add() -> Tensor:
    """A dense layer on a sequence, as converters write it. The ADD can move before the last RESHAPE."""
    y = w.reshape(w.dense(w.reshape(w.tensor(2, 3, 5), (6, 5))), (2, 3, 4))
    return y + w.shifts(y)


@pattern("activation", forms={"mul": {"name": "MUL"}})
def dense_reshape_add(name: str = "ADD") -> Tensor:
    """A RESHAPE that changes the last axis, so that the constant after it is no bias."""
    y = w.reshape(w.dense(w.tensor(4, 5), units=6), (6, 4))
    return op(name, y, w.shifts(y))


@pattern("", qi8="")
def transpose_flatten_dense() -> Tensor:
    """PyTorch's flattening in NCHW order, which can be a reordering of the weights."""
    return w.dense(w.flatten(w.transpose(w.tensor(2, 4, 2, 3), w.TO_NCHW)))


_PRODUCTS: Forms = {
    "no_bias": {"bias": None},
    "zero_bias": {"bias": [0, 0, 0, 0]},
    "bias_ends_in_zero": {"bias": [1, -2, 3, 0]},
    "transposed_input": {"orders": ((1, 0), None)},
    "transposed_weights": {"orders": (None, (1, 0))},
    "identity_transposes": {"orders": ((0, 1), (0, 1))},
}


@pattern("activation fed", forms=_PRODUCTS)
def dense_of_inputs(bias: Sequence[float] | None = (1, -2, 3, -4), orders: Any = (None, None)) -> Tensor:
    """A dense layer whose weights are an input, which can become a BATCH_MATMUL."""
    operands = [w.tensor(4, 4), w.tensor(4, 4, between=(-1, 1))]
    operands = [w.transpose(each, order) if order else each for each, order in zip(operands, orders, strict=True)]
    return op("FULLY_CONNECTED", *operands, *([Tensor("bias", values=bias)] if bias else []))


_ORDERS: Forms = {
    "left": {"side": 0},
    "adjoint": {"adjoint_rhs": True},
    "left_adjoint": {"side": 0, "adjoint_lhs": True},
    "batch_axis": {"order": (1, 0, 2)},
    "rotation": {"order": (1, 2, 0)},
    "other_rotation": {"order": (2, 0, 1)},
}


@pattern("output reader", qi8="", forms=_ORDERS)
def transpose_matmul(order: Shape = (0, 2, 1), side: int = 1, **options: bool) -> Tensor:
    """A TRANSPOSE that can become an option of BATCH_MATMUL, if it swaps the last two axes."""
    operands = [w.tensor(3, 3, 3), w.tensor(3, 3, 3, between=(-1, 1))]
    operands[side] = w.transpose(operands[side], order)
    return w.matmul(operands[0], operands[1], **options)
