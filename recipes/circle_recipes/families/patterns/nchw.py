"""Operators on images in NCHW order, between convolutions in NHWC. A layout pass removes the TRANSPOSEs."""

from collections.abc import Callable

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op, ops
from circle_ref.model.graph import Shape

Step = Callable[[Tensor], Tensor]
_WIDTHS = ((0, 0), (0, 1), (1, 0), (2, 1))


def _region(step: Step) -> Tensor:
    """All axes have one size, so that a wrong one fits."""
    x = w.tensor(1, 3, 3, 3, between=w.NARROW)
    return w.transpose(step(w.transpose(w.conv(x, 3, size=1), w.TO_NCHW)), w.TO_NHWC)


def _functions(x: Tensor) -> Tensor:
    x = op("LEAKY_RELU", op("ELU", -op("GELU", x)), alpha=0.5)
    return op("RSQRT", op("RELU6", w.relu(op("LOGISTIC", x))))


def _split_and_join(x: Tensor) -> Tensor:
    return w.concat(*ops("SPLIT_V", 2, x, w.indices([1, 2]), w.indices(1), num_splits=2)[::-1], axis=1)


_STEPS: dict[str, Step] = {
    "pad": lambda x: w.pad(x, _WIDTHS),
    "padv2": lambda x: op("PADV2", x, w.indices(_WIDTHS), w.fixed([1.5])),
    "mirror_pad": lambda x: op("MIRROR_PAD", x, w.indices(((0, 0), (0, 0), (2, 0), (0, 1))), mode="REFLECT"),
    "split_concat": _split_and_join,
    "squared_difference": lambda x: op("SQUARED_DIFFERENCE", x, w.mean(x, (2, 3))),
    "limits": lambda x: op("MINIMUM", op("MAXIMUM", x, -1), 2),
    "maximum_by_column": lambda x: op("MAXIMUM", x, w.shifts(x, (0, 1))),
    "prelu": lambda x: op("PRELU", x, w.constant(3, 1, 1)),
    "softmax": lambda x: op("SOFTMAX", x, beta=1.0),
    "functions": _functions,
}


@pattern("", each=_STEPS)
def nchw_step(step: Step) -> Tensor:
    """An operator in NCHW order, whose axes and constants must be permuted with the data."""
    return _region(step)


_CONSTANTS: Forms = {
    "rank_3": {"shape": (3, 1, 1)},
    "by_column": {"shape": (3,)},
    "by_pixel": {"shape": (3, 3)},
    "full_size": {"shape": (1, 3, 3, 3)},
}


@pattern("shared", forms=_CONSTANTS, each={"add": "ADD", "mul": "MUL"})
@pattern("swapped", forms={"by_column": {"shape": (3,)}}, each={"sub": "SUB", "div": "DIV"})
def nchw_name(name: str, shape: Shape = (1, 3, 1, 1)) -> Tensor:
    """Arithmetic in NCHW order with a constant, which must be permuted with the data."""
    return _region(lambda x: op(name, x, w.constant(*shape, between=(0.5, 2))))


@pattern("", qi8="", forms={"height": {"axis": 2}, "negative_axis": {"axis": -1}})
def nchw_concat(axis: int = 1) -> Tensor:
    """A CONCATENATION in NCHW order."""
    return _region(lambda x: w.concat(x, w.like(x), axis=axis))


_REDUCTIONS: Forms = {
    "dropped": {"keep_dims": False},
    "height_dropped": {"axes": (2,), "keep_dims": False},
    "channels_dropped": {"axes": (1,), "keep_dims": False},
    "negative_axis": {"axes": (-1,)},
}


@pattern("shared", forms=_REDUCTIONS, each={"mean": "MEAN", "max": "REDUCE_MAX"})
@pattern("", each={"min": "REDUCE_MIN"})
def nchw_reduce_name(name: str, axes: Shape = (2, 3), keep_dims: bool = True) -> Tensor:
    """A reduction in NCHW order, after which the remaining axes must keep their order."""
    return w.reduce(name, w.transpose(w.tensor(2, 3, 3, 3), w.TO_NCHW), axes, keep_dims)


@pattern("output", qi8="")
def nchw_residual() -> Tensor:
    """A residual block as converters from ONNX write it, with TRANSPOSEs around each convolution."""
    x = w.tensor(1, 3, 4, 2)
    y = w.transpose(w.conv(w.transpose(w.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1))), w.TO_NHWC), -1), w.TO_NCHW)
    return w.relu(y + x)
