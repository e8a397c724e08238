"""QUANTIZE, DEQUANTIZE and FAKE_QUANT, which optimizers merge or drop."""

from collections.abc import Callable

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op
from circle_recipes.tensor_types import Range


def _quantize(x: Tensor, label: str, covers: Range | None = None) -> Tensor:
    y = op("QUANTIZE", x, out=label)
    y.covers = covers
    return y


def _dequantize(x: Tensor) -> Tensor:
    return op("DEQUANTIZE", x, out="f32")


_RANGES: Forms = {"clipping": {"covers": (-5, 6)}, "coarse": {"covers": (-90, 70)}}


@pattern("output", forms={**_RANGES, "uint8": {"label": "qu8"}, "int16": {"label": "qi16"}})
def quantize_dequantize(label: str = "qi8", covers: Range | None = None) -> Tensor:
    """A round trip through integers, which rounds and clips."""
    return _dequantize(_quantize(w.matrix(), label, covers))


@pattern(None, qi8="forms output", qu8="", qi16="", forms=_RANGES)
def dequantize_quantize(covers: Range = (-10, 12)) -> Tensor:
    """A round trip through floats, which rescales."""
    return _quantize(_dequantize(w.matrix()), "qi8", covers)


@pattern("", qi8="forms output", qi16="", forms={**_RANGES, "through_uint8": {"label": "qu8"}})
def quantize_quantize(covers: Range | None = None, label: str = "qi8") -> Tensor:
    """Two QUANTIZEs, which are one only if the first loses nothing."""
    return _quantize(_quantize(w.matrix(), label, covers), "qi8", (-9, 10))


@pattern(None, qi8="inside read_later")
def neutral_quantize() -> Tensor:
    """A QUANTIZE to the type that its input has."""
    y = op("QUANTIZE", w.matrix())
    assert y.op
    y.op.keeps_the_scale = True
    return y


@pattern("", qi8="forms", forms={"other_range": {"covers": (-20, 9)}, "other_type": {"label": "qu8"}})
def twin_quantizes(covers: Range = (-9, 9), label: str = "qi8") -> list[Tensor]:
    """Two QUANTIZEs of one tensor, which can be one if their types and scales agree."""
    x = w.matrix()
    first, second = _quantize(x, "qi8", (-9, 9)), _quantize(x, label, covers)
    if (covers, label) == ((-9, 9), "qi8"):
        return [w.concat(first, second)]  # It gives both one scale.
    return [first, second]


@pattern(None, qi8="output reader", qu8="", qi16="")
def conv_quantize_concat() -> Tensor:
    """A convolution whose result is rescaled for a CONCATENATION."""
    y = w.conv()
    return w.concat(op("QUANTIZE", y), w.like(y, (-30, 12)))


@pattern("", each={"conv": w.conv, "dense": w.dense})
def float_ends_layer(layer: Callable[[Tensor], Tensor]) -> Tensor:
    """An int8 layer in a model with float input and output."""
    return _dequantize(layer(_quantize(w.matrix() if layer is w.dense else w.image(), "qi8")))


@pattern(None, qi8="output reader")
def float_island() -> Tensor:
    """Float operators in a quantized model, where the converter had no integer kernel."""
    x = _dequantize(w.matrix())
    return _quantize(x / (op("ABS", x) + 1), "qi8")


@pattern("")
def mixed_precision() -> Tensor:
    """A dense layer whose result is rounded to int16 and then to uint8, as in a fake-quantized model."""
    return _dequantize(_quantize(_dequantize(_quantize(w.dense(), "qi16")), "qu8"))


@pattern("output reader", forms={"both": {"label": "qi8"}})
def dequantize_matmul(label: str = "f32") -> Tensor:
    """A product with a dequantized input, which can use the integers."""
    x = w.tensor(2, 3, 4, label=label)
    return w.matmul(
        x if label == "f32" else _dequantize(x), _dequantize(w.tensor(2, 4, 5, between=(-1, 3), label="qi8"))
    )


@pattern("output")
def fake_quant_relu() -> Tensor:
    """A FAKE_QUANT, which rounds and clips."""
    return w.relu(op("FAKE_QUANT", w.matrix(), min=-3.0, max=5.0, num_bits=8))
