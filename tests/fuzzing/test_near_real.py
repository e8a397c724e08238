"""The default arithmetic stays near `real`. Each distance is in steps of the output, or absolute for floats."""

from dataclasses import replace

import numpy as np
import pytest

from circle_conformance.cases.reference import run_case
from circle_conformance.fuzzing.catalog import CHAIN, generators
from circle_conformance.fuzzing.faults import uses_in
from circle_conformance.judging.compare import errors, first_mismatch
from circle_recipes.families.patterns.kit.declaring import PATTERN
from circle_recipes.graph import Call


def one_step(*_):
    """An exact integer is rescaled once, with an error below one step."""
    return 1


def common_scale(*_):
    """Each operand is also rounded to a common scale, which is finer than the output's."""
    return 3


def squared(use, _):
    """An error of one unit of the common scale, in a difference of d units, moves the square by 2 * d + 1."""
    ratio = min((2 * max(each.scale for each in use.inputs) / 2**7) ** 2 / use.y.scale, 1)
    return 1 + 2 * (2 * np.sqrt(256 * ratio) + ratio)


def gated(use, _):
    """The gate has 15 bits and is rounded four times. The product is cut and then rounded."""
    return 2 + np.abs(use.x.real) / use.y.scale * 2**-13


def table(use, reference):
    """An int16 entry comes from the function's values in the two cells beside it, each of 128 input steps."""
    if use.label != "qi16":
        return 1
    is_positive = use.name in ("LOG", "RSQRT")
    around = []
    for move in range(-256, 257, 64):
        moved = np.clip(use.x.values.astype(np.int64) + move, 1 if is_positive else -32768, 32767)
        case = replace(reference.case, calls=(Call((np.asarray(moved, np.int16),)),))
        around.append(run_case(case, "real")[0][0].astype(np.int64))
    # The first cell begins at the pole.
    return np.where(is_positive & (use.x.values < 128), np.inf, 2 + np.ptp(around, axis=0))


def sigmoid(use, _):
    """Chords 1/24 wide miss by up to 1.4 steps. The input's scale is kept to 14 bits, and the result is rounded."""
    return 4 if use.label == "qi16" else 1


def softmax(use, _):
    """In 16 bits, each exponential is off by up to 2 steps: their table ends at exp(-10), which is 1.5 steps."""
    return 4 + 2 * use.x.shape[-1] if use.y.spec.label == "qi16" else 1


def log_softmax(use, _):
    """The cut-off below which a result is taken as the least is rounded to a step of the input."""
    return 2 + use.x.scale / use.y.scale


def bilinear(use, _):
    """A ratio in 1024ths moves the nth position by up to (n + 1) / 2048 of a pixel, along each axis."""
    return 1 + np.ptp(use.x.values.astype(np.int64)) * sum(use.y.shape[1:3]) / 2048


def comparison(use, _):
    """Operands are rounded twice to multiples of 1/256, so only closer ones than 2/256 can compare otherwise."""
    return np.where(np.abs(use.x.real - use.inputs[1].real) <= 2 / 256, np.inf, 0)


def weighted(use, _):
    """A short multiplier for int16 errs by 2**-15 of the result. A hybrid input is off by a step of max|x| / 127."""
    if use.y.spec.is_quantized:
        return 2 if use.y.spec.label == "qi16" else 1
    x, weights = use.inputs[2:0:-1] if use.name == "TRANSPOSE_CONV" else use.inputs[:2]
    terms = weights.values.size // use.y.shape[-1]
    return terms * np.abs(weights.real).max() * np.abs(x.real).max() / 127


DISTANCES = {
    "ABS MUL DIV SUM MEAN AVERAGE_POOL_2D QUANTIZE CONCATENATION L2_NORMALIZATION SQRT ELU": one_step,
    "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU PRELU": one_step,
    "ADD SUB": common_scale,
    "SQUARED_DIFFERENCE": squared,
    "HARD_SWISH": gated,
    "EXP LOG RSQRT GELU": table,
    "LOGISTIC TANH": sigmoid,
    "SOFTMAX": softmax,
    "LOG_SOFTMAX": log_softmax,
    "RESIZE_BILINEAR": bilinear,
    "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL": comparison,
    "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED BATCH_MATMUL": weighted,
}
DISTANCE_OF = {name: distance for names, distance in DISTANCES.items() for name in names.split()}

# These round or saturate a value and then compute on with it, so no distance holds for all of their models.
FEEDING_BACK = {name for name in generators() if name.endswith(("RNN", "LSTM"))} | {"SVDF", "REDUCE_PROD"}
FEEDING_BACK |= {CHAIN, PATTERN}


@pytest.mark.parametrize("name", DISTANCE_OF)
def test_quantized_operators_stay_within_their_distance(references, name):
    quantized = 0
    for reference in references(name, 24):
        (use,), ((real,),) = uses_in(reference), run_case(reference.case, "real")
        is_quantized = any(each.spec.is_quantized for each in (*use.inputs, use.y))
        allowed = DISTANCE_OF[name](use, reference) if is_quantized else 0
        assert (errors(use.y.values, real) <= allowed).all()
        quantized += is_quantized
    assert quantized


def test_other_operators_equal_real(references):
    for name in generators().keys() - DISTANCE_OF.keys() - FEEDING_BACK:
        for reference in references(name, 4):
            if {each.name for each in uses_in(reference)}.isdisjoint(DISTANCE_OF):
                assert first_mismatch(run_case(reference.case, "real"), reference.outputs) is None, name
