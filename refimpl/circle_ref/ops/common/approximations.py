"""How far integer kernels may be from the real-valued result before they round it, in LSB of the output.

An operator that declares none of these computes an exact value and requantizes it.
"""

import numpy as np

from circle_ref.dispatch import Approximation, Array, KernelCall

_CELL = 128
"""The input steps between two entries of an int16 table."""


def _is_int16(call: KernelCall) -> bool:
    return call.specs["x"].type == "INT16"


def _scale(call: KernelCall, name: str = "x") -> float:
    return float(call.specs[name].scales.max(initial=0))


def _in_lsb(call: KernelCall, error: Array | float) -> Array:
    return np.asarray(error / call.output.affine_map(call.result.shape)[0])


def _addition(call: KernelCall) -> Array:
    operands = np.abs(call.operands["x"]) + np.abs(call.operands["y"])
    return _in_lsb(call, 2**-15 * operands + 3 * 2**-12 * max(_scale(call), _scale(call, "y")))


ADDITION = Approximation(
    "2**-15 * (|x| + |y|) + 3 * 2**-12 * s, where s is the operands' greater scale: each operand has a multiplier of"
    " its own, and is rounded to a common scale",
    _addition,
)


def _squared_difference(call: KernelCall) -> Array:
    error = 3 * max(_scale(call), _scale(call, "y")) / (1 if _is_int16(call) else 128)
    return _in_lsb(call, 2 * np.sqrt(call.result) * error + error**2)


SQUARED_DIFFERENCE = Approximation(
    "2 * |x - y| * e + e**2, where e is 3 times the operands' greater scale, divided by 128 for 8 bits",
    _squared_difference,
)


def _zero_point_apart(call: KernelCall) -> Array:
    x = call.specs["x"]
    if call.operands["x"].ndim != 4 or not x.is_per_tensor:
        return np.zeros(())
    offset = _in_lsb(call, x.zero_point * _scale(call))
    return np.abs(offset - np.rint(offset))


ZERO_POINT_APART = Approximation(
    "for rank 4, the rounding error of x's zero point in the output's scale, which may be requantized by itself",
    _zero_point_apart,
)


def _byte_multiplier(call: KernelCall) -> Array:
    is_byte = call.specs["x"].label in ("qi8", "qu8") and call.output.dtype.itemsize == 1
    return np.abs(call.operands["x"]) / _scale(call) / 512 if is_byte else np.zeros(())


BYTE_MULTIPLIER = Approximation(
    "between 8-bit types, 1/512 LSB for each step of x from its zero point: the multiplier may have 8 fraction bits",
    _byte_multiplier,
)


def _table(call: KernelCall) -> Array:
    if not _is_int16(call):
        return np.zeros(())
    x, step = call.operands["x"], _scale(call)
    start = np.floor(np.rint(x / step) / _CELL) * _CELL * step
    # The ends and middles of the element's cell and of the next, whose sag moves the entry that the two share.
    points = _in_lsb(call, np.stack([call.rerun(x=start + half * _CELL / 2 * step) for half in range(5)]))
    sags = [np.abs(y[:3:2] + y[2::2] - 2 * y[1::2]).max(axis=0) for y in (points, points.clip(*call.output.limits))]
    # Entries are saturated. Where a chord cuts that corner, its error counts from the limit, however far y is beyond.
    result = _in_lsb(call, call.result)
    beyond = np.where(sags[1] > 0, np.abs(result - result.clip(*call.output.limits)), 0)
    return 0.75 + np.maximum(*sags) + beyond + _in_lsb(call, np.abs(call.rerun(x=x - step) - call.result))


TABLE = Approximation(
    "for int16, 0.75 LSB, the change of y over one step of x, and twice the sag of a chord over 128 steps of x,"
    " between entries that are saturated",
    _table,
)
INVERSE_ROOT = Approximation(
    f"2**-12 * y; and {TABLE.description}", lambda call: _table(call) + _in_lsb(call, 2**-12 * np.abs(call.result))
)
ROUNDED_DOWN = Approximation("0.25 LSB, since LiteRT rounds down", lambda _: np.asarray(0.25))
SIGMOID = Approximation(
    "for int16, 3.25 * 2**-15: a table has steps of 1/24, and the input's scale is kept to 14 bits",
    lambda call: _in_lsb(call, 3.25 * 2**-15 if _is_int16(call) else 0),
)


def _gate(call: KernelCall) -> Array:
    return _in_lsb(call, 2**-13 * np.abs(call.operands["x"])) + np.minimum(_in_lsb(call, _scale(call) / 32), 1)


GATE = Approximation("2**-13 * |x| for a gate of 15 bits, and 1/32 of x's scale, up to 1 LSB, for a cut product", _gate)


def _softmax(call: KernelCall) -> Array:
    y = call.result
    if not _is_int16(call):
        return _in_lsb(call, 2**-20 * y.shape[-1] * y)
    return _in_lsb(call, 2**-15 * (2 + (2 + 2 * y.shape[-1] * y) * y.max(axis=-1, keepdims=True, initial=0)))


SOFTMAX = Approximation(
    "2**-20 * K * y for rows of K; for int16, 2**-15 * (2 + (2 + 2 * K * y) * max(y)), as exponentials have 15 bits",
    _softmax,
)


FEEDBACK = Approximation(
    "1 LSB, and twice the furthest that `litert` and `tflite-micro` are from the real-valued result: they"
    " compute on with rounded values, so no formula bounds them",
    None,
)
