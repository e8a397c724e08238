"""Activations and simple algebra, spelled out in several operators."""

import math

import numpy as np

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op
from circle_ref.model.graph import Shape


def _erf(x: Tensor) -> Tensor:
    return op("CUSTOM.Erf", x)


_GELUS: Forms = {"half_first": {"halves_first": True}, "gate": {"halves_first": True, "is_own_gate": False}}


@pattern("activation numbers swapped", forms=_GELUS, without="relu_on_2")
def gelu_by_erf(halves_first: bool = False, is_own_gate: bool = True) -> Tensor:
    """GELU as 0.5 * x * (1 + erf(x / sqrt(2)))."""
    x = w.matrix(w.NARROW)
    gate = _erf((x if is_own_gate else w.like(x)) * math.sqrt(0.5)) + 1
    return x * 0.5 * gate if halves_first else x * gate * 0.5


@pattern("numbers")
def gelu_by_tanh() -> Tensor:
    """GELU's approximation by TANH."""
    x = w.matrix(w.NARROW)
    return x * 0.5 * (op("TANH", (x + x * x * x * 0.044715) * 0.7978845608028654) + 1)


@pattern(
    "activation", forms={"other_factor": {"factor": 0.6}, "keep_num_dims": {"shape": (2, 3, 4)}}, without="relu_on_3"
)
def dense_gelu_dense(factor: float = math.sqrt(0.5), shape: Shape = (6, 4)) -> Tensor:
    """A GELU whose factors a converter has folded into the dense layers around it."""
    x, keeps = w.tensor(*shape, between=w.NARROW), len(shape) > 2
    weights, bias = (np.arange(20).reshape(5, 4) * 7 % 11 - 5) / 8, np.array([0.5, -0.25, 0.75, -1, 0.25])
    plain, scaled = (
        op("FULLY_CONNECTED", x, w.fixed(weights * each), w.fixed(bias * each), keep_num_dims=keeps)
        for each in (1, factor)
    )
    return w.dense(plain * (_erf(scaled) + 1), keep_num_dims=keeps)


@pattern("activation numbers swapped widening")
def prelu() -> Tensor:
    """PRELU as Keras's converter writes it: relu(x) + alpha * (x - |x|) / 2."""
    x = w.small_image()
    negative = x - op("ABS", x)
    return w.relu(x) + negative * w.factors(negative) * 0.5


@pattern("")
def prelu_by_relu() -> Tensor:
    """PRELU as relu(x) - alpha * relu(-x)."""
    x = w.small_image()
    return w.relu(x) + w.relu(-x) * w.factors(x)


@pattern("activation", qi8="", forms={"steep": {"alpha": 1.5}, "negative": {"alpha": -0.5}})
def leaky_relu(alpha: float = 0.2) -> Tensor:
    """max(x, alpha * x), which is LEAKY_RELU if alpha is at most 1."""
    x = w.matrix()
    return op("MAXIMUM", x, x * alpha)


@pattern(
    "activation output reader inside",
    qi8="output reader inside",
    qu8="",
    qi16="",
    forms={"gate": {"is_own_gate": False}},
)
def swish(is_own_gate: bool = True) -> Tensor:
    """x * logistic(x), which can be one kernel, or one table when it is quantized."""
    x = w.matrix((-4, 4))
    return x * op("LOGISTIC", x if is_own_gate else w.like(x))


@pattern("activation numbers", qi8="", forms={"fused_relu6": {"is_fused": True}})
def hard_swish(is_fused: bool = False) -> Tensor:
    """What HARD_SWISH computes."""
    x = w.matrix((-5, 5))
    return x * (w.fusing("RELU6", x + 3) if is_fused else op("RELU6", x + 3)) * (1 / 6)


@pattern("activation", qi8="")
def conv_hard_swish() -> Tensor:
    """HARD_SWISH, which back ends without it take apart."""
    return op("HARD_SWISH", w.conv())


@pattern("")
def softplus() -> Tensor:
    """log(1 + exp(x))."""
    return op("LOG", op("EXP", w.matrix(w.NARROW)) + 1)


@pattern("", qi8="output reader read_later", qi16="")
def unary_chain() -> Tensor:
    """Functions of one element in a row, which can be one table when they are quantized."""
    return op("TANH", op("LEAKY_RELU", op("ABS", w.matrix(w.NARROW)) - 1, alpha=0.5) * 1.5)


_LIMITS: Forms = {"relu1": {"low": -1, "high": 1}, "crossed": {"low": 2, "high": -1}}


@pattern("numbers swapped output higher_rank", qi8="", forms=_LIMITS)
def minimum_maximum(low: float = 0, high: float = 6) -> Tensor:
    """max(min(x, 6), 0), which is RELU6. An input is added, so the output always varies."""
    x = w.matrix()
    y = op("MAXIMUM", op("MINIMUM", x, high), low)
    return y + w.like(x, w.NARROW)


@pattern("numbers higher_rank", qi8="", forms=_LIMITS)
def maximum_minimum(low: float = 0, high: float = 6) -> Tensor:
    """min(max(x, 0), 6), which is RELU6. An input is added, so the output always varies."""
    x = w.matrix()
    return op("MINIMUM", op("MAXIMUM", x, low), high) + w.like(x, w.NARROW)


@pattern("numbers swapped higher_rank")
def minimum_relu() -> Tensor:
    """relu(min(x, 6)), which is RELU6."""
    return w.relu(op("MINIMUM", w.matrix(), 6))


@pattern("broadcast")
def maximum_with_constant() -> Tensor:
    """A limit for each channel, which is no clamp."""
    x = w.matrix()
    return op("MAXIMUM", x, w.shifts(x))


_CLAMP_PAIRS = {
    "relu6_relu": {"names": ("RELU6", "RELU")},
    "relu1_relu": {"names": ("RELU_N1_TO_1", "RELU")},
    "relu6_relu1": {"names": ("RELU6", "RELU_N1_TO_1")},
    "relu1_relu6": {"names": ("RELU_N1_TO_1", "RELU6")},
}


@pattern("output inside", qi8="", forms=_CLAMP_PAIRS)
def clamp_clamp(names: tuple[str, str] = ("RELU", "RELU6")) -> Tensor:
    """Two clamps, which are one with the range that they share."""
    return op(names[1], op(names[0], w.matrix(w.NARROW if "RELU_N1_TO_1" in names else w.WIDE)))


@pattern("activation swapped")
def div_by_sqrt() -> Tensor:
    """x / sqrt(y), which is x * rsqrt(y)."""
    return w.matrix() / op("SQRT", w.matrix(w.POSITIVE))


@pattern("numbers clamps", qi16="", without="relu6_on_1")
def reciprocal_sqrt() -> Tensor:
    """1 / sqrt(x), which is RSQRT."""
    return op("DIV", 1, op("SQRT", w.matrix((0.02, 3))))


@pattern("activation swapped higher_rank")
def mul_div() -> Tensor:
    """A MUL and a DIV by numbers, which can be one."""
    return w.matrix() * -1.5 / 0.7


@pattern("reader higher_rank")
def div_by_mul() -> Tensor:
    """A number over a multiple of x, which can be one DIV."""
    return op("DIV", 3, w.matrix(w.POSITIVE) * 0.7)


_CONSTANT_PAIRS = {
    "add_add": ("ADD", "ADD"),
    "mul_mul": ("MUL", "MUL"),
    "add_mul": ("ADD", "MUL"),
    "sub_sub": ("SUB", "SUB"),
}


@pattern("activation", each=_CONSTANT_PAIRS)
def names_with_constants(names: tuple[str, str]) -> Tensor:
    """Two operators with constants, which can be merged or reordered."""
    y = op(names[0], x := w.matrix(), w.factors(x))
    return op(names[1], y, w.factors(y))


@pattern("activation swapped shared", each={"sub": "SUB", "div": "DIV"})
def name_by_constant(name: str) -> Tensor:
    """A SUB that can become an ADD, or a DIV that can become a MUL."""
    x = w.matrix()
    return op(name, x, w.factors(x))


@pattern("swapped", each={"add": "ADD", "sub": "SUB", "mul": "MUL"})
def name_of_neg(name: str) -> Tensor:
    """A NEG that can join the next operator."""
    return op(name, w.matrix(), -w.matrix())


@pattern("activation", qi8="")
def squared_difference() -> Tensor:
    """What SQUARED_DIFFERENCE computes."""
    difference = w.matrix() - w.matrix()
    return difference * difference


@pattern("", forms={"one": {"power": 1}, "cube": {"power": 3}, "root": {"power": 0.5}, "inverse_root": {"power": -0.5}})
def power(power: float = 2) -> Tensor:
    """A POW that a simpler operator can replace."""
    return op("POW", w.matrix(w.WIDE if power >= 1 else w.POSITIVE), power)


_INVERSES = {
    "neg_neg": ("NEG", "NEG"),
    "square_sqrt": ("SQUARE", "SQRT"),
    "abs_neg": ("ABS", "NEG"),
    "exp_log": ("EXP", "LOG"),
}


@pattern("", each=_INVERSES)
def names(names: tuple[str, str]) -> Tensor:
    """Two functions that look as if they cancel. Only some do."""
    return op(names[1], op(names[0], w.matrix()))


@pattern("", each={"add": "ADD", "mul": "MUL", "div": "DIV"})
def outer_name(name: str) -> Tensor:
    """A column and a constant row that stretch each other, so the constant cannot take the column's shape."""
    return w.reduce("SUM", op(name, w.tensor(6, 1), w.constant(1, 4, between=w.POSITIVE)), [-1])


@pattern("", forms={"negative_beta": {"beta": -1}, "other_axis": {"axis": 0}})
def softmax_arg_max(beta: float = 1, axis: int = 1) -> Tensor:
    """A SOFTMAX that an ARG_MAX along the same axis does not need."""
    scores = op("SOFTMAX", w.tensor(12, 7, between=w.NARROW), beta=float(beta))
    return op("ARG_MAX", scores, w.indices(axis), out="i32", output_type="INT32")
