"""Changes of type and of quantization."""

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import ANY_VALUE, FINITE, QUANTIZED, Sketch, reach
from circle_recipes import Type, Value, quantized

_CAST = ("f32", "i32", "i64", "u8", "i8", "i16", "u16", "u32", "bool", "f16", "bf16", "f64", "c64")
_WHOLE_BYTES = ("i32", "u32", "f32", "u8", "i8", "i16", "u16", "i64", "u64", "f64")


@transforms("CAST", _CAST, spreads=ANY_VALUE, limit=100, chains=False)
def cast(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=g.pick(_CAST))


@generates("BITCAST")
def bitcast(g: Sketch, op: str) -> Value:
    source, target = Type(g.pick(_WHOLE_BYTES)), Type(g.pick(_WHOLE_BYTES))
    parts = target.dtype.itemsize // source.dtype.itemsize
    shape = g.shape(0, 3) + ((parts,) if parts > 1 else ())
    return g.op(op, g.first(source.label, shape, ANY_VALUE), out=target)


@transforms("QUANTIZE", ("f32",), spreads=ANY_VALUE, chains=False)
@transforms("QUANTIZE", QUANTIZED)
def quantize(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=g.result(g.pick(QUANTIZED), reach(x)))


@generates("QUANTIZE")
def half_steps(g: Sketch, op: str) -> Value:
    out = g.result(g.pick(QUANTIZED), 2)
    return g.op(op, g.input("f32", values=g.stream.integers(g.shape(), -300, 300) / 2 * out.scale), out=out)


@transforms("DEQUANTIZE", (*QUANTIZED, "f16"), spreads=ANY_VALUE)
def dequantize(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out="f32")


@generates("QUANTIZE DEQUANTIZE")
def per_channel(g: Sketch, op: str) -> Value:
    shape, label = g.shape(1, 4), g.pick(("qi8", "qu8"))
    axis = g.integer(0, len(shape) - 1)
    channels = (shape[axis],)
    type = quantized(label, g.stream.uniform(channels, 0.005, 0.05), g.stream.integers(channels, 0, 100), axis)
    if op == "QUANTIZE":
        return g.op(op, g.first("f32", shape, FINITE), out=type)
    return g.op(op, g.input(type, shape), out="f32")


@transforms("FAKE_QUANT", ("f32",), spreads=ANY_VALUE, chains=False)
def fake_quant(g: Sketch, op: str, x: Value) -> Value:
    low, high = g.pick((-1, 0, g.number(-3, 0))), g.pick((1, g.number(0.1, 3)))
    return g.op(op, x, min=low, max=high, num_bits=g.pick((8, 2, 4, 7, 16)), narrow_range=g.one_in(8))


@transforms("REAL IMAG COMPLEX_ABS", ("c64", "c128"))
def of_complex(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out="f32" if x.type.label == "c64" else "f64")


@transforms("RFFT2D", ("f32",), (2, 4), FINITE, may_be_empty=False, chains=False)
def fourier(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.given([2**exponent for exponent in g.sizes(2, 4, 0)]), out="c64")
