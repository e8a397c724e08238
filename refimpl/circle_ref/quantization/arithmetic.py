"""Named arithmetic: the few places where runtimes round quantized values differently."""

from dataclasses import dataclass
from typing import Literal

from circle_ref.errors import InvalidInputError


@dataclass(frozen=True)
class Arithmetic:
    """A choice for each rule. The defaults are those of LiteRT's reference kernels."""

    name: str
    integer_kernels: bool = True
    """Compute quantized operators on integers. If false: dequantize, compute, quantize."""
    hybrid_kernels: bool = True
    """Quantize a float input that meets integer weights. If false: dequantize the weights."""
    fully_connected: Literal["float64", "fixed_point"] = "float64"
    """Whether FULLY_CONNECTED requantizes its sums by one float64 product, or in fixed point as convolutions do."""
    float32_scale_products: frozenset[str] = frozenset()
    """The forms that round input scale times weight scale to float32, as "OPERATOR input-type"."""
    float32_scale_ratios: frozenset[str] = frozenset()
    """The operators that divide their scales in float32."""
    int16_power_of_two: bool = True
    """Whether int16 ADD and SUB honour `pot_scale_int16`."""
    mean: Literal["multiplier", "division"] = "multiplier"
    """Whether MEAN folds its count into the multiplier, or divides by it."""
    int16_rsqrt: Literal["table", "fixed_point"] = "table"
    """How int16 RSQRT is evaluated."""
    int16_softmax_tables: Literal["float64", "float32"] = "float64"
    """The precision in which the tables of int16 SOFTMAX are built."""
    int16_squared_difference: bool = False
    """Whether int16 SQUARED_DIFFERENCE has an integer kernel."""
    int16_add_shift: int = 15
    """Bits of headroom that int16 ADD gives its operands."""
    symmetric_clamp: bool = False
    """Whether a fused activation stops at -127 or -32767, one above the least stored value."""
    softmax: Literal["fixed_point", "float_table"] = "fixed_point"
    """How 8-bit SOFTMAX and LOG_SOFTMAX find their exponentials."""
    sigmoid: Literal["table", "fixed_point"] = "table"
    """How 8-bit LOGISTIC and TANH are evaluated."""
    lstm: Literal["fixed_point", "table"] = "fixed_point"
    """How an integer sequence LSTM evaluates its gates. The table form also takes int16 input."""
    svdf_int8_state: bool = False
    """Whether SVDF with an int8 state has an integer kernel."""


PRESETS = {
    preset.name: preset
    for preset in (
        Arithmetic("litert"),
        Arithmetic(
            "luci",
            hybrid_kernels=False,
            fully_connected="fixed_point",
            float32_scale_products=frozenset(
                {
                    "CONV_2D qi8",
                    "DEPTHWISE_CONV_2D qi8",
                    "TRANSPOSE_CONV qu8",
                    "FULLY_CONNECTED qi8",
                    "FULLY_CONNECTED qu8",
                }
            ),
            float32_scale_ratios=frozenset({"RELU", "RELU6", "RELU_0_TO_1", "LEAKY_RELU", "PRELU", "SVDF"}),
            int16_power_of_two=False,
            mean="division",
            int16_add_shift=12,
            symmetric_clamp=True,
            softmax="float_table",
        ),
        Arithmetic(
            "micro",
            fully_connected="fixed_point",
            int16_power_of_two=False,
            int16_rsqrt="fixed_point",
            int16_softmax_tables="float32",
            int16_squared_difference=True,
            sigmoid="fixed_point",
            lstm="table",
            svdf_int8_state=True,
        ),
        Arithmetic("real", integer_kernels=False, hybrid_kernels=False),
    )
}


def arithmetic_named(name: str) -> Arithmetic:
    if name not in PRESETS:
        raise InvalidInputError(f"there is no arithmetic {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]
