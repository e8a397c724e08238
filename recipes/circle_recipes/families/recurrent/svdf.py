"""SVDF. Cases make more calls than the memory holds, so that the oldest values fall out."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.recurrent.forms import (
    ACTIVATIONS,
    BATCH,
    DEQUANTIZED_WEIGHTS,
    FEATURES,
    FLOAT,
    FORMS,
    OLD_HYBRID,
    OTHER_FLOATS,
    Form,
    call,
    call_twice_and_reset,
)
from circle_recipes.tensor_types import Type
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

UNITS, MEMORY = 4, 3
OPERANDS = ("x", "feature_weights", "time_weights", "bias", "state")

Operands = dict[str, Value]


def _operands(g: Graph, form: Form = FLOAT, rank: int = 2, memory: int = MEMORY, between: float = 2) -> Operands:
    return {
        "x": g.input(form.dtype, (BATCH, FEATURES), (-between, between)),
        "feature_weights": form.weights(g, (UNITS * rank, FEATURES)),
        "time_weights": form.weights(g, (UNITS * rank, memory)),
        "bias": form.vector(g, UNITS),
        "state": form.state(g, (BATCH, UNITS * rank * memory)),
    }


def _add(g: Graph, operands: Operands, calls: int = MEMORY + 1, rank: int = 2, **options: Any) -> Value:
    call(g, calls)
    return g.op("SVDF", *map(operands.get, OPERANDS), rank=rank, **options)


@cases("SVDF", form=FORMS | {"int8_spelled_as_uint8": OLD_HYBRID}, rank=[1, 3])
def ranks(g: Graph, form: Form, rank: int) -> Value:
    return _add(g, _operands(g, form, rank), rank=rank, asymmetric_quantize_inputs=form.asymmetric)


@cases("SVDF", activation=ACTIVATIONS[1:])
def activations(g: Graph, activation: str) -> Value:
    return _add(g, _operands(g, between=1 if activation == "TANH" else 6), fused_activation_function=activation)


@cases("SVDF", memory=[1, 9])
def without_bias(g: Graph, memory: int) -> Value:
    operands = _operands(g, memory=memory)
    del operands["bias"]
    return _add(g, operands, calls=memory + 1)


@cases("SVDF")
def state_and_reset(g: Graph) -> Value:
    operands = _operands(g)
    call_twice_and_reset(g)
    return _add(g, operands, calls=0)


@cases("SVDF", dtype=[*OTHER_FLOATS, "qi16"])
def other_types(g: Graph, dtype: str) -> Value:
    return _add(g, _operands(g, Form(dtype)), out_range=4)


@cases("SVDF", form=DEQUANTIZED_WEIGHTS)
def dequantized_weights(g: Graph, form: Form) -> Value:
    return _add(g, _operands(g, form))


def _integer_operands(g: Graph, state: Type, rank: int = 2) -> Operands:
    filters = UNITS * rank
    # Time weights of ten bits keep the sums within 32.
    time_weights = g.weights(quantized(state.label, 1 / (512 if state.label == "qi16" else 127)), (filters, MEMORY))
    return {
        "x": g.input(g.type("qi8", (-1, 2)), (BATCH, FEATURES)),
        "feature_weights": g.weights("qi8", (filters, FEATURES)),
        "time_weights": time_weights,
        "bias": g.random_constant(quantized("qi32", state.scale * time_weights.type.scale), (UNITS,), (-1, 1)),
        "state": g.tensor(state, (BATCH, filters * MEMORY), is_variable=True),
    }


@cases("SVDF", rank=[1, 3], state_range=[0.8, 5], out_range=[(0, 3), (-1, 1), (-4, 5)])
def int8(g: Graph, rank: int, state_range: float, out_range: tuple[float, float]) -> list[Value]:
    operands = _integer_operands(g, g.type("qi16", (-state_range, state_range)), rank)
    return [_add(g, operands, rank=rank, out_range=out_range, fused_activation_function="RELU"), operands["state"]]


@cases("SVDF")
def int8_ties(g: Graph) -> Value:
    operands = {
        "x": g.input(quantized("qi8", 1, 2), (BATCH, FEATURES), (-6, 6)),
        "feature_weights": g.weights(quantized("qi8", 1), (2 * UNITS, FEATURES), limit=5),
        "time_weights": g.weights(quantized("qi16", 1), (2 * UNITS, MEMORY), limit=5),
        "state": g.tensor(quantized("qi16", 4), (BATCH, 2 * UNITS * MEMORY), is_variable=True),
    }
    return _add(g, operands, out=quantized("qi8", 16, -3), fused_activation_function="RELU")


@cases("SVDF", arithmetic={"litert": None, "luci": "luci"})
def int8_ratio_near_a_tie(g: Graph, arithmetic: str | None) -> Value:
    """The first ratio of scales is 1.5 in float32, and just under that in float64."""
    g.arithmetic = arithmetic
    operands = {
        "x": g.input(quantized("qi8", 0.5), values=[[1], [3], [-5], [7]]),
        "feature_weights": g.constant([[1]], quantized("qi8", 2.1)),
        "time_weights": g.constant([[1]], quantized("qi16", 1)),
        "bias": g.constant([0], quantized("qi32", 0.7)),
        "state": g.tensor(quantized("qi16", 0.7), (4, 1), is_variable=True),
    }
    return _add(g, operands, calls=1, rank=1, out=quantized("qi8", 0.7), fused_activation_function="RELU")


@cases("SVDF", activation=["NONE", "RELU_N1_TO_1"])
def int8_activations(g: Graph, activation: str) -> Value:
    return _add(g, _integer_operands(g, g.type("qi16", (-5, 5))), out_range=4, fused_activation_function=activation)


@cases("SVDF", state=["qi8", "qi16"])
def under_micro(g: Graph, state: str) -> Value:
    g.arithmetic = "micro"
    return _add(g, _integer_operands(g, g.type(state, (-4, 6))), out_range=4, fused_activation_function="RELU")


@cases("SVDF", change=["state", "feature_weights", "time_weights", "bias"])
def outside_the_scheme(g: Graph, change: str) -> Value:
    operands = _integer_operands(g, g.type("qi8" if change == "state" else "qi16", (-4, 5)))
    if change != "state":
        operands[change] = g.weights("f32", operands[change].shape or ())
    return _add(g, operands, out_range=4, fused_activation_function="RELU")


@rejects("SVDF", InvalidModelError, "must be positive and divide", rank=[-2, 0, 3])
def bad_rank(g: Graph, rank: int) -> Value:
    return _add(g, _operands(g), rank=rank)


@rejects("SVDF", InvalidModelError, "at least one step")
def no_memory(g: Graph) -> Value:
    return _add(g, _operands(g, memory=0))


@rejects("SVDF", InvalidModelError, "must have rank 2", change=[("x", (1, BATCH, FEATURES)), ("time_weights", (8,))])
@rejects(
    "SVDF",
    InvalidModelError,
    "must have shape",
    change=[("feature_weights", (1, FEATURES)), ("bias", (1,)), ("state", (BATCH, 2 * UNITS, MEMORY))],
)
def wrong_shape(g: Graph, change: tuple[str, Shape]) -> Value:
    name, shape = change
    return _add(g, _operands(g) | {name: g.weights("f32", shape)})


@rejects("SVDF", InvalidModelError, "the bias must have shape")
def int8_wrong_shape(g: Graph) -> Value:
    return _add(g, _integer_operands(g, g.type("qi16")) | {"bias": g.constant([1])})


@cases("SVDF")
def errors_that_could_cancel(g: Graph) -> Value:
    """In the second call, moving the state by its error bound undoes moving one output by its own."""
    x = g.input("f32", values=[[1.3919419], [0.688278], [1.8248141]])
    feature_weights = g.constant([[-0.8652207], [-0.9988907], [-0.14013487], [-0.9155039]], "f32")
    time_weights = [
        [-0.882863, 0.03352128],
        [-0.93509996, 0.84570664],
        [-0.24527168, -0.99916065],
        [-0.11847163, 0.6437315],
    ]
    bias = g.constant([-0.24779297, -0.12820375, -0.37690744, -0.11600746], "f32")
    g.call()
    g.call(np.array([[1.1982437], [0.38784918], [0.69866496]], np.float32))
    operands = x, feature_weights, g.constant(time_weights, "f32"), bias, FLOAT.state(g, (3, 8))
    return g.op("SVDF", *operands, rank=1, fused_activation_function="RELU_N1_TO_1")
