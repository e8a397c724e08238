"""An arithmetic: a choice for each of the few places where runtimes round quantized values differently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from circle_ref.errors import InvalidInputError
from circle_ref.quantization.rules import (
    DOUBLE_ROUNDING,
    DOUBLE_ROUNDING_UP,
    FLOAT64,
    RULES,
    SHORT_MULTIPLIER,
    Rule,
    require_choice,
)

Site = tuple[str, str, int]
"""An operator, the type of its input, and the bits of its accumulator."""

_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")
OPERATORS = (
    *_WEIGHTED,
    *("ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE", "MEAN", "SUM", "REDUCE_PROD", "QUANTIZE", "ABS", "RSQRT"),
    *("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "PRELU", "L2_NORMALIZATION", "SOFTMAX", "SVDF"),
    *("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"),
)
"""Those that requantize by a rule of the arithmetic."""
_WIDE = (*_WEIGHTED, "UNIDIRECTIONAL_SEQUENCE_LSTM")
TYPES = ("qi8", "qu8", "qi16", "qi32")


def _litert_rules() -> dict[Site, Rule]:
    rules = {(operator, type, 32): DOUBLE_ROUNDING for operator in OPERATORS for type in TYPES}
    rules |= {(operator, "qi16", 64): SHORT_MULTIPLIER for operator in _WIDE}
    rules["LSTM", "qu8", 32] = DOUBLE_ROUNDING_UP
    exceptions = {"FULLY_CONNECTED": FLOAT64, "REDUCE_PROD": SHORT_MULTIPLIER}
    return {site: exceptions.get(site[0], rule) for site, rule in rules.items()}


@dataclass(frozen=True)
class Arithmetic:
    """How quantized operators round. The defaults are the choices of LiteRT's reference kernels.

    Two arithmetics are equal if their choices are, whatever their names.
    """

    name: str = field(default="unnamed", compare=False)
    rules: Mapping[Site, Rule] = field(default_factory=_litert_rules, hash=False, repr=False)
    """The requantization rule of each operator and type. `with_rule` changes them."""
    integer_kernels: bool = True
    """Compute quantized operators on integers. If false: dequantize, compute, quantize."""
    hybrid_kernels: bool = True
    """Quantize a float input that meets integer weights. If false: dequantize the weights."""
    int16_power_of_two: bool = True
    """Whether int16 ADD and SUB honour `pot_scale_int16`."""
    add: Literal["common_scale", "direct", "vectors"] = "common_scale"
    """Whether 8-bit ADD and SUB bring their operands to a common scale first, or directly to the output's.

    "vectors" is the first way, as LiteRT's optimized ADD rounds its operands, for int16 too.
    """
    mean: Literal["multiplier", "ratio", "division", "stored_sum", "float32"] = "multiplier"
    """Whether MEAN folds its count into the multiplier or into the ratio, divides by it, or works on stored values.

    "stored_sum" and "float32" also hold for 8-bit SUM.
    """
    quantize: Literal["division", "float64_division", "reciprocal", "vector_reciprocal"] = "division"
    """How QUANTIZE brings floats to the output's scale."""
    bilinear: Literal["default", "ties_up", "2048ths", "weights_first"] = "default"
    """Whether 8-bit RESIZE_BILINEAR weighs its pixels as its type usually does, in 2048ths, or by one weight each."""
    nearest: Literal["float32", "fixed_point"] = "float32"
    """How uint8 RESIZE_NEAREST_NEIGHBOR finds its pixels."""
    leak: Literal["sign_last", "sign_first", "ratio_first"] = "sign_last"
    """Whether LEAKY_RELU applies the sign of alpha after it requantizes, or before.

    "ratio_first" applies it before too, and multiplies the ratio of the scales by alpha, not the input's scale.
    """
    int16_rsqrt: Literal["table", "fixed_point"] = "table"
    """How int16 RSQRT is evaluated."""
    int16_softmax_tables: Literal["float64", "float32"] = "float64"
    """The precision in which the tables of int16 SOFTMAX are built."""
    int16_squared_difference: bool = False
    """Whether int16 SQUARED_DIFFERENCE has an integer kernel."""
    int16_add_shift: Literal[12, 13, 14, 15] = 15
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
    xnnpack_limits: bool = False
    """Whether an operator that XNNPACK refuses follows `litert-optimized` instead."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise InvalidInputError(f"name must be text in quotes, not {self.name!r}")
        for key, choices in CHOICES.items():
            require_choice(key, getattr(self, key), choices)

    def __str__(self) -> str:
        return self.name

    def rule(self, operator: str, type: str, *, wide: bool = False) -> Rule:
        """`wide` says that the accumulator has 64 bits."""
        return self.rules[operator, type, 64 if wide else 32]

    def with_rule(
        self,
        /,
        *,
        operators: str | Sequence[str] = OPERATORS,
        types: str | Sequence[str] = TYPES,
        accumulator: int | None = None,
        **changes: Any,
    ) -> "Arithmetic":
        """A copy in which these operators and types requantize differently, as by a file's [[requantize]] table."""
        operators, types = _names("requantizing operator", operators, OPERATORS), _names("type", types, TYPES)
        if accumulator is not None:
            require_choice("accumulator", accumulator, (32, 64))
        chosen = [at for at in self.rules if at[0] in operators and at[1] in types and accumulator in (None, at[2])]
        if not chosen:
            raise InvalidInputError(f"only qi16 {', '.join(_WIDE)} have an accumulator of 64 bits")
        changed = {rule: _changed(rule, changes) for rule in dict.fromkeys(self.rules[site] for site in chosen)}
        return replace(self, rules={**self.rules, **{site: changed[self.rules[site]] for site in chosen}})


CHOICES: dict[str, tuple[Any, ...]] = {
    each.name: get_args(each.type) or (False, True) for each in fields(Arithmetic) if each.name not in ("name", "rules")
}
"""The values that each of the other fields may have."""


def _names(what: str, given: Any, known: tuple[str, ...]) -> list[str]:
    """From a list, or from one text with spaces or commas between."""
    texts = given if isinstance(given, list | tuple) else [given]
    names = [name for text in texts for name in str(text).replace(",", " ").split()]
    for name in names or [""]:
        require_choice(what, name, known)
    return names


def _changed(rule: Rule, changes: Mapping[str, Any]) -> Rule:
    """A new multiplier or rounding also drops the details that belonged to the old one."""
    keys = ("rule", *(each.name for each in fields(Rule)))
    for key in changes:
        require_choice("key", key, (*keys, "operators", "types", "accumulator"))
    if not changes:
        raise InvalidInputError(f"it changes nothing; give one of {', '.join(keys)}")
    given = dict(changes)
    if "rule" in given:
        require_choice("rule", given["rule"], tuple(RULES))
        rule = RULES[given.pop("rule")]
    if "multiplier" in given:
        given = {"multiplier_rounding": "ties_away", "saturate_multiplier": False, "fraction_bits": None} | given
    if "rounding" in given:
        modes = tuple(given["rounding"]) if isinstance(given["rounding"], list | tuple) else (given["rounding"],)
        details = {"first_shift": None, "second_shift": None, "shift_first": False, "vector_lanes": None}
        given = details | given | {"rounding": modes}
    return replace(rule, **given)
