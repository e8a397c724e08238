"""The operators and types that are examined, and the part of an arithmetic that each one shows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from circle_conformance.identify import samples
from circle_conformance.identify.probes import Form, form_of
from circle_conformance.identify.samples import Draw
from circle_recipes.graph import Value
from circle_ref import Arithmetic


@dataclass(frozen=True)
class Subject:
    operator: str
    label: str
    sample: Callable[[Draw], Value]
    choices: tuple[str, ...] = ()
    """The keys of the arithmetic's choices that it depends on."""
    has_rule: bool = True
    """Whether it is the one that settles the requantization rule of its operator and type."""
    accumulator: int = 32
    note: str = ""
    sample_count: int = 4

    @property
    def site(self) -> tuple[str, str, int]:
        return self.operator, self.label, self.accumulator

    @property
    def form(self) -> Form | None:
        return form_of(self.operator, self.label) if self.has_rule else None

    @property
    def variant(self) -> str:
        return f"{self.label} {self.note}".strip()

    def part_of(self, arithmetic: Arithmetic) -> tuple[Any, ...]:
        """All that its results depend on."""
        keys = ("integer_kernels", "symmetric_clamp", "xnnpack_limits", *self.choices)
        return arithmetic.rules.get(self.site), *(getattr(arithmetic, key) for key in keys)

    def __str__(self) -> str:
        return f"{self.operator} ({self.variant})"


def _each(operators: str, labels: str, sample: Any, choices: str = "", **fields: Any) -> Iterator[Subject]:
    for operator, label in product(operators.split(), labels.split()):
        yield Subject(operator, label, sample, tuple(choices.split()), **fields)


_only_choice = partial(_each, has_rule=False)
_WEIGHTED = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED"
_ALL, _BYTES = "qi8 qu8 qi16", "qi8 qu8"

SUBJECTS = (
    *_each(_WEIGHTED, "qi8", samples.weighted, "symmetric_clamp"),
    *_only_choice("MAX_POOL_2D", "qi8", samples.pooling, "symmetric_clamp"),
    *_each(_WEIGHTED, "qu8", samples.weighted),
    *_each(_WEIGHTED, "qi16", samples.weighted, accumulator=64),
    *_each(_WEIGHTED, "qi16", samples.weighted, note="with an int32 bias"),
    *_each("BATCH_MATMUL", "qi8", samples.matrix_product),
    *_each("BATCH_MATMUL", "qi16", samples.matrix_product, accumulator=64),
    *_each("ADD SUB", _BYTES, samples.addition, "add", sample_count=12),
    *_each("ADD SUB", "qi16", samples.addition, "add int16_add_shift", sample_count=6),
    *_each("MUL", _ALL, samples.binary),
    *_each("MEAN SUM", _ALL, samples.reduction, "mean"),
    *_each("QUANTIZE", f"{_ALL} qi32", samples.unary),
    *_each("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1", _ALL, samples.unary),
    *_each("ABS", "qi8 qi16", samples.unary),
    *_each("LEAKY_RELU", _ALL, samples.leaky_relu, "leak"),
    *_only_choice("LEAKY_RELU", "qu8", samples.negative_leak, "leak", note="with a negative alpha"),
    *_each("PRELU", _ALL, samples.prelu),
    *_each("DIV", _ALL, samples.division),
    *_each("SQUARED_DIFFERENCE", "qi8", samples.binary),
    *_each("SQUARED_DIFFERENCE", "qi16", samples.binary, "int16_squared_difference"),
    *_each("RSQRT", "qi8", samples.inverse_root),
    *_each("RSQRT", "qi16", samples.inverse_root, "int16_rsqrt"),
    *_each("REDUCE_PROD", "qi8 qi16", samples.product),
    *_each("L2_NORMALIZATION", _BYTES, samples.normalization),
    *_each("SOFTMAX", "qi16", samples.softmax, "int16_softmax_tables"),
    *_each("EQUAL NOT_EQUAL", _ALL, samples.comparison),
    *_each("LESS LESS_EQUAL GREATER GREATER_EQUAL", _BYTES, samples.comparison),
    *_each("SVDF", "qi8", samples.svdf),
    *_each("LSTM", "qi8", samples.lstm),
    *_each("UNIDIRECTIONAL_SEQUENCE_LSTM", "qi8", samples.lstm, "lstm"),
    *_only_choice("AVERAGE_POOL_2D", _ALL, samples.pooling),
    *_only_choice("SOFTMAX", _BYTES, samples.softmax, "softmax"),
    *_only_choice("LOG_SOFTMAX", "qi8", samples.softmax, "softmax"),
    *_only_choice("LOGISTIC TANH", "qi8", samples.sigmoid, "sigmoid"),
    *_only_choice("RESIZE_BILINEAR", _BYTES, samples.resizing, "bilinear"),
    *_only_choice("RESIZE_NEAREST_NEIGHBOR", "qu8", samples.nearest_pixels, "nearest"),
    *_only_choice("QUANTIZE", "qi8", samples.quantization, "quantize", note="from f32"),
    *_only_choice("FULLY_CONNECTED", "qi8", samples.hybrid, "hybrid_kernels", note="weights with an f32 input"),
    *_only_choice("ADD", "qi16", samples.addition_in_powers_of_two, "int16_power_of_two", note="with pot_scale_int16"),
    *_only_choice("SVDF", "qi8", partial(samples.svdf, state="qi8"), "svdf_int8_state", note="with an int8 state"),
    *_only_choice("BATCH_MATMUL", "qi8", samples.product_of_inputs, "xnnpack_limits", note="of two inputs"),
)
"""In the order in which they are settled. Neighbours with the same first choice are settled together."""
