"""tflite-micro's signal operators that lead from the energy of each frequency to a speech model's features.

All operands are vectors. Unsigned arithmetic wraps.
"""

import math
from collections.abc import Hashable

import numpy as np

from circle_ref.dispatch import Array, Bits, Context, Ints, kernel
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_loop, checked_shape
from circle_ref.ops.custom.signal_spectrum import require_shifts
from circle_ref.ops.custom.streaming import MICRO
from circle_ref.shapes import require_rank, require_shape, single

_WORD = 2**32


@kernel("CUSTOM.SignalFilterBank", types={"u32"}, source=MICRO)
def filter_bank(
    x: Array, weights: Ints, unweights: Ints, starts: Ints, weight_starts: Ints, widths: Ints, *, num_channels: int
) -> Array:
    """Sum the energies x under `num_channels` overlapping triangles, in UINT64.

    There are `num_channels + 1` bands. Band b is the `widths[b]` energies from `starts[b]`, and has as many weights
    and unweights from `weight_starts[b]`. Channel c is band c times its unweights, plus band c + 1 times its weights.
    """
    require_rank(x, "the input", 1)
    require_rank(weights, "the weights", 1)
    require_shape(unweights, "the unweights", weights.shape)
    require(num_channels >= 0, f"num_channels must not be negative, but is {num_channels}")
    for name, table in {"starts": starts, "weight_starts": weight_starts, "widths": widths}.items():
        require_shape(table, name, (num_channels + 1,))
    offsets = np.arange(checked_shape((len(widths), max(widths.max(), 0)))[1])
    band, offset = np.nonzero(offsets < widths[:, None])
    bins, taps = starts[band] + offset, weight_starts[band] + offset
    require_defined(((bins >= 0) & (bins < len(x))).all(), "a band lies outside the input")
    require_defined(((taps >= 0) & (taps < len(weights))).all(), "a band lies outside the weights")
    falling, rising = np.zeros((2, len(widths)), np.int64)
    np.add.at(falling, band, x[bins] * weights[taps])
    np.add.at(rising, band, x[bins] * unweights[taps])
    return (rising[:-1] + falling[1:]).astype(np.uint64)


@kernel("CUSTOM.SignalFilterBankSquareRoot", types={"u64"}, source=MICRO)
def square_root(x: Array, scale_bits: Ints) -> Array:
    """The integer nearest to the square root, shifted right by the scalar that SignalFftAutoScale gave, as UINT32.

    Before the shift, the root saturates at 2**16 - 1 if x is below 2**32, and else at 2**32 - 1.
    """
    require_rank(x, "the input", 1)
    shift = int(single(scale_bits, "scale_bits"))
    require_defined(0 <= shift < 32, f"scale_bits must be from 0 to 31, not {shift}")
    checked_loop(len(x))
    nearest = np.array([(math.isqrt(4 * each) + 1) // 2 for each in x.tolist()], np.int64)
    return (np.minimum(nearest, np.where(x < _WORD, 2**16 - 1, _WORD - 1)) >> shift).astype(np.uint32)


@kernel("CUSTOM.SignalFilterBankSpectralSubtraction", types={"u32"}, source=MICRO)
def spectral_subtraction(
    x: Bits,
    *,
    num_channels: int,
    smoothing: int,
    one_minus_smoothing: int,
    alternate_smoothing: int,
    alternate_one_minus_smoothing: int,
    smoothing_bits: int,
    min_signal_remaining: int,
    spectral_subtraction_bits: int,
    clamping: bool,
    place: Hashable,
    context: Context,
) -> tuple[Bits, Bits]:
    """x less a running estimate of its noise, and that estimate, which is 0 after a reset.

    With s = `x << smoothing_bits` and b = `spectral_subtraction_bits`, each call computes:

        noise = (s * smoothing + noise * one_minus_smoothing) >> b
        y = max((s - min(noise, s)) >> smoothing_bits, x * min_signal_remaining >> b)

    Odd channels use the two `alternate_` factors. With `clamping`, the estimate becomes `min(noise, s)`.
    """
    require_shape(x, "the input", (num_channels,))
    require_shifts(32, smoothing_bits=smoothing_bits, spectral_subtraction_bits=spectral_subtraction_bits)
    factors = [[smoothing, alternate_smoothing], [one_minus_smoothing, alternate_one_minus_smoothing]]
    is_in_range = all(0 <= each < 2**31 for each in (*factors[0], *factors[1], min_signal_remaining))
    require(is_in_range, "the smoothing factors and min_signal_remaining must be from 0 to 2**31 - 1")
    of_signal, of_noise = np.array(factors, np.uint64)[:, np.arange(num_channels) % 2]
    signal, earlier = x << smoothing_bits, context.state.get(("noise", place), 0)
    noise = ((signal * of_signal + earlier * of_noise) >> spectral_subtraction_bits).astype(np.uint32)
    clamped = np.minimum(noise, signal)
    estimate = context.state["noise", place] = clamped if clamping else noise
    floor = (x.astype(np.uint64) * min_signal_remaining >> spectral_subtraction_bits).astype(np.uint32)
    return np.maximum((signal - clamped) >> smoothing_bits, floor), estimate


@kernel("CUSTOM.SignalPCAN", types={"u32"}, source=MICRO)
def per_channel_amplitude_normalization(x: Bits, noise: Bits, gains: Ints, *, snr_shift: int) -> Bits:
    """Multiply x by a gain that depends on the noise, and shrink the result r = `x * gain >> snr_shift`.

    r has 12 fractional bits. The result has 6, and is r**2 / 4 below 2 and r - 1 from there, rounded down.

    gains is [125]. Its first three are the gains for a noise of 0, 1 and 2. A greater noise of n bits takes the
    coefficients a, b and c from index 4 * n - 6, and as t its 10 bits after the leading one. The gain is the int16
    `a + ((((c * t >> 5) + (b << 5)) * t + 2**14) >> 15)`, converted to uint32.
    """
    require_rank(x, "the input", 1)
    require_shape(noise, "the noise", x.shape)
    require_shape(gains, "gains", (125,))
    require_shifts(64, snr_shift=snr_shift)
    exponent, t = _exponent_and_fraction(np.maximum(noise, 2), 10)
    a, b, c = (gains[4 * (exponent + 1) - 6 + at] for at in range(3))
    gain = np.where(noise <= 2, gains[np.minimum(noise, 2)], a + ((((c * t >> 5) + (b << 5)) * t + 2**14) >> 15))
    ratio = (x.astype(np.uint64) * gain.astype(np.int16).astype(np.uint32) >> snr_shift).astype(np.uint32)
    return np.where(ratio < 2 << 12, ratio * ratio >> 20, (ratio >> 6) - (1 << 6))


@kernel("CUSTOM.SignalFilterBankLog", types={"u32"}, source=MICRO)
def logarithm(x: Array, *, input_correction_bits: int, output_scale: int) -> Array:
    """About `output_scale * log(x << input_correction_bits)` as INT16, saturated, and 0 for 0.

    Intermediate values have 16 fractional bits. For 2**e * (1 + f), the binary logarithm is e + f + T[i], where i is
    the first 7 bits of f, and T[i] is `log2(1 + i / 128) - i / 128`, rounded. The other 9 bits, r, add
    `(T[i + 1] - T[i]) * r >> 16`. That is multiplied by log(2) and then by `output_scale`, each rounded with ties up.
    """
    require_rank(x, "the input", 1)
    require_shifts(32, input_correction_bits=input_correction_bits)
    require(0 <= output_scale < 2**31, f"output_scale must be from 0 to 2**31 - 1, not {output_scale}")
    exponent, fraction = _exponent_and_fraction(np.maximum(x << input_correction_bits, 1), 16)
    knots = np.arange(129) / 128
    table = np.rint((np.log2(1 + knots) - knots) * 2**16).astype(np.int64)
    i, rest = np.divmod(fraction, 2**9)
    binary = (exponent << 16) + fraction + table[i] + ((table[i + 1] - table[i]) * rest >> 16)
    natural = (binary * round(math.log(2) * 2**16) + 2**15) >> 16
    return np.minimum((natural * output_scale + 2**15) % _WORD >> 16, 2**15 - 1).astype(np.int16)


def _exponent_and_fraction(x: Array, bits: int) -> tuple[Array, Array]:
    """The position of each positive number's leading one, and so many of the bits after it."""
    exponent = np.frexp(x)[1].astype(np.int64) - 1
    return exponent, (x.astype(np.int64) << bits >> exponent) - (1 << bits)
