"""LSTM models that must be refused."""

from collections.abc import Collection

from circle_recipes import Graph, Value, rejects
from circle_recipes.families.recurrent.forms import BATCH, FEATURES, FLOAT, TIME, sequence_shape
from circle_recipes.families.recurrent.lstm_layers import (
    BIDIRECTIONAL,
    CELLS,
    LSTM,
    PROJECTED,
    SEQUENCE,
    STATES,
    WEIGHTS,
    add_bidirectional,
    add_lstm,
    operands,
    real_layer,
)
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape

EVERYTHING = ("peephole", "projection", "norm")


def _step(g: Graph, layer: dict[str, Value], **options: object) -> Value:
    return add_lstm(g, LSTM, g.input("f32", (BATCH, FEATURES)), layer, g.tensor("f32"), 24, **options)


@rejects(
    LSTM,
    InvalidModelError,
    "must not be absent",
    names=[
        *(("forget_weights", "forget_recurrent", "forget_bias"), ("cell_recurrent",), ("output_bias",)),
        *(("input_weights", "input_recurrent"), ("input_weights", "input_bias"), ("input_recurrent", "input_bias")),
        *(("output_state",), ("cell_state",)),
    ],
)
@rejects(
    LSTM, InvalidModelError, "all gates or none", names=[("input_peephole",), ("output_peephole",), ("cell_norm",)]
)
@rejects(LSTM, InvalidModelError, "needs projection weights", names=[("projection_weights",)])
def absent(g: Graph, names: Collection[str]) -> Value:
    return _step(g, {name: value for name, value in real_layer(g, FLOAT, EVERYTHING).items() if name not in names})


@rejects(
    LSTM,
    InvalidModelError,
    "must have shape",
    change=[
        ("cell_weights", (1, FEATURES)),
        ("output_recurrent", (CELLS, CELLS)),
        ("input_peephole", (1,)),
        ("cell_bias", (1,)),
        ("forget_norm", (1, CELLS)),
        ("projection_weights", (PROJECTED, 1)),
        ("projection_bias", (1,)),
    ],
)
@rejects(LSTM, InvalidModelError, "must have rank 2", change=[("projection_weights", (CELLS,))])
@rejects(LSTM, InvalidModelError, "state must hold", change=[(name, (BATCH, 1)) for name in STATES])
def wrong_shape(g: Graph, change: tuple[str, Shape]) -> Value:
    name, shape = change
    return _step(g, real_layer(g, FLOAT, EVERYTHING) | {name: g.weights("f32", shape)})


@rejects(LSTM, InvalidModelError, "must not be negative", clip=["cell_clip", "proj_clip"])
def negative_clip(g: Graph, clip: str) -> Value:
    return _step(g, real_layer(g), **{clip: -0.5})


@rejects(LSTM, InvalidModelError, "at least one cell")
def no_cells(g: Graph) -> Value:
    return _step(g, real_layer(g, cells=0))


@rejects(LSTM, InvalidModelError, "must be a float or have a scale")
def weights_without_scale(g: Graph) -> Value:
    return _step(g, real_layer(g) | {"cell_weights": g.random_constant("i8", (CELLS, FEATURES))})


@rejects(LSTM, InvalidModelError, "the basic kernel takes 5 operands")
def full_operands_for_the_basic_kernel(g: Graph) -> Value:
    return _step(g, real_layer(g), kernel_type="BASIC")


@rejects(LSTM, InvalidModelError, "takes diagonal recurrent weights")
def diagonal(g: Graph) -> Value:
    return _step(g, real_layer(g) | {"cell_recurrent": FLOAT.vector(g, CELLS)})


@rejects(LSTM, InvalidModelError, "at most 24 operands, not 25")
def too_many_operands(g: Graph) -> Value:
    x = g.input("f32", (BATCH, FEATURES))
    return g.op(LSTM, x, *operands(real_layer(g), WEIGHTS + STATES), None, None, None, None, x)


@rejects([LSTM], InvalidModelError, "x must have rank 2", shape=[(TIME, BATCH, FEATURES)])
@rejects([SEQUENCE], InvalidModelError, "x must have rank 3", shape=[(BATCH, FEATURES)])
def wrong_rank(g: Graph, op: str, shape: Shape) -> Value:
    return add_lstm(g, op, g.input("f32", shape), real_layer(g), g.tensor("f32"))


@rejects(SEQUENCE, InvalidModelError, "recurrent weights must have shape")
def diagonal_with_fewer_outputs(g: Graph) -> Value:
    layer = real_layer(g, FLOAT, ("diagonal", "projection"))
    return add_lstm(g, SEQUENCE, g.input("f32", sequence_shape(False)), layer, g.tensor("f32"))


@rejects(SEQUENCE, LimitError, "loop_iterations")
def endless_empty_sequence(g: Graph) -> Value:
    return add_lstm(g, SEQUENCE, g.input("f32", (0, 10**8, FEATURES)), real_layer(g, batch=0), g.tensor("f32"))


@rejects(BIDIRECTIONAL, InvalidModelError, "takes diagonal recurrent weights", direction=[0, 1])
def diagonal_direction(g: Graph, direction: int) -> list[Value]:
    forward, backward = (real_layer(g, FLOAT, ("diagonal",) if at == direction else ()) for at in range(2))
    return add_bidirectional(g, g.input("f32", sequence_shape(True)), forward, backward)


@rejects(BIDIRECTIONAL, InvalidModelError, "both directions or none", fault=["one_direction"])
@rejects(BIDIRECTIONAL, InvalidModelError, "all gates or none", fault=["one_gate"])
@rejects(BIDIRECTIONAL, InvalidModelError, "need an auxiliary input", fault=["no_input"])
@rejects(BIDIRECTIONAL, InvalidModelError, "time and batch sizes of x", fault=["short_input"])
@rejects(BIDIRECTIONAL, InvalidModelError, "input weights must have shape", fault=["narrow_input"])
def auxiliary(g: Graph, fault: str) -> list[Value]:
    forward, backward = real_layer(g, aux=2), real_layer(g, aux=0 if fault == "one_direction" else 2)
    if fault == "one_gate":
        del forward["input_aux"]
    shape = (TIME - (fault == "short_input"), BATCH, 2 - (fault == "narrow_input"))
    aux = None if fault == "no_input" else g.input("f32", shape)
    return add_bidirectional(g, g.input("f32", sequence_shape(True)), forward, backward, aux=aux)
