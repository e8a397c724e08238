"""LSTM layers as dictionaries of named operands, which a recipe may change before it adds the operator."""

from collections.abc import Collection, Sequence
from typing import Any

from circle_recipes import Graph, Value, quantized
from circle_recipes.families.recurrent.forms import BATCH, FEATURES, FLOAT, Form
from circle_recipes.tensor_types import Type
from circle_ref.model.graph import Shape

LSTM, SEQUENCE, BIDIRECTIONAL = "LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"
CELLS, PROJECTED = 6, 4
GATES = ("input", "forget", "cell", "output")

Layer = dict[str, Value]
"""Keys are a gate and a kind, such as "forget_bias". An absent operand has no key."""


def _of_each_gate(kind: str) -> list[str]:
    return [f"{gate}_{kind}" for gate in GATES]


WEIGHTS = [
    *_of_each_gate("weights"),
    *_of_each_gate("recurrent"),
    *("input_peephole", "forget_peephole", "output_peephole"),
    *_of_each_gate("bias"),
    *("projection_weights", "projection_bias"),
]
STATES, NORMS, AUX_WEIGHTS = ["output_state", "cell_state"], _of_each_gate("norm"), _of_each_gate("aux")


def shapes(variant: Collection[str], batch: int, features: int, cells: int, aux: int = 0) -> dict[str, Shape]:
    """A variant holds any of "cifg", "peephole", "projection", "norm" and "diagonal"."""
    outputs = PROJECTED if "projection" in variant else cells
    found: dict[str, Shape] = {"output_state": (batch, outputs), "cell_state": (batch, cells)}
    for gate in GATES[1:] if "cifg" in variant else GATES:
        found[f"{gate}_weights"] = (cells, features)
        found[f"{gate}_recurrent"] = (cells,) if "diagonal" in variant else (cells, outputs)
        found[f"{gate}_bias"] = (cells,)
        if "peephole" in variant and gate != "cell":
            found[f"{gate}_peephole"] = (cells,)
        if "norm" in variant:
            found[f"{gate}_norm"] = (cells,)
        if aux:
            found[f"{gate}_aux"] = (cells, aux)
    if "projection" in variant:
        found |= {"projection_weights": (outputs, cells), "projection_bias": (outputs,)}
    return found


def real_layer(
    g: Graph,
    form: Form = FLOAT,
    variant: Collection[str] = (),
    *,
    batch: int = BATCH,
    features: int = FEATURES,
    cells: int = CELLS,
    aux: int = 0,
) -> Layer:
    layer = {}
    for name, shape in shapes(variant, batch, features, cells, aux).items():
        if name in STATES:
            layer[name] = form.state(g, shape)
        elif len(shape) == 2 or name.endswith("peephole"):
            layer[name] = form.weights(g, shape)
        else:
            layer[name] = form.vector(g, shape[0])
    return layer


def integer_layer(
    g: Graph,
    x: Value,
    h: Type,
    hidden_scale: float,
    variant: Collection[str] = (),
    *,
    batch: int = BATCH,
    cells: int = CELLS,
    cell_bits: int = 2,
    limit: float = 1,
) -> Layer:
    """A layer quantized as TFLite's converter does it, with matrices within +-limit."""
    layer: Layer = {}
    found = shapes(variant, batch, (x.shape or ())[-1], cells)
    for name, shape in found.items():
        if name in STATES:
            type = h if name == "output_state" else quantized("qi16", 2.0 ** (cell_bits - 15))
            layer[name] = g.tensor(type, shape, is_variable=True)
        elif name.endswith(("peephole", "norm")):
            layer[name] = g.weights("qi16", shape, limit=1.5)
        elif not name.endswith("bias"):
            layer[name] = g.weights("qi8", shape, limit=limit)
    for name in [name for name in found if name.endswith("bias")]:
        owner = name.removesuffix("_bias")
        if f"{owner}_norm" in layer:
            scale = layer[f"{owner}_norm"].type.scale / 2**10
        else:
            scale = layer[f"{owner}_weights"].type.scale * (hidden_scale if owner == "projection" else x.type.scale)
        bias_type = quantized("qi64" if x.type.label == "qi16" else "qi32", scale)
        layer[name] = g.random_constant(bias_type, found[name], (-0.5, 0.5))
    return layer


def operands(layer: Layer, names: Sequence[str]) -> list[Value | None]:
    return [layer.get(name) for name in names]


def add_lstm(g: Graph, op: str, x: Value, layer: Layer, output: Value, count: int = 24, **options: Any) -> Value:
    """LSTM or UNIDIRECTIONAL_SEQUENCE_LSTM with this many operands."""
    given = [x, *operands(layer, WEIGHTS + STATES + NORMS), None][:count]
    return g.ops(op, *given, out=[output], **{"fused_activation_function": "TANH", **options})[0]


def add_bidirectional(
    g: Graph, x: Value, forward: Layer, backward: Layer, form: Form = FLOAT, aux: Value | None = None, **options: Any
) -> list[Value]:
    given = [
        *(x, *operands(forward, WEIGHTS), *operands(backward, WEIGHTS)),
        *(*operands(forward, STATES), *operands(backward, STATES)),
        *(aux, *operands(forward, AUX_WEIGHTS), *operands(backward, AUX_WEIGHTS)),
    ]
    outputs = [form.output(g) for _ in range(1 if options.get("merge_outputs") else 2)]
    options = {"fused_activation_function": "TANH", "asymmetric_quantize_inputs": form.asymmetric, **options}
    return g.ops(BIDIRECTIONAL, *given, out=outputs, **options)
