"""tflite-micro's signal operators that lead from a frame of audio to the energy of each frequency."""

import math

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Bits, KernelCall, Real, kernel
from circle_ref.errors import UnsupportedError, require
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT32
from circle_ref.ops.common.fixed_point_fft import real_transform
from circle_ref.ops.custom.streaming import MICRO
from circle_ref.shapes import require_rank, require_shape


def require_shifts(bits: int, **shifts: int) -> None:
    for name, shift in shifts.items():
        require(0 <= shift < bits, f"{name} must be from 0 to {bits - 1}, not {shift}")


@kernel("CUSTOM.SignalWindow", types={"i16"}, source=MICRO)
def window(x: Bits, weights: Bits, *, shift: int) -> Bits:
    """`x * weights >> shift`, saturated to int16, for x [..., N] and weights [N]."""
    require_rank(weights, "the weights", 1)
    require_shape(x, "the input", (*x.shape[:-1], len(weights)))
    require_shifts(32, shift=shift)
    return np.clip(x.astype(np.int64) * weights >> shift, -(2**15), 2**15 - 1).astype(np.int16)


@kernel("CUSTOM.SignalFftAutoScale", types={"i16"}, source=MICRO)
def fft_auto_scale(x: Array) -> tuple[Array, Array]:
    """The vector x shifted left as far as all magnitudes stay below 2**15, and that shift as an INT32 scalar.

    The shift is 0 if x is all zeros.
    """
    require_rank(x, "the input", 1)
    peak = int(np.abs(x.astype(np.int64)).max(initial=0))
    shift = max(15 - peak.bit_length(), 0) if peak else 0
    return x << shift, np.array(shift, np.int32)


def _transform_error(call: KernelCall) -> Array:
    magnitude = np.abs(call.operands["x"]).sum(axis=-1, keepdims=True)
    return (4 * math.log2(call.keywords["fft_length"]) + 2) * call.unit * magnitude


@kernel("CUSTOM.SignalRfft", types=FLOAT32, accuracy=Accuracy("as for RFFT2D", _transform_error), source=MICRO)
def rfft(x: Real, *, fft_length: int) -> Real:
    """The discrete Fourier transform along the last axis, once zeros have padded that to the even `fft_length`.

    The result is [..., fft_length + 2]: the real and the imaginary part of each bin from 0 to `fft_length / 2`.
    """
    bins = np.fft.rfft(_padded(x, fft_length))
    return np.stack([bins.real, bins.imag], axis=-1).reshape(*x.shape[:-1], fft_length + 2)


@kernel("CUSTOM.SignalRfft", types={"i16", "i32"}, source=MICRO)
def rfft_fixed_point(x: Bits, *, fft_length: int) -> Bits:
    """The same divided by `fft_length`, with the roundings of KISS FFT that `ops/common/fixed_point_fft.py` defines.

    Only powers of two from 4 are supported as lengths.
    """
    padded = _padded(x, fft_length)
    if fft_length < 4 or fft_length.bit_count() != 1:
        raise UnsupportedError(f"for integers, fft_length must be a power of two from 4, not {fft_length}")
    return real_transform(padded).reshape(*x.shape[:-1], fft_length + 2)


def _padded(x: Array, length: int) -> Array:
    require(length > 0 and length % 2 == 0, f"fft_length must be positive and even, not {length}")
    require(x.ndim > 0 and x.shape[-1] <= length, f"shape {list(x.shape)} must end in a size of at most fft_length")
    checked_shape((length,))
    padded = np.zeros(checked_shape((*x.shape[:-1], length)), x.dtype)
    padded[..., : x.shape[-1]] = x
    return padded


def _other_bins(call: KernelCall) -> Array:
    bins = np.arange(call.result.size)
    return (bins < call.keywords["start_index"]) | (bins >= call.keywords["end_index"])


_IN_RANGE = Accuracy("exact for the bins in the range, and any value for the others", None, unspecified=_other_bins)


@kernel("CUSTOM.SignalEnergy", types={"i16"}, source=MICRO, accuracy=_IN_RANGE)
def energy(x: Array, *, start_index: int, end_index: int) -> Array:
    """`x[2 * k]**2 + x[2 * k + 1]**2` as UINT32, for the bins k from `start_index` to before `end_index`.

    The other bins are 0 here. tflite-micro does not write them, so a model must not use them.
    """
    require(x.ndim == 1 and x.size % 2 == 0, f"the input must be a vector of pairs, not shape {list(x.shape)}")
    bins = np.arange(x.size // 2)
    require(0 <= start_index <= end_index <= len(bins), f"{start_index} to {end_index} is no range of {len(bins)} bins")
    energies = np.square(x.astype(np.int64)).reshape(-1, 2).sum(axis=1)
    return np.where((start_index <= bins) & (bins < end_index), energies, 0).astype(np.uint32)
