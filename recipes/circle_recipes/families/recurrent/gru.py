"""Circle's GRU."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.recurrent.forms import BATCH, FEATURES, OTHER_FLOATS, TIME, call
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

UNITS = 4


def _shapes(time: int = TIME, batch: int = BATCH, features: int = FEATURES, units: int = UNITS) -> dict[str, Shape]:
    return {
        "x": (time, batch, features),
        "input_weights": (3 * units, features),
        "input_bias": (3 * units,),
        "recurrent_weights": (3 * units, units),
        "recurrent_bias": (3 * units,),
        "state": (batch, units),
    }


def _operands(g: Graph, shapes: dict[str, Shape], dtype: str = "f32") -> dict[str, Value]:
    return {name: (g.input if name == "x" else g.weights)(dtype, shape) for name, shape in shapes.items()}


def _add(g: Graph, operands: dict[str, Value], **options: Any) -> Value:
    return g.op("GRU", *map(operands.get, _shapes()), out_range=1, **options)


@cases("GRU", sizes=[(1, 1, 1, 1), (3, 1, 5, 4), (3, 2, 5, 4), (25, 1, 2, 3), (0, 2, 5, 4)], sequences=[False, True])
def sizes(g: Graph, sizes: tuple[int, int, int, int], sequences: bool) -> Value:
    return _add(g, _operands(g, _shapes(*sizes)), return_sequences=sequences)


@cases("GRU", absent=[("input_bias",), ("recurrent_bias",), ("input_bias", "recurrent_bias")])
def without_bias(g: Graph, absent: tuple[str, ...]) -> Value:
    return _add(g, _operands(g, {name: shape for name, shape in _shapes().items() if name not in absent}))


@cases("GRU", dtype=[*OTHER_FLOATS, "qi8", "qu8", "qi16"])
def other_types(g: Graph, dtype: str) -> Value:
    return _add(g, _operands(g, _shapes(), dtype))


@cases("GRU")
def int8_weights(g: Graph) -> Value:
    weights = {name: g.weights("qi8", _shapes()[name]) for name in ("input_weights", "recurrent_weights")}
    return _add(g, _operands(g, _shapes()) | weights)


@cases("GRU")
def time_major_changes_nothing(g: Graph) -> Value:
    return _add(g, _operands(g, _shapes()), time_major=True)


@cases("GRU", state=["input", "variable"])
def state_is_not_written_back(g: Graph, state: str) -> Value:
    shape = _shapes()["state"]
    start = g.input("f32", shape) if state == "input" else g.tensor("f32", shape, is_variable=True)
    output = _add(g, _operands(g, _shapes()) | {"state": start})
    call(g, 2)
    return output


@cases("GRU", batch=[1, BATCH])
def state_shaped_like_the_output(g: Graph, batch: int) -> Value:
    return _add(g, _operands(g, _shapes(batch=batch) | {"state": (1, batch, UNITS)}))


@rejects("GRU", InvalidModelError, "must have rank", change=[("x", (TIME, FEATURES)), ("state", (UNITS,))])
@rejects(
    "GRU",
    InvalidModelError,
    "must have shape",
    change=[
        ("state", (1, UNITS)),
        ("input_weights", (3 * UNITS, UNITS)),
        ("recurrent_weights", (3 * UNITS, FEATURES)),
        ("input_bias", (1,)),
        ("recurrent_bias", (UNITS,)),
    ],
)
def wrong_shape(g: Graph, change: tuple[str, Shape]) -> Value:
    name, shape = change
    return _add(g, _operands(g, _shapes() | {name: shape}))


@rejects("GRU", InvalidModelError, "no fused activation")
def activation(g: Graph) -> Value:
    return _add(g, _operands(g, _shapes()), fused_activation_function="TANH")
