"""The rules about types and quantization."""

import math

import numpy as np

from circle_conformance.levels.declaring import ONLY_CIRCLE, RARE, RULING, name_of, rule
from circle_conformance.levels.forms import BY_CONVERTER, BY_ONE, LAYERS
from circle_conformance.profiles import predicates as has
from circle_conformance.profiles.value_predicates import Use
from circle_conformance.profiles.vocabulary import ANY, form_of
from circle_ref.inner import Operand
from circle_ref.model import types

_PRODUCTS = f"{LAYERS} BATCH_MATMUL"
_CALIBRATED_BY_ONE = """
    AVERAGE_POOL_2D MAX_POOL_2D RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR MAXIMUM MINIMUM PAD PADV2 MIRROR_PAD
    REDUCE_MAX CONCATENATION"""
_PRESCRIBED_SCALES = {"SOFTMAX": 1, "LOGISTIC": 1, "TANH": 2, "L2_NORMALIZATION": 2, "LOG_SOFTMAX": 16}
"""The width of the range that TFLite prescribes for an 8-bit result."""


def _is_in(table: dict[str, set[str]], use: Use) -> bool:
    return not {ANY, form_of(use.choice)}.isdisjoint(table.get(name_of(use), ()))


def _has_types_of_one(use: Use) -> bool:
    return use.label in ("qu8", "qi16") and _is_in(BY_ONE, use)


def _activations(use: Use) -> list[Operand]:
    computed = [each for each in use.inputs if not each.spec.is_constant]
    return [each for each in (*computed, *use.outputs) if each.spec.label in types.QUANTIZED]


def _span(operand: Operand) -> float:
    """The width of the real range that a quantized tensor covers."""
    least, greatest = operand.spec.limits
    return float(operand.spec.scales.max(initial=0)) * (greatest - least + 1)


@rule(RULING)
def no_integer_kernel(use: Use) -> object:
    """No outside source has a kernel for this quantized form, so it means: dequantize, compute, quantize."""
    has_blocks = any(each.spec.is_encoded and not each.spec.is_quantized for each in (*use.inputs, *use.outputs))
    return use.choice.rule == "real" and not has_blocks and other_form(use)  # MX and GGML have their own definitions.


@rule(RULING)
def moves_between_scales(use: Use) -> object:
    """An operator that only moves or selects values has to requantize them, which other runtimes do not do."""
    is_calibrated = use.name in _CALIBRATED_BY_ONE.split() and _has_types_of_one(use)
    return not is_calibrated and _rescales_moved_values(use)


def _rescales_moved_values(use: Use) -> bool:
    if use.name in (*_CALIBRATED_BY_ONE.split(), "REDUCE_MIN", "GATHER"):
        return has.scales_differ(use.choice) or (use.label in types.QUANTIZED and use.y.spec.label != use.label)
    moved = use.choice.moved
    is_lookup = use.name == "EMBEDDING_LOOKUP" and use.y.spec.label == "f32"
    return any(spec.is_quantized for spec in moved) and not (use.choice.moves_stored_values or is_lookup)


@rule(RARE)
def other_form(use: Use) -> object:
    """Converters and quantizers seldom or never write this operator with these types."""
    return not (_is_in(BY_CONVERTER, use) or _is_in(BY_ONE, use))


@rule(RARE)
def other_tensor_type(use: Use) -> object:
    """A tensor has a type that models seldom hold, or plain integers or floats stand beside quantized values."""
    labels = {each.spec.label for each in (*use.inputs, *use.outputs)}
    if labels & {"str", "bf16", "f64", "c128", "i8", "i16", "u16", "u32", "u64"}:
        return True
    if use.name in ("QUANTIZE", "DEQUANTIZE", "SHAPE", "RANK", "CUSTOM"):
        return False
    flowing = [each for each in use.inputs if not (each.spec.is_constant or each.spec.tensor.is_variable)]
    quantized = {each.spec.label for each in (*flowing, *use.outputs) if each.spec.is_quantized}
    is_mixed = "f32" in labels or (use.name == "BATCH_MATMUL" and "i32" in labels)
    return len(quantized) > 1 or (quantized and (is_mixed or use.name in ("CAST", "IF", "WHILE")))


@rule(RARE)
def odd_activation(use: Use) -> object:
    """A computed tensor has several scales, a zero point outside its type, or is int16 with a zero point."""
    specs = [each.spec for each in _activations(use)]
    return any(
        not spec.is_per_tensor
        or not spec.limits[0] <= spec.zero_point <= spec.limits[1]
        or (spec.label == "qi16" and spec.zero_point)
        for spec in specs
    )


@rule(RARE)
def extreme_scale(use: Use) -> object:
    """A quantized range is narrower than 2^-12 or wider than 2^16, or the result's is 2^14 times finer than another."""
    spans = [_span(each) for each in _activations(use)]
    if not all(2**-12 <= span <= 2**16 for span in spans):
        return True
    return len(spans) > 1 and use.y.spec.label in types.QUANTIZED and max(spans) >= 2**14 * _span(use.y)


@rule(RARE)
def several_scales_outside_weights(use: Use) -> object:
    """A constant has several scales, although it is not the weights of a layer or a table."""
    takes_them = f"{_PRODUCTS} DEQUANTIZE DENSIFY EMBEDDING_LOOKUP INSTANCE_NORM RMS_NORM".split()
    is_prelu_of_one = use.name == "PRELU" and alpha_of_one(use)
    if use.name == "DEQUANTIZE" and (use.label == "qi16" or has.is_blockwise(use.choice)):
        return not use.x.spec.is_per_tensor
    return use.name not in takes_them and not is_prelu_of_one and has.has_per_channel_operand(use.choice)


@rule(RARE, f"{_PRODUCTS} EMBEDDING_LOOKUP")
def odd_weights(use: Use) -> object:
    """Signed weights are not symmetric, or the weights' scales do not lie along the output channels."""
    weights = use.inputs[1].spec
    if use.name == "BATCH_MATMUL" and not weights.is_constant:
        return use.label != weights.label and use.x.spec.is_constant
    if not weights.is_quantized or weights.is_blockwise:
        return weights.is_blockwise and weights.tensor.quantization.details.zero_points >= 0  # type: ignore[union-attr]
    rank = len(use.inputs[1].shape)
    axes = {"DEPTHWISE_CONV_2D": 3, "BATCH_MATMUL": rank - 1 - bool(use.options.get("adjoint_rhs"))}
    is_across = weights.scales.size > 1 and weights.channel_axis(rank) != axes.get(use.name, 0)
    # TICO leaves a zero point on the int16 weights of a dense layer.
    may_be_asymmetric = weights.label[1] == "u" or (use.name, weights.label) == ("FULLY_CONNECTED", "qi16")
    is_hybrid = use.label == "f32" and weights.label == "qi8"
    is_asymmetric = weights.zero_points.any() or (is_hybrid and (use.inputs[1].values == -128).any())
    return is_across or (is_asymmetric and (is_hybrid or not may_be_asymmetric))


@rule(RARE, LAYERS)
def odd_bias(use: Use) -> object:
    """The bias is not of the accumulator's type and scale, or it needs more than 47 bits."""
    x, weights, *others = use.inputs
    if use.name == "TRANSPOSE_CONV":
        x = others.pop(0)
    if not (others and x.spec.is_per_tensor and weights.spec.is_quantized) or weights.spec.is_blockwise:
        return False
    bias = others[0]
    if bias.spec.label not in (("qi32", "qi64") if x.spec.label == "qi16" else ("qi32",)):
        return True
    if use.name == "DEPTHWISE_CONV_2D" and (x.spec.label, bias.spec.label) == ("qi16", "qi32"):
        return True
    is_scaled = math.isclose(bias.spec.scales.max(), x.scale * weights.spec.scales.max(), rel_tol=0.02)
    return not is_scaled or np.abs(bias.values.astype(float)).max(initial=0) > 2**46


@rule(RARE, " ".join(_PRESCRIBED_SCALES))
def other_output_range(use: Use) -> object:
    """The result does not have the scale and zero point that TFLite prescribes for this operator."""
    return _departs_from_prescription(use) and not _has_types_of_one(use)


def _departs_from_prescription(use: Use) -> bool:
    if not use.y.spec.is_per_tensor:
        return False
    least, greatest = use.y.spec.limits
    if use.y.spec.label == "qi16":
        return use.y.scale != 2**-15
    span = _PRESCRIBED_SCALES[use.name]
    return (use.y.scale, use.y.zero_point) != (span / 256, {1: least, 2: least + 128, 16: greatest}[span])


@rule(ONLY_CIRCLE)
def form_of_one(use: Use) -> object:
    """Only ONE's tools and TICO write this operator with these types."""
    return not _is_in(BY_CONVERTER, use)


@rule(ONLY_CIRCLE, " ".join(_PRESCRIBED_SCALES))
def output_range_of_one(use: Use) -> object:
    """Only ONE's tools and TICO give this result another scale than TFLite prescribes."""
    return _departs_from_prescription(use)


@rule(ONLY_CIRCLE, _CALIBRATED_BY_ONE)
def calibrated_apart(use: Use) -> object:
    """Only ONE's tools and TICO give the result of this operator a scale of its own."""
    return (
        _has_types_of_one(use) and has.scales_differ(use.choice) and (use.name, use.label) != ("CONCATENATION", "qu8")
    )


@rule(ONLY_CIRCLE, _PRODUCTS)
def unsigned_channels(use: Use) -> object:
    """Only ONE's tools and TICO write uint8 weights with a scale for each channel."""
    return use.inputs[1].spec.label == "qu8" and has.has_several_scales(use.inputs[1].spec)


@rule(ONLY_CIRCLE, "PRELU")
def alpha_of_one(use: Use) -> object:
    """Only ONE's tools and TICO write an int16 alpha, or one with a scale for each channel."""
    alpha = use.inputs[1].spec
    return alpha.label == use.label in ("qi16", "qu8") and (alpha.label == "qi16" or has.has_several_scales(alpha))
