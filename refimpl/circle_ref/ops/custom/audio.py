"""TensorFlow's spectrogram and mel-frequency cepstral coefficients, which LiteRT ships for keyword spotting."""

import math

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.dispatch import Accuracy, Array, Ints, KernelCall, Real, kernel
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT32
from circle_ref.ops.custom.tensorflow import TENSORFLOW
from circle_ref.products import matmul_transposed
from circle_ref.shapes import require_rank, single


def _spectrogram_error(call: KernelCall) -> Array:
    """An amplitude errs as in RFFT2D. The first bin of |x| is the sum of the absolute values in each frame."""
    magnitude = call.rerun(x=np.abs(call.operands["x"]), magnitude_squared=False)[..., :1]
    error = (4 * math.ceil(math.log2(call.keywords["window_size"])) + 6) * call.unit * magnitude
    return error * (2 * np.sqrt(call.result) + error) if call.keywords.get("magnitude_squared") else error


_SPECTROGRAM = Accuracy(
    "e = (4 * log2(N) + 6) * u * M for a frame whose absolute values sum to M; e * (2 * sqrt(y) + e) if squared",
    _spectrogram_error,
)


@kernel("CUSTOM.AudioSpectrogram", types=FLOAT32, accuracy=_SPECTROGRAM, source=TENSORFLOW)
def audio_spectrogram(x: Real, *, window_size: int, stride: int, magnitude_squared: bool = False) -> Real:
    """The amplitudes, or their squares, of the Fourier transform of each frame of x [samples, channels].

    A frame of `window_size` samples starts at each multiple of `stride` where it fits. Its sample i is multiplied by
    `0.5 - 0.5 * cos(2 * pi * i / window_size)`, and zeros pad it to a power of two, N. The result is
    [channels, frames, N / 2 + 1].
    """
    require_rank(x, "the input", 2)
    require(2 <= window_size < 2**31, f"window_size must be a 32-bit size of at least 2, not {window_size}")
    require(1 <= stride < 2**31, f"stride must be a positive 32-bit size, not {stride}")
    starts, length = np.arange(0, len(x) - window_size + 1, stride), 1 << (window_size - 1).bit_length()
    checked_shape((max(x.shape[1], 1), max(len(starts), 1), length))
    taps = np.arange(window_size)
    frames = x.T[:, starts[:, None] + taps] * (0.5 - 0.5 * np.cos(2 * np.pi * taps / window_size))
    return np.abs(np.fft.rfft(frames, length)) ** (2 if magnitude_squared else 1)


def _cepstrum_error(call: KernelCall) -> Array:
    """A band sums positive terms, and its relative error is its logarithm's absolute error. A second sum follows."""
    spectrogram, options = call.operands["spectrogram"], call.keywords
    limits, count = (
        (options["lower_frequency_limit"], options["upper_frequency_limit"]),
        options["filterbank_channel_count"],
    )
    logs = _log_mel_bands(spectrogram, call.operands["sample_rate"].item(), *limits, count)
    of_logs = sum_error(spectrogram.shape[-1], np.array(count), call.unit)
    return math.sqrt(2 / count) * (of_logs + sum_error(count + 2, np.abs(logs).sum(axis=-1, keepdims=True), call.unit))


_CEPSTRUM = Accuracy(
    "sqrt(2 / C) times the error of two sums: of `bins` terms with M = C, and of C + 2 with M = the sum of |log(band)|",
    _cepstrum_error,
)


@kernel("CUSTOM.Mfcc", types=FLOAT32, accuracy=_CEPSTRUM, source=TENSORFLOW)
def mfcc(
    spectrogram: Real,
    sample_rate: Ints,
    *,
    lower_frequency_limit: float,
    upper_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Real:
    """The first `dct_coefficient_count` cepstral coefficients of each frame of squared amplitudes [N, frames, bins].

    The bins run from 0 Hz to half the sample rate. Those count that lie more than half a bin above the lower limit, and
    not above the upper one. C = `filterbank_channel_count` triangles divide the range between the limits evenly on the
    mel scale, `1127 * log(1 + f / 700)`, each from its left neighbour's peak to its right neighbour's. A band is the
    sum of the amplitudes times its triangle, and at least 1e-12.

        y[k] = sqrt(2 / C) * the sum over c of log(band[c]) * cos(pi * k * (c + 0.5) / C)
    """
    lower, upper, count = lower_frequency_limit, upper_frequency_limit, filterbank_channel_count
    require_rank(spectrogram, "the spectrogram", 3)
    require(spectrogram.shape[2] >= 2, f"the spectrogram needs at least 2 bins, not {spectrogram.shape[2]}")
    require(0 <= lower < upper < math.inf, f"the frequency limits must rise from 0 or more, not be {lower} and {upper}")
    require(1 <= dct_coefficient_count <= count, f"dct_coefficient_count must be from 1 to the {count} channels")
    logs = _log_mel_bands(spectrogram, int(single(sample_rate, "the sample rate")), lower, upper, count)
    k, c = np.indices(checked_shape((dct_coefficient_count, count)))
    return math.sqrt(2 / count) * matmul_transposed(logs, np.cos(np.pi * k * (c + 0.5) / count))


def _log_mel_bands(spectrogram: Array, sample_rate: int, lower: float, upper: float, count: int) -> Array:
    require_defined(sample_rate > 0, f"the sample rate must be positive, not {sample_rate}")
    hertz_per_bin = sample_rate / 2 / (spectrogram.shape[2] - 1)
    first, last = int(lower / hertz_per_bin + 1.5), int(upper / hertz_per_bin)
    require_defined(last < spectrogram.shape[2], f"upper_frequency_limit {upper} is above half the sample rate")
    bins = np.arange(first, last + 1)
    checked_shape((count, max(len(bins), 1)))
    position = (_mel(bins * hertz_per_bin) - _mel(lower)) / (_mel(upper) - _mel(lower)) * (count + 1)
    triangles = np.maximum(1 - np.abs(position - np.arange(1, count + 1)[:, None]), 0)
    return np.log(np.maximum(matmul_transposed(np.sqrt(spectrogram[..., bins]), triangles), 1e-12))


def _mel(hertz: ArrayLike) -> Array:
    return 1127 * np.log1p(np.divide(hertz, 700))
