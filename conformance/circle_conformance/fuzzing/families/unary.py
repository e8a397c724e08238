"""Functions of one element, and of one row."""

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import ANY_VALUE, FINITE, REAL, Sketch, reach, shape_of
from circle_recipes import Type, Value, quantized

_FLOATS = ("f32", "f32", "f32", "f16")
_SIGNED_REAL = ("f32", "qi8", "qi16")


@transforms("ABS", (*_SIGNED_REAL, "i32"), spreads=ANY_VALUE)
@transforms("RELU RELU6", REAL, spreads=ANY_VALUE, limit=8)
@transforms("RELU_N1_TO_1 RELU_0_TO_1", ("f32", "qi8", "qu8"), spreads=ANY_VALUE)
@transforms("HARD_SWISH", ("f32", "qi8", "qu8"), spreads=FINITE, limit=6)
@transforms("ELU", ("f32", "qi8"), spreads=ANY_VALUE, limit=5)
@transforms("EXP", _SIGNED_REAL, spreads=ANY_VALUE, chains=False)
@transforms("NEG", ("f32", "f16", "i32", "i64"), spreads=ANY_VALUE)
@transforms("SQUARE", ("f32",), spreads=ANY_VALUE)
@transforms("SIN COS", _FLOATS, spreads=ANY_VALUE, limit=7)
@transforms("FLOOR CEIL ROUND", _FLOATS, spreads=ANY_VALUE, limit=5, chains=False)
@transforms("SIGN", ("f32", "f64", "i32"), spreads=ANY_VALUE, chains=False)
@transforms("LOGICAL_NOT", ("bool",))
def rescaled(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=g.result(x.type.label, reach(x)) if g.flag() else x.type)


@generates("SQRT RSQRT LOG")
def of_positive_numbers(g: Sketch, op: str) -> Value:
    label, limit = g.pick(_SIGNED_REAL), g.pick((4, 1, 100))
    type = g.scaled(label, (0, limit))
    values = g.data(type, g.shape(may_be_empty=True), ANY_VALUE, (1e-9, limit))
    return g.op(op, g.input(type, values=values), out=g.scaled(label, (-5 if op == "LOG" else 0, 5)))


@transforms("LEAKY_RELU", REAL, spreads=ANY_VALUE)
def leaky(g: Sketch, op: str, x: Value) -> Value:
    alpha = g.pick((0.5, 0.2, 0, 1, g.number(0, 1), g.number(-2, 2)))
    return g.op(op, x, out=g.result(x.type.label, reach(x)), alpha=alpha)


@transforms("PRELU", REAL, spreads=ANY_VALUE)
def parametric(g: Sketch, op: str, x: Value) -> Value:
    alpha_type = g.result("qi8" if x.type.label == "qi16" else x.type.label, 1)
    alpha = g.operand(alpha_type, g.stretching_to(shape_of(x)))
    return g.op(op, x, alpha, out=g.result(x.type.label, reach(x)))


@transforms("GELU", REAL, spreads=FINITE, limit=5)
def gelu(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=g.result(x.type.label, reach(x)), approximate=g.flag())


def _fraction(label: str, is_signed: bool) -> Type:
    """The quantization that TFLite prescribes for results from 0 to 1, or from -1 to 1."""
    if label == "qi16":
        return quantized(label, 2**-15)
    least = 0 if label == "qu8" else -128
    return quantized(label, 2**-7, least + 128) if is_signed else quantized(label, 2**-8, least)


@transforms("LOGISTIC TANH", (*REAL, *REAL, "f16"), spreads=ANY_VALUE, limit=8)
def sigmoid(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=_fraction(x.type.label, op == "TANH"))


@transforms("SOFTMAX", REAL, (1, 5), FINITE, limit=8, may_be_empty=False)
def softmax(g: Sketch, op: str, x: Value) -> Value:
    # Other operators take int16 only with a zero point of 0.
    widens = x.type.label == "qi8" and not g.is_mild and g.one_in(5)
    out = quantized("qi16", 2**-16, -32768) if widens else _fraction(x.type.label, is_signed=False)
    return g.op(op, x, out=out, beta=g.pick((1, 1, 0.5, g.number(0.05, 4))))


@transforms("LOG_SOFTMAX", ("f32", "qi8", "qu8"), (1, 5), FINITE, limit=8, may_be_empty=False)
def log_softmax(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=quantized(x.type.label, 1 / 16, 127 if x.type.label == "qi8" else 255))


@transforms("L2_NORMALIZATION", ("f32", "qi8", "qu8"), (1, 4), FINITE, may_be_empty=False)
def unit_length(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out=_fraction(x.type.label, is_signed=True))


@transforms("LOCAL_RESPONSE_NORMALIZATION", ("f32",), (4, 4), FINITE, chains=False)
def local_response(g: Sketch, op: str, x: Value) -> Value:
    radius, beta = g.pick((20, 0, 1, 2, 5, 20, 20)), g.pick((0.5, 1, 0.75, g.number(0, 2)))
    return g.op(op, x, radius=radius, bias=g.number(0.1, 3), alpha=g.number(0, 2), beta=beta)
