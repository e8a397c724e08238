"""Operators on constants alone, which are computed before the first call."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape


def _used(folded: Tensor) -> Tensor:
    return w.like(folded, w.NARROW) + folded


@pattern(
    "activation output second_call",
    forms={"row": {"shape": (4,)}, "column": {"shape": (4, 1)}},
    each={"mul": "MUL", "add": "ADD"},
)
@pattern("activation", forms={"column": {"shape": (4, 1)}}, each={"sub": "SUB", "div": "DIV"})
def constant_name(name: str, shape: Shape = (4, 4)) -> Tensor:
    """Arithmetic on two constants."""
    return _used(op(name, w.constant(4, 4), replace(w.constant(*shape, between=(0.5, 2)), has_both_signs=True)))


@pattern("activation window layer", qi8="", each={"depthwise": w.depthwise})
@pattern("activation", each={"conv": w.conv})
def constant_layer(layer: Callable[[Tensor], Tensor]) -> Tensor:
    """A convolution of a constant."""
    return _used(layer(w.constant(1, 7, 4, 3, between=w.WIDE)))


@pattern("activation clamps", qi8="", forms={"no_bias": {"bias": False}, "keep_num_dims": {"keep_num_dims": True}})
def constant_dense(**options: Any) -> Tensor:
    """A dense layer on a constant."""
    return _used(w.dense(w.constant(2, 3, 5, between=w.WIDE), **options))


_MOVES: dict[str, Callable[[Tensor], Tensor]] = {
    "reshape": lambda x: w.reshape(x, (4, 6)),
    "squeeze": lambda x: op("SQUEEZE", x, squeeze_dims=[-3]),
    "transpose": lambda x: w.transpose(x, (2, 0, 3, 1)),
}
_OTHERS: dict[str, Callable[[Tensor], Tensor]] = {
    "concat": lambda x: w.concat(x, w.constant(2, 1, 2, 4), axis=2),
    "strided_slice": lambda x: w.strided_slice(x, (0, 0, 2, 1), (2, 1, 0, 4), (1, 1, -1, 2)),
    "pad": w.pad,
    "sum": lambda x: w.reduce("SUM", x, (0, 2), keep_dims=False),
    "relu": w.relu,
    "broadcast_to": lambda x: op("BROADCAST_TO", x, w.indices((2, 2, 3, 4))),
}


@pattern("output shared second_call", each=_MOVES)
@pattern("second_call", each=_OTHERS)
def constant_step(step: Callable[[Tensor], Tensor]) -> Tensor:
    """An operator on a constant. Its result must outlive the first call."""
    return _used(step(w.constant(2, 1, 3, 4)))


@pattern("second_call", qi8="")
def constant_in_two_shapes() -> Tensor:
    """A constant that is read both as it is and reshaped, so its own shape must stay."""
    values = w.constant(3)
    return (w.tensor(3, 3) + w.reshape(values, (3, 1))) * values


@pattern("second_call shared")
def transposed_weights() -> Tensor:
    """Weights that pass through a TRANSPOSE."""
    return op("FULLY_CONNECTED", w.matrix(), w.transpose(Tensor("weights", (5, 5))))


@pattern(
    "",
    forms={name.lower(): {"name": name} for name in ("RSQRT", "LOG", "NEG")}
    | {"exp_of_zero": {"name": "EXP", "value": 0}},
)
def function_of_one(name: str = "EXP", value: float = 1) -> list[Tensor]:
    """A function of the constant 1 or 0, whose result an optimizer may take for 1 or 0."""
    x, number = w.matrix(), op(name, value)
    return [op("MAXIMUM", x, number), x * number + w.like(x)]


_GATHERS: Forms = {
    "rows": {"shape": (4, 3)},
    "columns": {"shape": (3, 4), "axis": 1},
    "negative_axis": {"shape": (3, 4), "axis": -2},
    "int64": {"shape": (4, 3), "label": "i64"},
}


@pattern("", forms=_GATHERS)
def constant_gather(shape: Shape = (6,), axis: int = 0, label: str = "i32") -> Tensor:
    """A GATHER from a table of integers."""
    table = w.constant(*shape, between=(10, 90), label=label)
    types: dict[str, Any] = {"in_data_type": f"INT{label[1:]}", "out_data_type": "FLOAT32"}
    return _used(op("CAST", op("GATHER", table, w.indices([2, 0, 1]), axis=axis), out="f32", **types))


@pattern("", forms={"to_int32": {"source": "i64"}, "negative": {"between": (-40, 40)}})
def constant_cast(source: str = "f32", between: Range = (1, 40)) -> Tensor:
    """A CAST of a constant to int32."""
    types: dict[str, Any] = {"in_data_type": "INT64" if source == "i64" else "FLOAT32", "out_data_type": "INT32"}
    return w.tensor(3, 4, label="i32") + op("CAST", w.constant(3, 4, between=between, label=source), out="i32", **types)


@pattern("resized")
def reshape_by_shape() -> Tensor:
    """A RESHAPE by a SHAPE, which is constant only as long as no input is resized."""
    x = w.tensor(2, 3, 4)
    return op("RESHAPE", w.relu(w.tensor(2, 12)), op("SHAPE", x, out="i32", out_type="INT32"))


@pattern("resized")
def flatten_by_shape() -> Tensor:
    """Keras's flattening, which reads the batch size from a SHAPE."""
    x = w.tensor(2, 3, 4)
    batch = w.strided_slice(op("SHAPE", x, out="i32", out_type="INT32"), [0], [1], [1], shrink_axis_mask=1)
    return op("RESHAPE", x, op("PACK", batch, w.fixed(12, "i32"), values_count=2, axis=0))


@pattern("")
def constant_sparse_to_dense() -> Tensor:
    """A SPARSE_TO_DENSE without indices, which gives its default value everywhere."""
    operands = [w.fixed(values, "i64") for values in (np.zeros((0, 1)), [12], np.zeros(0), 7)]
    return w.tensor(12, label="i64") + op("SPARSE_TO_DENSE", *operands)


def _decoding(name: str, y: Tensor, **fields: Any) -> Tensor:
    """Makes the weights of a layer the result of an operator."""
    assert y.op
    y.op.operands[1] = op(name, replace(y.op.operands[1], **fields), out="f32")
    return y


_LAYERS: dict[str, Callable[[], Tensor]] = {"conv": w.conv, "depthwise": w.depthwise, "dense": w.dense}


@pattern("second_call", forms={"float16": {"label": "f16"}, "uint8": {"label": "qu8"}}, each=_LAYERS)
def dequantized_layer(layer: Callable[[], Tensor], label: str = "qi8") -> Tensor:
    """Weights that are stored in a narrow type, and dequantized once."""
    return _decoding("DEQUANTIZE", layer(), label=label)


@pattern("second_call", each={"conv": w.conv, "dense": w.dense})
def densified_layer(layer: Callable[[], Tensor]) -> Tensor:
    """Weights that are stored sparse, and made dense once."""
    return _decoding("DENSIFY", layer(), is_sparse=True)


@pattern("output")
def sparse_network() -> Tensor:
    """A first layer with a stride, sparse pointwise layers and a MEAN: a region that XNNPACK runs in NCHW."""
    x = w.fusing("RELU6", w.conv(w.pad(w.tensor(1, 8, 6, 3)), 8, stride=2))
    y = w.depthwise(_decoding("DENSIFY", w.conv(x, 8, size=1), is_sparse=True), padding="SAME")
    return w.mean(y + x, (1, 2))


@pattern("reader")
def gather_dequantize() -> Tensor:
    """An embedding from a quantized table, which can be dequantized first."""
    at = replace(w.indices([3, 0, 4, 3]), is_fed=True)
    return op("DEQUANTIZE", op("GATHER", w.constant(5, 4, label="qi8"), at), out="f32")
