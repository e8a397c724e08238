"""Operators that pass between real numbers and quantized ones."""

import numpy as np

from circle_ref.dispatch import (
    EXACT,
    LUCI,
    Accuracy,
    Arithmetic,
    Array,
    KernelCall,
    Node,
    Operand,
    Real,
    Rule,
    TensorSpec,
    kernel,
)
from circle_ref.errors import require, require_defined
from circle_ref.model.types import FLOAT, FLOAT32, GGML, MX, QUANTIZED
from circle_ref.ops.common import approximations
from circle_ref.quantization.requantize import requantize, vectors_or_rest
from circle_ref.quantization.rounding import round_half_away

_REQUANTIZED = QUANTIZED | {"qi32"}


def _divides_in_float64(node: Node) -> bool:
    """Whether the arithmetic has `quantize = "float64_division"`, and the output is qi8, qu8 or qi16 with one scale."""
    return node.arithmetic.quantize == "float64_division" and _has_plain_output(node)


def _has_plain_output(node: Node) -> bool:
    return node.output.label in QUANTIZED and node.output.is_per_tensor


@kernel("QUANTIZE", types=FLOAT32, when=_divides_in_float64, rule="luci", source=LUCI)
def quantize_in_float64(x: Operand, *, output: TensorSpec) -> Array:
    """`x / scale` in float64 is rounded with ties away from zero. The zero point is added, and the result saturates."""
    require_defined(not np.isnan(x.values).any(), "NaN has no quantized value")
    return output.saturate(round_half_away(x.real / output.scale) + output.zero_point)


def _uses_reciprocal(node: Node) -> bool:
    """Whether the arithmetic has `quantize = "reciprocal"` or `quantize = "vector_reciprocal"`, and the output is qi8,
    qu8 or qi16 with one scale.
    """
    return node.arithmetic.quantize in ("reciprocal", "vector_reciprocal") and _has_plain_output(node)


@kernel("QUANTIZE", types=FLOAT32, when=_uses_reciprocal, rule="litert", source="XNNPACK and LiteRT's optimized kernel")
def quantize_by_reciprocal(x: Operand, *, output: TensorSpec, arithmetic: Arithmetic) -> Array:
    """`x * (1 / scale)` in float32 is rounded with ties to even. The zero point is added, and the result saturates.

    Under `litert-optimized`, the elements after the last whole group of 8 are divided in float64 instead, with ties
    away from zero.
    """
    require_defined(not np.isnan(x.values).any(), "NaN has no quantized value")
    steps = np.rint(x.values.ravel() * np.float32(1 / output.scale))
    if arithmetic.quantize == "vector_reciprocal":
        steps = vectors_or_rest(8, steps, round_half_away(x.real.ravel() / output.scale))
    return output.saturate(steps.reshape(x.shape) + output.zero_point)


@kernel("QUANTIZE", types=FLOAT, accuracy=EXACT.quantized(approximations.BYTE_MULTIPLIER))
def quantize(x: Real, *, output: TensorSpec) -> Real:
    """`round(x / scale) + zero_point`, clamped to the output's type, with one scale or one for each channel.

    The division is in float32, and ties go away from zero. Infinity saturates, and NaN has no defined result.
    An MXFP4 or MXINT8 output is rounded to the grid of its blocks instead.
    """
    require(output.is_quantized or output.label in MX, f"the output must be quantized, not {output.label}")
    return x


def _has_one_ratio(node: Node) -> bool:
    """Whether input and output have one scale each, and the output is qi8, qu8, qi16 or qi32."""
    return node.output.label in _REQUANTIZED and node["x"].is_per_tensor and node.output.is_per_tensor


@kernel("QUANTIZE", types=_REQUANTIZED, when=_has_one_ratio)
def quantize_again(x: Operand, *, output: TensorSpec, rule: Rule) -> Array:
    """From one scale and zero point to another, of any width: the centered value is requantized by their ratio."""
    requantized = requantize(x.centered.ravel(), rule.ratio(x.scale, output.scale), rule)
    return output.saturate(requantized.reshape(x.shape) + output.zero_point)


def _zero_point_error(call: KernelCall) -> Array:
    """Vector code computes `scale * x - scale * zero_point`, which rounds three times."""
    x = call.operands["x"]
    if not x.spec.is_quantized:
        return np.zeros(())
    scale, zero_point = x.spec.affine_map(x.shape)
    magnitude = scale * (np.abs(x.values.astype(np.float64)) + np.abs(zero_point))
    return np.where(zero_point == 0, 0, 3 * call.unit * magnitude)


@kernel(
    "DEQUANTIZE",
    types=QUANTIZED | GGML | MX | {"f16", "bf16", "qi2", "qi4", "qu4", "qu16", "qi32", "qi64"},
    accuracy=Accuracy("exact without a zero point, else 3 * u * scale * (|x| + |zero_point|)", _zero_point_error),
)
def dequantize(x: Operand, *, output: TensorSpec) -> Real:
    """`scale * (x - zero_point)` as float32, with one scale, one for each channel, or one for each block.

    Half-precision floats are widened, and the GGML and MX types give the numbers that they stand for.
    From a constant into a variable tensor, it gives the first state, and so runs only once after each reset.
    """
    require(output.label in FLOAT, f"the output must be a float, not {output.label}")
    return x.dequantized


def _grid_error(call: KernelCall) -> Array:
    """The step is fixed, but a runtime may fuse the product and the sum that turn it back into a number."""
    return np.asarray(2 * call.unit * (call.keywords["max"] - call.keywords["min"]))


@kernel("FAKE_QUANT", types=FLOAT32, accuracy=Accuracy("2 * u * (max - min)", _grid_error))
def fake_quant(x: Real, *, min: float, max: float, num_bits: int, narrow_range: bool) -> Real:
    """Round x to the nearest of `2**num_bits` evenly spaced levels, or of one fewer with `narrow_range`.

    The levels span `max - min`, and are moved as little as possible to make 0 one of them. Ties go up, and NaN stays.
    Every step is in float32.
    """
    require(2 <= num_bits <= 16, f"num_bits must be from 2 to 16, not {num_bits}")
    first, last = int(narrow_range), 2**num_bits - 1
    scale = (np.float32(max) - np.float32(min)) / np.float32(last - first)
    require(0 < scale < np.inf, f"min must be below max, and both finite, not {min} and {max}")
    zero_point = round_half_away(np.clip(first - np.float32(min) / scale, first, last))
    low, high = (first - zero_point) * scale, (last - zero_point) * scale
    steps = round_half_away((np.clip(x.astype(np.float32), low, high) - low) * (1 / scale))
    return steps * scale + low
