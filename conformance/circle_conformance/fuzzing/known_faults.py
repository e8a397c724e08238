"""The faults of LiteRT's kernels that random models set off. Its known failures describe each, under the same case."""

import math

import numpy as np

from circle_conformance.fuzzing.faults import Fault, Use
from circle_conformance.known_failures import KnownFailures
from circle_ref.model import types
from circle_ref.model.types import Array

_COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"
_LSTMS = "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM"


def _gives_nan(use: Use) -> Array | bool:
    return use.y.spec.label in types.FLOAT and np.isnan(use.y.real)


def _points_at_nan(use: Use) -> Array | bool:
    return use.label in types.FLOAT and np.isnan(use.x.real).any(axis=use.inputs[1].values.item())


def _rescales_to_compare(use: Use) -> bool:
    return use.label in ("qi8", "qu8") or (use.label == "qi16" and use.name in ("EQUAL", "NOT_EQUAL"))


def _stored_order_differs(use: Use) -> Array | bool:
    x, y = use.inputs
    return use.label == "qi16" and np.sign(x.centered - y.centered) != np.sign(x.real - y.real)


def _sum_multiplier(use: Use) -> float:
    """From the common scale of two quantized operands to the output's."""
    if not use.x.spec.is_quantized:
        return 0
    common = 2 * max(each.scale for each in use.inputs)
    if use.name == "SQUARED_DIFFERENCE":
        return (common / 2**7) ** 2 / use.y.scale
    return common / 2 ** (15 if use.label == "qi16" else 20) / use.y.scale


def _broadcasts_by_shifting(use: Use) -> bool:
    if use.label != "qi16" or not use.options["pot_scale_int16"] or use.x.shape == use.inputs[1].shape:
        return False
    exponents = np.log2([each.scale for each in (*use.inputs, use.y)])
    return bool((np.abs(exponents - np.round(exponents)) < 1e-3).all())


def _division_shift(use: Use) -> Array:
    """How far quantized DIV shifts each quotient to the right."""
    if not use.x.spec.is_quantized:
        return np.zeros(())
    x, y = use.inputs
    dividend = x.centered * np.sign(y.centered)
    headroom = 31 - np.frexp(np.where(dividend < 0, ~dividend, dividend))[1]
    return headroom + np.frexp(y.centered)[1] - 1 - math.frexp(x.scale / (y.scale * use.y.scale))[1]


def _least_by_minus_one(use: Use) -> bool:
    if use.label not in ("i32", "i64"):
        return False
    return bool(((use.x.values == use.x.spec.limits[0]) & (use.inputs[1].values == -1)).any())


def _beyond_32_bits(real: Array, use: Use) -> Array | bool:
    """Where a result is too many steps from zero for the word in which it is scaled, which needs a spare bit."""
    return use.y.spec.is_quantized and np.abs(real) / use.y.scale >= 2**30


def _sum_beyond_64_bits(use: Use) -> Array | bool:
    if use.label != "i64":
        return False
    axes = tuple({axis % use.x.values.ndim for axis in use.inputs[1].values.ravel().tolist()})
    sums = np.sum(use.x.values.astype(object), axes, keepdims=use.options["keep_dims"])
    return np.asarray((sums < -(2**63)) | (sums >= 2**63))


def _product_beyond_32_bits(use: Use) -> Array | bool:
    if not (use.x.spec.is_quantized and use.x.values.size):
        return False
    axes = sorted({axis % use.x.values.ndim for axis in use.inputs[1].values.ravel().tolist()})
    factors = np.moveaxis(use.x.centered, axes, range(len(axes))).reshape(-1, *use.y.shape)
    ratio = use.x.scale / use.y.scale ** (1 / len(factors))
    # The last rescaling has no factor of its own. Roundings on the way can add a few parts in a hundred.
    running = np.abs(np.cumprod(factors * ratio, axis=0))
    return np.maximum(running.max(axis=0) / ratio, running[-1]) >= 0.9 * 2**31


def _cell_ends(use: Use) -> list[Array]:
    """The real inputs at the two ends of each element's cell in an int16 table."""
    start = use.x.centered // 128 * 128
    return [start * use.x.scale, (start + 128) * use.x.scale]


def _exponential_overflows(use: Use) -> Array | bool:
    """An entry is corrected by the next one, so one more cell counts."""
    return use.label == "qi16" and np.exp(_cell_ends(use)[1] + 128 * use.x.scale) / use.y.scale >= 2**127


def _logarithm_is_steep(use: Use) -> Array | bool:
    if use.label != "qi16":
        return False
    low, high = (np.clip(np.log(np.maximum(end, 0)) / use.y.scale, *use.y.spec.limits) for end in _cell_ends(use))
    return high - low > 32767


def _ellipsis_takes_no_axis(use: Use) -> bool:
    taking = len(use.inputs[1].values) - 1 - use.options["new_axis_mask"].bit_count()
    return use.options["ellipsis_mask"] != 0 and taking == len(use.x.shape)


def _steps_back_past_the_start(use: Use) -> bool:
    return use.options["offset"] and bool((use.inputs[1].values + use.inputs[2].values < 0).any())


def _reads_distances_too_early(use: Use) -> bool:
    has_distances, has_strides = (each.spec.tensor.buffer != 0 for each in use.inputs[2:])
    return use.options["offset"] and has_strides and not has_distances


def _reverses_nothing(use: Use) -> bool:
    last_axis = max(use.inputs[1].values % len(use.x.shape))
    return 0 in use.x.shape[last_axis + 1 :]


def _lacks_last_neighbour(use: Use) -> Array:
    channels = use.x.shape[-1]
    return np.broadcast_to(np.arange(channels) + use.options["radius"] < channels, use.y.shape)


def _is_hybrid(use: Use) -> bool:
    return use.label == "f32" and use.inputs[1].spec.is_quantized


def _misplaces_weight_sums(use: Use) -> bool:
    batches = use.inputs[1].shape[:-2]
    is_misplaced = sum(size > 1 for size in batches) > 1 or (len(batches) == 3 and batches[0] > 1)
    return _is_hybrid(use) and use.options["asymmetric_quantize_inputs"] and is_misplaced


def _has_least_weight(use: Use) -> Array | bool:
    weights = use.inputs[1].values
    return _is_hybrid(use) and np.broadcast_to((weights.reshape(len(weights), -1) == -128).any(axis=1), use.y.shape)


def _lacks_a_scale(use: Use) -> Array | bool:
    channels = np.arange(use.y.shape[-1])
    return _is_hybrid(use) and np.broadcast_to(channels >= use.inputs[1].spec.scales.size, use.y.shape)


def _loses_zero_points(use: Use) -> bool:
    is_symmetric = _is_hybrid(use) and not use.options["asymmetric_quantize_inputs"]
    return is_symmetric and use.options["merge_outputs"] and use.options["time_major"] and use.x.shape[1] > 1


def _peephole_is_cut_short(use: Use) -> bool:
    """The cell state is the only int16 matrix, and the peepholes are the int16 vectors that come before a bias."""
    if use.label != "qi8":
        return False
    labels = [each.spec.label for each in use.inputs]
    return labels[labels.index("qi32") - 1] == "qi16" and use.inputs[1].shape[0] != use.y.shape[-1]


def _clips_off_centre(use: Use) -> bool:
    matrices = sum(each.spec.label == "qi8" and each.spec.tensor.buffer != 0 for each in use.inputs)
    has_projection = matrices % 2 == 1
    return use.label == "qi8" and has_projection and use.options["proj_clip"] > 0 and use.y.zero_point != 0


FAULTS = [
    # NaN
    Fault("MAXIMUM/nan", "wrong", "MAXIMUM MINIMUM REDUCE_MAX REDUCE_MIN FAKE_QUANT", _gives_nan),
    Fault("ARG_MAX/nan", "wrong", "ARG_MAX ARG_MIN", _points_at_nan),
    Fault("MAX_POOL_2D/not_finite/value=nan", "wrong", "MAX_POOL_2D", _gives_nan),
    Fault("STABLEHLO_MAXIMUM/special_values", "wrong", "STABLEHLO_MAXIMUM STABLEHLO_MINIMUM", _gives_nan),
    Fault("UNSORTED_SEGMENT_MAX/nan_propagates", "wrong", "UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", _gives_nan),
    Fault("UNIQUE/special/values=nan", "wrong", "UNIQUE", lambda use: np.any(_gives_nan(use))),
    # Arithmetic and comparisons
    Fault("ADD/power_of_two_broadcast", "crashed", "ADD", _broadcasts_by_shifting),
    Fault(
        "ADD/output_as_fine_as_common_scale/output_scale=below",
        "crashed",
        "ADD SQUARED_DIFFERENCE",
        lambda use: _sum_multiplier(use) >= 1,
    ),
    Fault(
        "SUB/output_as_fine_as_common_scale/output_scale=below", "wrong", "SUB", lambda use: _sum_multiplier(use) >= 1
    ),
    Fault(
        "MUL/huge_multiplier",
        "wrong",
        "MUL",
        lambda use: use.x.spec.is_quantized and _beyond_32_bits(use.x.real * use.inputs[1].real, use),
    ),
    Fault(
        "QUANTIZE/beyond_int32/dtype=qi8",
        "wrong",
        "QUANTIZE",
        lambda use: use.label == "f32" and np.abs(use.x.real) / use.y.spec.affine_map(use.y.shape)[0] >= 2**31 - 256,
    ),
    Fault("DIV/small_quotients", "wrong", "DIV", lambda use: _division_shift(use) > 31),
    Fault("DIV/huge_quotients", "wrong", "DIV", lambda use: _division_shift(use) < 0),
    Fault("FLOOR_MOD/least_by_minus_one", "crashed", "FLOOR_MOD", _least_by_minus_one),
    Fault("NOT_EQUAL/each_type/dtype=i16", "wrong", "NOT_EQUAL", lambda use: use.label == "i16"),
    Fault(
        "LESS/scale_from_one_up/scales=1x0.9999",
        "crashed",
        _COMPARISONS,
        lambda use: _rescales_to_compare(use) and any(1 <= each.scale < 2 for each in use.inputs),
    ),
    Fault(
        "LESS/scale_from_one_up/scales=3x2",
        "wrong",
        _COMPARISONS,
        lambda use: _rescales_to_compare(use) and any(each.scale >= 1 for each in use.inputs),
    ),
    Fault("REDUCE_PROD/running_product_beyond_32_bits", "wrong", "REDUCE_PROD", _product_beyond_32_bits),
    Fault("MEAN/beyond_the_type/dtype=i64", "wrong", "MEAN", _sum_beyond_64_bits),
    Fault("SUM/quantized_identity", "wrong", "SUM", lambda use: use.x.spec.is_quantized and use.x.values.size == 0),
    Fault(
        "REDUCE_PROD/quantized_identity",
        "wrong",
        "REDUCE_PROD",
        lambda use: use.x.spec.is_quantized and use.x.values.size == 0,
    ),
    Fault(
        "STABLEHLO_SHIFT_LEFT/extreme_counts/counts=outside",
        "wrong",
        "STABLEHLO_SHIFT_LEFT",
        lambda use: (use.inputs[1].values < 0) | (use.inputs[1].values > 31),
    ),
    Fault("LOCAL_RESPONSE_NORMALIZATION/alexnet", "wrong", "LOCAL_RESPONSE_NORMALIZATION", _lacks_last_neighbour),
    Fault("RFFT2D/cut_or_padded/length=4x1", "wrong", "RFFT2D", lambda use: use.inputs[1].values[1] == 1),
    Fault("LESS/differing_scales/dtype=qi16", "wrong", "LESS LESS_EQUAL GREATER GREATER_EQUAL", _stored_order_differs),
    Fault("ATAN2/stretches_its_first_operand", "wrong", "ATAN2", lambda use: use.x.shape != use.inputs[1].shape),
    # Tables
    Fault("EXP/table_overflow/dtype=qi16", "wrong", "EXP", _exponential_overflows),
    Fault("LOG/steep_table", "wrong", "LOG", _logarithm_is_steep),
    Fault(
        "GELU/gelu_sweep/dtype=qi16,approximate=False,span=narrow",
        "wrong",
        "GELU",
        lambda use: use.label == "qi16",
        error=1,
    ),
    # Moving data
    Fault(
        "MATRIX_DIAG/each_type/dtype=qu8",
        "wrong",
        "MATRIX_DIAG",
        lambda use: use.x.spec.is_quantized and np.broadcast_to(~np.eye(use.x.shape[-1], dtype=bool), use.y.shape),
    ),
    Fault("MATRIX_DIAG/each_type/dtype=f64", "wrong", "MATRIX_DIAG MATRIX_SET_DIAG", lambda use: use.label == "f64"),
    Fault("REVERSE_V2/empty_inner_axis", "crashed", "REVERSE_V2", _reverses_nothing),
    Fault("STRIDED_SLICE/offset/begin=4,distance=-5,stride=-1", "wrong", "STRIDED_SLICE", _steps_back_past_the_start),
    Fault("STRIDED_SLICE/ellipsis_for_no_axis", "wrong", "STRIDED_SLICE", _ellipsis_takes_no_axis),
    Fault("STABLEHLO_PAD/padded/low=-3x0,high=0x0", "wrong", "STABLEHLO_PAD", lambda use: 0 in use.y.shape),
    Fault("STRIDED_SLICE/offset_given_at_run_time", "crashed", "STRIDED_SLICE", _reads_distances_too_early),
    # Weights and state
    Fault("BATCH_MATMUL/hybrid_weights_with_two_batch_axes", "wrong", "BATCH_MATMUL", _misplaces_weight_sums),
    Fault("FULLY_CONNECTED/hybrid_least_weight", "wrong", "FULLY_CONNECTED CONV_2D", _has_least_weight),
    Fault("DEPTHWISE_CONV_2D/hybrid_with_one_scale", "wrong", "DEPTHWISE_CONV_2D", _lacks_a_scale),
    Fault(
        "BATCH_MATMUL/hybrid_two_batch_axes",
        "wrong",
        "BATCH_MATMUL",
        lambda use: _is_hybrid(use) and sum(size > 1 for size in use.x.shape[:-2]) > 1,
    ),
    Fault(
        "LSTM/activations/activation=NONE",
        "wrong",
        f"{_LSTMS} BIDIRECTIONAL_SEQUENCE_LSTM",
        lambda use: use.options["fused_activation_function"] == "NONE",
    ),
    Fault("LSTM/int8_peephole_and_projection/cells=6", "wrong", _LSTMS, _peephole_is_cut_short),
    Fault("UNIDIRECTIONAL_SEQUENCE_LSTM/int8_proj_clip/clip=0.207,zero_point=20", "wrong", _LSTMS, _clips_off_centre),
    Fault(
        "BIDIRECTIONAL_SEQUENCE_LSTM/merged/form=float,time_major=False",
        "wrong",
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        lambda use: use.options["merge_outputs"] and not use.options["time_major"] and use.x.shape[0] > 1,
    ),
    Fault(
        "BIDIRECTIONAL_SEQUENCE_RNN/merged/form=hybrid,time_major=True",
        "crashed",
        "BIDIRECTIONAL_SEQUENCE_RNN",
        _loses_zero_points,
    ),
    Fault(
        "BIDIRECTIONAL_SEQUENCE_RNN/time_major/form=hybrid",
        "wrong",
        "BIDIRECTIONAL_SEQUENCE_RNN",
        lambda use: _is_hybrid(use) and use.options["time_major"] and use.x.shape[0] > 1,
    ),
]


def faults_of(runtime: str | None) -> list[Fault]:
    """Those whose fixed case a built-in runtime is listed as failing in the same way."""
    listed = KnownFailures.shipped(runtime or "")
    return [fault for fault in FAULTS if (entry := listed.entry_for(fault.case)) and entry.kind == fault.kind]
