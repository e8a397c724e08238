"""LSTM's basic kernel."""

from typing import Any

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.recurrent.forms import BATCH, FEATURES, OTHER_FLOATS, call, call_twice_and_reset
from circle_recipes.tensor_types import Type
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

CELLS = 3
SHAPES = {
    "x": (BATCH, FEATURES),
    "h": (BATCH, CELLS),
    "weights": (4 * CELLS, FEATURES + CELLS),
    "bias": (4 * CELLS,),
    "c": (BATCH, CELLS),
}
OUTPUTS = ("new_h", "new_c", "joined", "sums")


def _basic(
    g: Graph, types: dict[str, Type], shapes: dict[str, Shape] = SHAPES, variables: bool = False, **options: Any
) -> list[Value]:
    operands = []
    for name, shape in shapes.items():
        if name in ("weights", "bias"):
            operands.append(g.random_constant(types[name], shape, (-1, 1) if name == "bias" else None))
        elif variables and name != "x":
            operands.append(g.tensor(types[name], shape, is_variable=True))
        else:
            operands.append(g.input(types[name], shape))
    options = {"kernel_type": "BASIC", "fused_activation_function": "TANH", **options}
    return g.ops("LSTM", *operands, out=[types[name] for name in OUTPUTS], op_version=2, **options)


def _floats(dtype: str = "f32") -> dict[str, Type]:
    return dict.fromkeys([*SHAPES, *OUTPUTS], Type(dtype))


def _uint8(weight_scale: float = 0.009) -> dict[str, Type]:
    unit, state = quantized("qu8", 1 / 128, 128), quantized("qi16", 2**-11)
    return {
        **dict.fromkeys(["x", "h", "new_h", "joined"], unit),
        **dict.fromkeys(["c", "new_c"], state),
        "weights": quantized("qu8", weight_scale, 120),
        "bias": quantized("qi32", weight_scale / 128),
        "sums": quantized("qi16", 2**-12),
    }


@cases("LSTM", dtype=["f32", *OTHER_FLOATS])
def basic(g: Graph, dtype: str) -> list[Value]:
    return _basic(g, _floats(dtype))


@cases("LSTM")
def basic_ignores_options(g: Graph) -> list[Value]:
    return _basic(g, _floats(), fused_activation_function="RELU", cell_clip=0.1)


@cases("LSTM", types={"f32": _floats(), "qu8": _uint8()})
def basic_state_and_reset(g: Graph, types: dict[str, Type]) -> list[Value]:
    outputs = _basic(g, types, variables=True)
    call_twice_and_reset(g)
    return outputs


@cases("LSTM", weight_scale={"usual": 0.009, "ties": 2**-7, "saturating": 0.11})
def basic_uint8(g: Graph, weight_scale: float) -> list[Value]:
    outputs = _basic(g, _uint8(weight_scale))
    call(g, 3)
    return outputs


@cases("LSTM")
def basic_uint8_sweep(g: Graph) -> list[Value]:
    """Enough rows for the products of gates to land on ties."""
    return _basic(g, _uint8(0.03), SHAPES | {"x": (200, FEATURES), "h": (200, CELLS), "c": (200, CELLS)})


@cases(
    "LSTM",
    change={
        "x_scale": {"x": quantized("qu8", 1 / 127, 128)},
        "h_zero_point": {"h": quantized("qu8", 1 / 128, 100)},
        "output_type": {"new_h": quantized("qi8", 1 / 128)},
        "joined_scale": {"joined": quantized("qu8", 1 / 100, 128)},
        "cell_scale": {"c": quantized("qi16", 2**-12), "new_c": quantized("qi16", 2**-12)},
        "new_cell_scale": {"new_c": quantized("qi16", 2**-12)},
        "sums_scale": {"sums": quantized("qi16", 2**-11)},
        "float_weights": {"weights": Type("f32")},
        "float_bias": {"bias": Type("f32")},
    },
)
def basic_outside_the_scheme(g: Graph, change: dict[str, Type]) -> list[Value]:
    return _basic(g, _uint8() | change)


@rejects(
    "LSTM",
    InvalidModelError,
    "must have",
    change={
        "x_rank": {"x": (BATCH, 1, FEATURES)},
        "c_rank": {"c": (BATCH * CELLS,)},
        "c_batch": {"c": (1, CELLS)},
        "h": {"h": (BATCH, 1)},
        "weights": {"weights": (4 * CELLS, FEATURES)},
        "bias": {"bias": (1,)},
    },
)
def basic_shapes(g: Graph, change: dict[str, Shape]) -> list[Value]:
    return _basic(g, _floats(), SHAPES | change)


@rejects("LSTM", InvalidModelError, "the bias must have shape")
def basic_uint8_shapes(g: Graph) -> list[Value]:
    return _basic(g, _uint8(), SHAPES | {"bias": (1,)})


@rejects("LSTM", InvalidModelError, "the full kernel has one output", types={"f32": _floats(), "qu8": _uint8()})
def basic_operands_for_the_full_kernel(g: Graph, types: dict[str, Type]) -> list[Value]:
    return _basic(g, types, kernel_type="FULL")
