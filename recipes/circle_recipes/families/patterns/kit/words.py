"""The tensors and operators that patterns are made of."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from circle_recipes.families.patterns.kit.draft import Tensor, op, ops
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape

WIDE: Range = (-8, 8)
"""Of most inputs. It reaches past both ends of RELU6."""
NARROW: Range = (-2.5, 2.5)
POSITIVE: Range = (0.5, 4)
TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)

Integers = ArrayLike | Callable[[Shape], ArrayLike]


def tensor(*shape: int, between: Range = WIDE, label: str | None = None) -> Tensor:
    return Tensor("input", shape, between=between, label=label)


def image(between: Range = WIDE) -> Tensor:
    return tensor(1, 7, 5, 3, between=between)


def small_image(between: Range = WIDE) -> Tensor:
    return tensor(1, 4, 2, 3, between=between)


def matrix(between: Range = WIDE) -> Tensor:
    return tensor(6, 5, between=between)


def like(x: Tensor, between: Range | None = None) -> Tensor:
    """A further input with the shape of x."""
    return Tensor("input", lambda shape: shape, x, between)


def constant(*shape: int, between: Range = (-3, 3), label: str | None = None) -> Tensor:
    return Tensor("constant", shape, between=between, label=label)


def fixed(values: ArrayLike, label: str | None = None) -> Tensor:
    return Tensor("constant", values=values, label=label)


def shifts(x: Tensor, between: Range = (1, 3)) -> Tensor:
    """A constant for each channel of x, of alternating sign."""
    return Tensor("channelwise", (-1,), x, between, has_both_signs=True)


def factors(x: Tensor) -> Tensor:
    return shifts(x, (0.6, 1.7))


def in_rank_of_x(values: Tensor) -> Tensor:
    """A channelwise constant as [1, ..., 1, channels]."""
    values.shape = lambda shape: (1,) * (len(shape) - 1) + shape[-1:]
    return values


def indices(values: Integers, x: Tensor | None = None, label: str = "i32") -> Tensor:
    return Tensor("indices", beside=x, values=values, label=label)


def _parameters(x: Tensor, shape: Shape, bias: bool, axis: int = 0) -> list[Tensor]:
    weights = Tensor("weights", shape, x, channel_axis=axis)
    return [weights, Tensor("bias", (axis - len(shape),), weights, (0.5, 2), has_both_signs=True)][: 1 + bias]


def _window(padding: str, stride: int) -> dict[str, Any]:
    return {"padding": padding, "stride_h": stride, "stride_w": stride}


def conv(x: Tensor | None = None, channels: int = 4, size: int = 3, padding: str = "VALID", stride: int = 1) -> Tensor:
    """With -1 channels, it has as many as x."""
    x = x or image()
    return op("CONV_2D", x, *_parameters(x, (channels, size, size, -1), True), **_window(padding, stride))


def depthwise(x: Tensor | None = None, size: int = 3, padding: str = "VALID", stride: int = 1) -> Tensor:
    x = x or image()
    parameters = _parameters(x, (1, size, size, -1), True, axis=3)
    return op("DEPTHWISE_CONV_2D", x, *parameters, depth_multiplier=1, **_window(padding, stride))


def tconv(x: Tensor | None = None, bias: bool = True, padding: str = "VALID", stride: int = 2) -> Tensor:
    x = x or tensor(1, 3, 2, 3, between=(-12, 12))
    parameters = _parameters(x, (4, 3, 3, -1), bias)

    def output_shape(shape: Shape) -> list[int]:
        # A variation may have changed the filter and the options by now.
        assert y.op
        assert isinstance(parameters[0].shape, tuple)
        (channels, *taps, _), options = parameters[0].shape, y.op.options
        steps = zip(shape[1:3], (options["stride_h"], options["stride_w"]), taps, strict=True)
        is_same = options["padding"] == "SAME"
        return [shape[0], *(size * step + (0 if is_same else tap - step) for size, step, tap in steps), channels]

    y = op("TRANSPOSE_CONV", indices(output_shape, x), parameters[0], x, *parameters[1:], **_window(padding, stride))
    return y


def dense(x: Tensor | None = None, units: int = 4, bias: bool = True, **options: Any) -> Tensor:
    x = x or matrix()
    return op("FULLY_CONNECTED", x, *_parameters(x, (units, -1), bias), **options)


def matmul(x: Tensor, y: Tensor, **options: Any) -> Tensor:
    return op("BATCH_MATMUL", x, y, **options)


def max_pool(x: Tensor | None = None, size: int = 2, padding: str = "VALID", stride: int = 1) -> Tensor:
    return op("MAX_POOL_2D", x or image(), filter_height=size, filter_width=size, **_window(padding, stride))


def average_pool(x: Tensor | None = None, size: int = 2, padding: str = "VALID", stride: int = 1) -> Tensor:
    x = x or image((-14, 14))
    return op("AVERAGE_POOL_2D", x, filter_height=size, filter_width=size, **_window(padding, stride))


def batch_norm(x: Tensor) -> Tensor:
    scaled = x * in_rank_of_x(factors(x))
    return scaled + in_rank_of_x(shifts(scaled))


def fusing(activation: str, y: Tensor) -> Tensor:
    """Gives the operator that computes y a fused activation."""
    assert y.op
    y.op.options["fused_activation_function"] = activation
    return y


def relu(x: Tensor) -> Tensor:
    return op("RELU", x)


def reduce(name: str, x: Tensor, axes: Integers, keep_dims: bool = True) -> Tensor:
    return op(name, x, indices(axes), keep_dims=keep_dims)


def mean(x: Tensor, axes: Integers, keep_dims: bool = True) -> Tensor:
    return reduce("MEAN", x, axes, keep_dims)


def pad(x: Tensor, widths: Sequence[tuple[int, int]] = ((0, 0), (1, 1), (1, 1), (0, 0))) -> Tensor:
    return op("PAD", x, indices(widths))


def reshape(x: Tensor, shape: Integers) -> Tensor:
    return op("RESHAPE", x, indices(shape, x))


def flatten(x: Tensor) -> Tensor:
    return reshape(x, lambda shape: [shape[0], -1])


def transpose(x: Tensor, order: Integers = (1, 0)) -> Tensor:
    return op("TRANSPOSE", x, indices(order))


def concat(*parts: Tensor, axis: int = -1) -> Tensor:
    return op("CONCATENATION", *parts, axis=axis)


def split(x: Tensor, count: int = 2, axis: int = -1) -> list[Tensor]:
    return ops("SPLIT", count, indices(axis), x, num_splits=count)


def crop(x: Tensor, begin: Integers, size: Integers) -> Tensor:
    return op("SLICE", x, indices(begin, x), indices(size, x))


def strided_slice(x: Tensor, begin: Integers, end: Integers, strides: Integers, **masks: Any) -> Tensor:
    return op("STRIDED_SLICE", x, indices(begin, x), indices(end, x), indices(strides, x), **masks)
