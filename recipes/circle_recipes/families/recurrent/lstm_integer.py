"""The integer forms of LSTM. The cell state is an output too, because int8 results hide its last bits."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.recurrent.forms import BATCH, FEATURES, call, call_twice_and_reset, sequence_shape
from circle_recipes.families.recurrent.lstm_layers import (
    CELLS,
    GATES,
    LSTM,
    PROJECTED,
    SEQUENCE,
    Layer,
    add_lstm,
    integer_layer,
)
from circle_recipes.tensor_types import Type
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

NARROW = ("cifg", "norm", "projection")


@dataclass
class Parts:
    """An integer LSTM before its operator is added."""

    g: Graph
    op: str
    x: Value
    layer: Layer
    intermediates: list[Type]
    output: Type

    def add(self, calls: int | None = None, **options: Any) -> list[Value]:
        g = self.g
        intermediates = [g.tensor(type, (0,)) for type in self.intermediates]
        output = add_lstm(g, self.op, self.x, self.layer, g.tensor(self.output), intermediates=intermediates, **options)
        call(g, (3 if self.op == LSTM else 1) if calls is None else calls)
        return [output, self.layer["cell_state"]]

    def fill(self, name: str, value: int) -> None:
        old = self.layer[name]
        self.layer[name] = self.g.constant(np.full(old.shape or (), value), old.type)


def parts(
    g: Graph,
    op: str,
    variant: Collection[str] = (),
    *,
    time_major: bool = False,
    x_type: Type | None = None,
    h: Type | None = None,
    **sizes: Any,
) -> Parts:
    x = g.input(x_type or g.type("qi8", (-1.5, 2)), (BATCH, FEATURES) if op == LSTM else sequence_shape(time_major))
    h = h or g.type("qi8", (-0.8, 0.9))
    hidden = g.type("qi8", (-0.7, 0.6)) if "projection" in variant else h
    layer = integer_layer(g, x, h, hidden.scale, variant, **sizes)
    return Parts(g, op, x, layer, [*(g.type("qi16", (-5, 5)) for _ in GATES), hidden], h)


def narrow_parts(g: Graph, variant: Collection[str] = NARROW, product_range: float = 3, **sizes: Any) -> Parts:
    x, h = g.input(g.type("qi8", (-1.5, 2)), (BATCH, FEATURES)), quantized("qi8", 0.007)
    intermediates = []
    for _ in GATES:
        products = [g.type("qi8", (-product_range, product_range * 1.2)) for _ in range(2)]
        intermediates += [g.type("qi16", (-5, 5)), *products]
    return Parts(g, LSTM, x, integer_layer(g, x, h, 2**-15, variant, **{"cell_bits": 0, **sizes}), intermediates, h)


@cases(
    [LSTM, SEQUENCE],
    variant=[(), ("cifg",), ("peephole",), ("projection",), ("norm",), ("cifg", "peephole", "norm"), NARROW],
)
def int8(g: Graph, op: str, variant: Collection[str]) -> list[Value]:
    return parts(g, op, variant).add()


@cases([LSTM, SEQUENCE], cells=[PROJECTED, CELLS])
def int8_peephole_and_projection(g: Graph, op: str, cells: int) -> list[Value]:
    return parts(g, op, ("peephole", "projection", "norm"), cells=cells).add()


@cases(SEQUENCE, time_major=[True, False])
def int8_state_and_reset(g: Graph, time_major: bool) -> list[Value]:
    model = parts(g, SEQUENCE, time_major=time_major, h=quantized("qi8", 0.008, -30))
    call_twice_and_reset(g)
    return model.add(calls=0, time_major=time_major)


@cases(SEQUENCE, cell_bits=[0, 1, 3, 4, 5, 6])
def int8_cell_scale(g: Graph, cell_bits: int) -> list[Value]:
    return parts(g, SEQUENCE, ("peephole",), cell_bits=cell_bits).add(calls=2)


@cases(SEQUENCE, factor=[0.9995, 1.0005])
def int8_cell_scale_nearly_a_power(g: Graph, factor: float) -> list[Value]:
    model = parts(g, SEQUENCE, ("peephole",))
    model.layer["cell_state"] = g.tensor(quantized("qi16", factor * 2**-12), (BATCH, CELLS), is_variable=True)
    return model.add()


@cases([LSTM, SEQUENCE], clip=[0.3001, 100])
def int8_cell_clip(g: Graph, op: str, clip: float) -> list[Value]:
    """A large clip acts only on a state that saturates at -32768."""
    return parts(g, op, cell_bits=0, limit=6).add(calls=3, cell_clip=clip)


@cases([LSTM, SEQUENCE], clip=[0.207, 100], zero_point=[0])
@cases([SEQUENCE], clip=[0.207, 100], zero_point=[20])
def int8_proj_clip(g: Graph, op: str, clip: float, zero_point: int) -> list[Value]:
    return parts(g, op, ("projection",), h=quantized("qi8", 0.004, zero_point), limit=2).add(proj_clip=clip)


@cases(SEQUENCE, variant=[(), ("peephole",), ("norm",), ("projection",)])
def int8_saturation(g: Graph, variant: Collection[str]) -> list[Value]:
    return parts(g, SEQUENCE, variant, h=quantized("qi8", 0.004, 9), limit=24).add(calls=2)


@cases(SEQUENCE, zero_point=[-40, 40])
def int8_hidden_saturates(g: Graph, zero_point: int) -> list[Value]:
    model = parts(g, SEQUENCE, ("projection",))
    model.intermediates[4] = quantized("qi8", 0.002, zero_point)
    del model.layer["projection_bias"]
    return model.add()


@cases(SEQUENCE, arithmetic={"litert": None, "micro": "micro"})
def int8_ties(g: Graph, arithmetic: str | None) -> list[Value]:
    """Gates that are exactly half open, and ratios of scales that are powers of two."""
    g.arithmetic = arithmetic
    model = parts(g, SEQUENCE, x_type=quantized("qi8", 2**-7, 3), h=quantized("qi8", 2**-7, -2), cell_bits=0)
    for kind in ("weights", "recurrent", "bias"):
        model.fill(f"input_{kind}", 0)
        model.fill(f"forget_{kind}", 0)
    for name, size in (("cell_weights", FEATURES), ("cell_recurrent", CELLS)):
        model.layer[name] = g.weights(quantized("qi8", 2**-7), (CELLS, size))
    model.layer["cell_bias"] = g.random_constant(quantized("qi32", 2**-14), (CELLS,), (-0.5, 0.5))
    return model.add(calls=2)


@cases(SEQUENCE, norm_scale=[3e-5, 2.5e-4, 1e-3, 0.01])
def int8_variance_below_one(g: Graph, norm_scale: float) -> list[Value]:
    """The sums differ by about one step, so a stand-in for the variance comes from the weights' scale."""
    model = parts(g, SEQUENCE, ("norm",), cells=4)
    for at, gate in enumerate(GATES):
        model.intermediates[at] = quantized("qi16", 1)
        model.layer[f"{gate}_norm"] = g.weights(quantized("qi16", norm_scale), (4,))
        model.layer[f"{gate}_bias"] = g.random_constant(quantized("qi32", norm_scale / 2**10), (4,), (-0.5, 0.5))
    return model.add()


@cases(SEQUENCE, tensor=["output", "hidden"])
def int8_differing_scales(g: Graph, tensor: str) -> list[Value]:
    model, other = parts(g, SEQUENCE), quantized("qi8", 0.011, 14)
    if tensor == "output":
        model.output = other
    else:
        model.intermediates[4] = other
    return model.add()


def _leave_the_scheme(model: Parts, how: str) -> dict[str, Any]:
    """Change one thing that the integer kernels rely on, and give the options."""
    g, layer = model.g, model.layer
    changes: dict[str, tuple[str, Callable[[Shape], Value]]] = {
        "cell_scale": (
            "cell_state",
            lambda shape: g.tensor(quantized("qi16", 2**-12 * 1.002), shape, is_variable=True),
        ),
        "cell_bits_7": ("cell_state", lambda shape: g.tensor(quantized("qi16", 2**-8), shape, is_variable=True)),
        "cell_bits_-1": ("cell_state", lambda shape: g.tensor(quantized("qi16", 2**-16), shape, is_variable=True)),
        "cell_int8": ("cell_state", lambda shape: g.tensor(quantized("qi8", 2**-6), shape, is_variable=True)),
        "state_int16": ("output_state", lambda shape: g.tensor("qi16", shape, is_variable=True)),
        "per_channel": ("cell_weights", lambda shape: g.weights("qi8", shape, axis=0)),
        "weights_zero_point": ("projection_weights", lambda shape: g.weights(quantized("qi8", 0.007, 30), shape)),
        "diagonal": ("cell_recurrent", lambda shape: g.weights("qi8", shape[:1])),
        "int8_peephole": ("forget_peephole", lambda shape: g.weights("qi8", shape)),
        "float_norm": ("cell_norm", lambda shape: g.weights("f32", shape)),
        "float_bias": ("cell_bias", lambda shape: g.weights("f32", shape)),
        "float_projection": ("projection_weights", lambda shape: g.weights("f32", shape)),
        "float_projection_bias": ("projection_bias", lambda shape: g.weights("f32", shape, limit=0.3)),
    }
    if how == "relu":
        return {"fused_activation_function": "RELU"}
    if how == "no_intermediates":
        model.intermediates.clear()
    else:
        name, make = changes[how]
        layer[name] = make(layer[name].shape or ())
    return {}


@cases(
    SEQUENCE,
    how=[
        *("relu", "no_intermediates", "cell_scale", "cell_bits_7", "cell_bits_-1", "cell_int8", "state_int16"),
        *("per_channel", "weights_zero_point", "diagonal", "int8_peephole", "float_norm", "float_bias"),
        *("float_projection", "float_projection_bias"),
    ],
)
def outside_the_scheme(g: Graph, how: str) -> Value:
    model = parts(g, SEQUENCE, ("peephole", "projection", "norm"), cells=PROJECTED)
    return model.add(**_leave_the_scheme(model, how))[0]


@cases(SEQUENCE)
def int8_under_real(g: Graph) -> list[Value]:
    g.arithmetic = "real"
    return parts(g, SEQUENCE).add(calls=2)


@cases(SEQUENCE, dtype=["qi8", "qi16"], cell_bits=[0, 2, 3, 6], limit=[1])
@cases(SEQUENCE, dtype=["qi8", "qi16"], cell_bits=[1], limit=[24])
def under_micro(g: Graph, dtype: str, cell_bits: int, limit: float) -> Value:
    g.arithmetic = "micro"
    x_type, h = g.type(dtype, (-1.5, 2)), g.type(dtype, (-0.6, 0.7))
    return parts(g, SEQUENCE, x_type=x_type, h=h, cell_bits=cell_bits, limit=limit).add(calls=2, cell_clip=1.7)[0]


@cases(SEQUENCE, variant=["cifg", "peephole", "norm", "projection"])
def variant_that_micro_lacks(g: Graph, variant: str) -> list[Value]:
    g.arithmetic = "micro"
    return parts(g, SEQUENCE, (variant,)).add()


@cases(SEQUENCE)
def int16_has_no_integer_form(g: Graph) -> Value:
    return parts(g, SEQUENCE, x_type=g.type("qi16"), h=g.type("qi16", (-1, 1))).add()[0]


@cases(LSTM, product_range=[0.5, 3], options={"plain": {}, "clipped": {"cell_clip": 0.3, "proj_clip": 0.35}})
def narrow(g: Graph, product_range: float, options: dict[str, float]) -> list[Value]:
    """The output gate has no recurrent part, which lets LiteRT confirm the rest."""
    model = narrow_parts(g, product_range=product_range)
    model.fill("output_recurrent", 0)
    return model.add(calls=4, **options)


@cases(LSTM)
def narrow_recurrent_output_gate(g: Graph) -> list[Value]:
    return narrow_parts(g, limit=2).add()


@cases(LSTM)
def narrow_equal_sums(g: Graph) -> list[Value]:
    model = narrow_parts(g)
    for name in ("cell_weights", "cell_recurrent", "output_recurrent"):
        model.fill(name, 0)
    return model.add()


@cases(LSTM, variant=[NARROW[1:], NARROW[:2], NARROW[::2], (*NARROW, "peephole")], cell_bits=[0])
@cases(LSTM, variant=[NARROW], cell_bits=[1])
def outside_the_narrow_scheme(g: Graph, variant: Collection[str], cell_bits: int) -> Value:
    return narrow_parts(g, variant, cell_bits=cell_bits).add()[0]


@rejects(SEQUENCE, InvalidModelError, "must have one scale")
def hidden_without_scale(g: Graph) -> list[Value]:
    model = parts(g, SEQUENCE)
    model.intermediates[4] = Type("f32")
    return model.add()


@cases(SEQUENCE, gate=["input", "cell"], arithmetic={"litert": None, "micro": "micro"})
def int8_chosen_sums(g: Graph, gate: str, arithmetic: str | None) -> list[Value]:
    """One gate's sums are its biases, near 0 and at the ends. The other is wide open, so the cell state shows them."""
    g.arithmetic = arithmetic
    sums = [-32768, -32767, -1025, -1024, -2, -1, 0, 1, 2, 1024, 1025, 32767]
    model = parts(g, SEQUENCE, x_type=quantized("qi8", 2**-6), cell_bits=0, cells=len(sums))
    for name in ("input", "cell"):
        model.fill(f"{name}_recurrent", 0)
        model.layer[f"{name}_weights"] = g.constant(np.zeros((len(sums), FEATURES)), quantized("qi8", 2**-6))
        model.layer[f"{name}_bias"] = g.constant(
            sums if name == gate else [32767] * len(sums), quantized("qi32", 2**-12)
        )
    model.fill("forget_bias", -(2**24))
    return model.add()


@cases(LSTM)
def narrow_normalization_saturates(g: Graph) -> list[Value]:
    model = narrow_parts(g)
    model.fill("output_recurrent", 0)
    for gate in GATES[1:]:
        model.layer[f"{gate}_norm"] = g.weights(quantized("qi16", 2**-11), (CELLS,))
    return model.add()
