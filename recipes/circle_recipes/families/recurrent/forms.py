"""The types of a recurrent layer's tensors, and the calls that exercise its state."""

from dataclasses import dataclass

from circle_recipes import Graph, Value, quantized
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape

BATCH, TIME, FEATURES, AUX_FEATURES = 2, 3, 5, 7
ACTIVATIONS = ["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]
OTHER_FLOATS = ["f16", "bf16", "f64"]


@dataclass(frozen=True)
class Form:
    """Labels for a layer that computes on real numbers."""

    dtype: str = "f32"
    weight_type: str | None = None
    """By default that of the input. "old" is int8 spelled as UINT8."""
    asymmetric: bool = False
    per_channel: bool = False

    def weights(self, g: Graph, shape: Shape, limit: float = 1) -> Value:
        if self.weight_type == "old":
            return g.constant(g.random("i8", shape, (-127, 127)).view("uint8"), quantized("qu8", limit / 150))
        return g.weights(self.weight_type or self.dtype, shape, axis=0 if self.per_channel else None, limit=limit)

    def vector(self, g: Graph, size: int, between: Range = (-1, 1)) -> Value:
        return g.random_constant("f32" if self.dtype.startswith("q") else self.dtype, (size,), between)

    def state(self, g: Graph, shape: Shape) -> Value:
        return g.tensor(self.dtype, shape, (-3, 3), is_variable=True)

    def output(self, g: Graph) -> Value:
        return g.tensor(self.dtype, between=(-1, 1))


FLOAT = Form()
HYBRID = Form(weight_type="qi8")
HYBRIDS = {"hybrid": HYBRID, "hybrid_asymmetric": Form(weight_type="qi8", asymmetric=True)}
FORMS = {"float": FLOAT, **HYBRIDS}
OLD_HYBRID = Form(weight_type="old")
DEQUANTIZED_WEIGHTS = {
    "per_channel": Form(weight_type="qi8", per_channel=True),
    "unsigned": Form(weight_type="qu8"),
    "int16": Form(weight_type="qi16"),
}


def sequence_shape(time_major: bool, features: int = FEATURES, time: int = TIME, batch: int = BATCH) -> Shape:
    return (time, batch, features) if time_major else (batch, time, features)


def call(g: Graph, times: int) -> None:
    for _ in range(times):
        g.call()


def call_twice_and_reset(g: Graph) -> None:
    """The same inputs three times: the second result differs from the first, and the third equals it."""
    inputs = [each.values for each in g.inputs]
    for reset in (False, False, True):
        g.call(*inputs, reset=reset)
