"""The rules about shapes, options and values."""

import numpy as np

from circle_conformance.levels.declaring import ONLY_CIRCLE, RARE, RULING, rule
from circle_conformance.profiles import predicates as has
from circle_conformance.profiles.value_predicates import Use
from circle_ref.model import types

_RECURRENT = "UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN SVDF"
_REDUCTIONS = "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL"
_RANKS = {"LOCAL_RESPONSE_NORMALIZATION": (4,), "BATCH_TO_SPACE_ND": (3, 4), "SPACE_TO_BATCH_ND": (3, 4)}


@rule(RULING, "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def tied_scores(use: Use) -> object:
    """Boxes have equal scores, and no outside source says which comes first."""
    return len(np.unique(use.inputs[1].values)) < use.inputs[1].values.size


@rule(RULING, "ADD SUB MUL DIV FLOOR_DIV FLOOR_MOD RANGE NEG ABS")
def integer_at_its_limit(use: Use) -> object:
    """A plain integer is the least of its type, where C++ leaves overflow undefined."""
    return any(x.spec.label in ("i32", "i64") and (x.values == x.spec.limits[0]).any() for x in use.inputs)


@rule(RARE)
def not_finite(use: Use) -> object:
    """A value or an option is NaN or infinite."""
    arrays = [each.values for each in (*use.inputs, *use.outputs) if types.is_float(each.values.dtype)]
    numbers = [value for value in use.options.values() if isinstance(value, float)]
    return not all(np.isfinite(each).all() for each in (*arrays, np.array(numbers)))


@rule(RARE)
def empty_tensor(use: Use) -> object:
    """A tensor of data has no elements. An empty list of sizes or axes is ordinary."""
    lists = [each for each in use.inputs[1:] if each.spec.label == "i32" and each.shape == (0,)]
    is_permutation = use.name == "TRANSPOSE" and use.x.shape
    return any(0 in x.shape and (x not in lists or is_permutation) for x in (*use.inputs, *use.outputs))


@rule(RARE)
def other_rank(use: Use) -> object:
    """A tensor has a rank above 6, or one that TensorFlow does not give to this operator."""
    most = 5 if use.name in ("PAD", "PADV2", "BATCH_MATMUL") else 6
    if any(len(each.shape) > most for each in (*use.inputs, *use.outputs)):
        return True
    ranks = (1,) if use.name == "EMBEDDING_LOOKUP" else _RANKS.get(use.name)
    return ranks and len(use.x.shape) not in ranks


@rule(RARE)
def other_activation(use: Use) -> object:
    """Converters do not fuse this activation into this operator."""
    activation = use.options.get("fused_activation_function", "NONE")
    if use.name in _RECURRENT.split() or use.name == "GRU":
        usual = {"SVDF": "RELU", "UNIDIRECTIONAL_SEQUENCE_LSTM": "TANH"}.get(use.name)
        return use.x.spec.is_quantized and activation != usual
    usual_ones = (
        ("NONE",) if use.name in ("CONCATENATION", "L2_NORMALIZATION") else ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")
    )
    return activation not in usual_ones


@rule(RARE, f"{_REDUCTIONS} RESHAPE STRIDED_SLICE PADV2 TOPK_V2 ARG_MAX ARG_MIN SHAPE")
def other_index_type(use: Use) -> object:
    """Axes, sizes or indices have a type that converters do not give them, or the option that names it is unset."""
    stated = use.options.get("output_type", use.options.get("out_type", "INT32"))
    if use.name == "TOPK_V2":
        return use.outputs[1].spec.label != "i32"
    if use.name == "PADV2":
        return use.inputs[-1].spec.label != use.label
    is_wide = use.name not in ("ARG_MAX", "ARG_MIN") and any(each.spec.label == "i64" for each in use.inputs[1:])
    return is_wide or stated not in ("INT32", "INT64")


@rule(RARE, "BATCH_TO_SPACE_ND ADD_N RESHAPE")
def missing_operand(use: Use) -> object:
    """An operand that converters always write is left out."""
    if use.name == "RESHAPE":
        return len(use.inputs) == 1 and use.options["new_shape"] is None
    return len(use.inputs) < (2 if use.name == "ADD_N" else 3)


@rule(RARE, "SOFTMAX")
def beta_not_positive(use: Use) -> object:
    """The beta of SOFTMAX is not positive."""
    return use.options["beta"] <= 0


@rule(RARE, "ADD SUB")
def power_of_two_form(use: Use) -> object:
    """It is the power-of-two form of int16 ADD and SUB, which only the earliest quantized LSTMs used."""
    scales = [each.spec.scales[0] for each in (*use.inputs, use.y) if each.spec.label == "qi16"]
    return use.options["pot_scale_int16"] and scales and all(np.frexp(scale)[0] == 0.5 for scale in scales)


@rule(RARE, "STRIDED_SLICE")
def slice_by_offset(use: Use) -> object:
    """STRIDED_SLICE has `offset` set, or an ellipsis, which the converter resolves."""
    return use.options["offset"] or use.options["ellipsis_mask"]


@rule(RARE, "ATAN2 PRELU")
def other_broadcast(use: Use) -> object:
    """It broadcasts an operand that the converter would stretch with an operator of its own."""
    return use.x.shape != use.y.shape or (use.name == "ATAN2" and use.inputs[1].shape != use.y.shape)


@rule(RARE, "TRANSPOSE_CONV")
def other_output_size(use: Use) -> object:
    """A convolution of the result would not have the size of the input, as TensorFlow demands."""
    strides, taps = (use.options["stride_h"], use.options["stride_w"]), use.inputs[1].shape[1:3]
    reach = np.subtract(use.y.shape[1:3], 1 if use.options["padding"] == "SAME" else taps)
    return tuple(reach // strides + 1) != use.inputs[2].shape[1:3]


@rule(RARE, "DENSIFY")
def other_sparsity(use: Use) -> object:
    """A sparse tensor stores nothing, or its blocks are sparse too."""
    sparsity = use.x.spec.tensor.sparsity
    inside_blocks = (sparsity.dim_metadata or ())[len(use.y.shape) :] if sparsity else ()
    return not use.y.dequantized.any() or any(level.format != "DENSE" for level in inside_blocks)


@rule(RARE, "FAKE_QUANT")
def narrow_range(use: Use) -> object:
    """FAKE_QUANT has `narrow_range`, which is meant for weights, where the converter folds it."""
    return use.options["narrow_range"]


@rule(RARE, "RFFT2D")
def other_length(use: Use) -> object:
    """A length of the transform is no power of two."""
    return any(length & (length - 1) for length in use.inputs[1].values.tolist())


@rule(RARE, "SEGMENT_SUM SCATTER_ND")
def odd_segments(use: Use) -> object:
    """The ids of SEGMENT_SUM skip a number, or the update of SCATTER_ND is a scalar."""
    second = use.inputs[1].values
    return len(np.unique(second)) <= second.max(initial=0) if use.name == "SEGMENT_SUM" else not second.ndim


@rule(RARE, _RECURRENT)
def other_recurrent_scheme(use: Use) -> object:
    """A recurrent layer is not in the form that the converter writes for a Keras layer."""
    states = [each for each in use.inputs if each.spec.tensor.is_variable]
    matrices = {each.spec.label for each in use.inputs if each.spec.is_constant and len(each.shape) == 2}
    if not states or has.has_per_channel_operand(use.choice) or (use.label == "f32" and len(matrices) > 1):
        return True
    if use.name.endswith("LSTM") and not states[0].spec.stores_like(use.y.spec):
        return True
    return use.x.spec.is_quantized and (use.choice.rule == "real" or has.is_lstm_variant(use.choice))


@rule(RARE, "CONV_2D DEPTHWISE_CONV_2D")
def convolution_without_bias(use: Use) -> object:
    """A convolution has no bias. That is valid, but converters write a bias of zeros."""
    return len(use.inputs) < 3


@rule(ONLY_CIRCLE, "GATHER")
def scalar_index_keeps_axis(use: Use) -> object:
    """Only ONE's tools declare that GATHER with a scalar index keeps its axis."""
    return not use.inputs[1].shape and len(use.y.shape) == len(use.x.shape)
