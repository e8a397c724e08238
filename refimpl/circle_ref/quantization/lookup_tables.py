"""Functions of one quantized value, evaluated through tables as TFLite's kernels build and read them."""

import numpy as np

from circle_ref.model.types import Array
from circle_ref.quantization import transcendental
from circle_ref.quantization.rounding import round_half_away
from circle_ref.quantization.tensors import Operand, TensorSpec
from circle_ref.quantization.transcendental import Function

_INT16_RANGE = np.array([-32768, 32767])


def look_up(function: Function, x: Operand, output: TensorSpec) -> Array:
    """A real function of quantized values, through a table that is built in float32.

    An 8-bit table has an entry for each value: `round(function(x) * (1 / output.scale))`, with ties away from zero.
    A 16-bit one is an `interpolation_table`.
    """
    scale, output_scale = np.float32(x.scale), np.float32(output.scale)
    if x.spec.type == "INT16":
        first, last = scale * _INT16_RANGE.astype(np.float32)
        return output.saturate(interpolate(interpolation_table(function, first, last, output_scale), x.values))
    least, greatest = x.spec.limits
    points = scale * (np.arange(least, greatest + 1) - x.zero_point).astype(np.float32)
    table = output.saturate(round_half_away(function(points) * (1 / output_scale)) + output.zero_point)
    return table[x.values.astype(np.intp) - least]


def interpolation_table(function: Function, first: np.floating, last: np.floating, output_scale: np.floating) -> Array:
    """513 int16 samples from first to last, computed in the float type of those.

    Each but the last is moved by half the error that a straight line to the next one makes at its midpoint.
    """
    steps_per_unit = 65536 / (32767 * output_scale + 32768 * output_scale)
    width = (last - first) / 512
    points = first + np.arange(513, dtype=first.dtype) * width
    exact = function(points) * steps_per_unit
    samples = round_half_away(exact[:-1])
    at_midpoints = round_half_away(function(points[:-1] + width / 2) * steps_per_unit)
    errors = round_half_away((samples + exact[1:]) / 2) - at_midpoints
    moves = np.where(np.isfinite(errors), round_half_away(errors / 2), 0)
    at_last = round_half_away(function(np.asarray(last)) * steps_per_unit)
    return np.clip(np.append(samples - moves, at_last), *_INT16_RANGE).astype(np.int64)


def interpolate(table: Array, values: Array) -> Array:
    """The top 9 bits of each int16 value choose two entries, and the other 7 a point between them. Ties go up."""
    index, fraction = np.divmod(values.astype(np.int64) + 32768, 128)
    return table[index] + (((table[index + 1] - table[index]) * fraction + 64) >> 7)


def _sigmoid_samples() -> Array:
    """65536 * logistic(i / 24) for i from 0 to 255, each raised by half the sag of a chord around it."""
    before, at, after = (65536 * transcendental.logistic((np.arange(255) + offset) / 24) for offset in (-0.5, 0, 0.5))
    sag = at - (before + after) / 2
    return np.append(np.rint(at + sag / 2), 65535).astype(np.int64)


_SIGMOID_SAMPLES = _sigmoid_samples()


def _sigmoid_between_samples(position: Array, fraction_bits: int, beyond: int) -> Array:
    index, fraction = np.divmod(np.abs(position), 2**fraction_bits)
    low, high = _SIGMOID_SAMPLES[np.minimum(index, 254)], _SIGMOID_SAMPLES[np.minimum(index, 254) + 1]
    return np.where(index < 255, (low << fraction_bits) + (high - low) * fraction, beyond << fraction_bits)


def logistic_int16(position: Array) -> Array:
    """32768 * logistic(position / 12288), from the sigmoid table. A Q3 word w has the position 3 * w."""
    upper_half = (_sigmoid_between_samples(position, 9, beyond=65534) + 2**9) >> 10
    return np.where(position >= 0, upper_half, 32768 - upper_half)


def tanh_int16(position: Array) -> Array:
    """32768 * tanh(position / 12288), as 2 * logistic(2x) - 1 from the sigmoid table."""
    return np.sign(position) * (((_sigmoid_between_samples(position, 8, beyond=65535) + 2**7) >> 8) - 32768)
