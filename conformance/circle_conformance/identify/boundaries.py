"""Accumulators and scales whose product lies on or beside a boundary between two results, where rules differ."""

from collections.abc import Sequence

import numpy as np

from circle_conformance.identify.probes import WIDTH, Form, Probe
from circle_ref.inner import Stream
from circle_ref.model.types import Array

_LEAST_EXPONENT = -19
_TRIES = 64


def exact_probes(form: Form) -> list[Probe]:
    """Every multiplier holds these ratios exactly, so they show the roundings alone."""
    steps = np.arange(WIDTH)
    accumulators = steps - WIDTH // 2 if len(form.signs) == 2 else form.signs[0] * (steps + 1)
    output_scale = 1 / (form.greatest + 1)
    return [Probe(accumulators, ratio * output_scale, 1.0, output_scale) for ratio in (3 / 4, 3 / 16)]


def tie_probes(form: Form, stream: Stream) -> list[Probe]:
    """A ratio such as 17/26 puts the accumulator 13 exactly on a tie, and 26 on a whole number.

    The results tell whether the multiplier was rounded up or down, so each probe rules out half of all multipliers.
    """
    unit = 1 / 64 / (form.greatest + 1)
    ties = ((17, 13), (29, 19), (53, 29), (41, 37), (89, 53), (67, 59))
    return [around(Probe(np.array([size]), halves * unit / 2, 1.0, size * unit), form, stream) for halves, size in ties]


def points(form: Form, count: int, stream: Stream, bits: Sequence[int]) -> Probe:
    """Rows of one accumulator each, which lies on or beside a boundary.

    Some ratios also lie where the rounding of a multiplier of these `bits` is in doubt: beside one of its ties, or
    just below a power of two.
    """

    def choice(options: Sequence[float]) -> Array:
        return np.array(options)[stream.integers((count,), 0, len(options) - 1)]

    top = round(np.log2(form.greatest_ratio))
    lowest = max(_LEAST_EXPONENT, 3 - form.reach.bit_length())
    # Below 1/2, a second rounding hides most of what the first one does.
    exponent = choice([0, 1]) * stream.integers((count,), lowest, top)
    most = np.minimum(form.reach, form.greatest * 2.0**-exponent)
    accumulators = np.ceil(most ** stream.uniform((count,), 0.5, 0.999))
    fraction = stream.uniform((count,), 0.5, 1)
    first_rounding = np.ldexp(choice([0, 0, -1, 1, -2]), np.minimum(exponent, 0) - 1)
    boundary = np.rint(np.ldexp(2 * accumulators * fraction, exponent)) / 2 + first_rounding
    ratio, kind = boundary / accumulators, choice(range(5))
    unit = np.ldexp(1.0, exponent - choice(bits).astype(int) - 1)
    ratio = np.where((kind == 2) | (kind == 3), np.rint(ratio / unit) * unit, ratio)
    ratio = np.where(kind == 4, np.ldexp(1.0, exponent) - stream.uniform((count,), 0, 1.5) * unit, ratio)
    ratio = np.clip(ratio, 2.0 ** (lowest - 1), form.greatest_ratio * (1 - 2**-40))
    # The scales are exact for kinds 0 and 2. For the others, their rounding to float32 moves the ratio a little.
    is_exact = (kind == 0) | (kind == 2)
    weights = _float32(stream.uniform((count,), 0.5, 1))
    weights = np.where(is_exact | (choice([0, form.has_weights]) == 0), 1, weights)
    output = _output_scales(ratio / weights, choice([1, 8, _TRIES]), stream)
    output = np.select([kind == 0, kind == 2], [_float32(np.frexp(accumulators)[0]), 0.5], output) / (form.greatest + 1)
    signed = (accumulators * choice(form.signs)).astype(np.int64)
    columns = signed, _float32(ratio * output / weights), weights, output
    is_allowed = columns[1] * weights / output < form.greatest_ratio
    return Probe(*(each[is_allowed, np.newaxis] for each in columns))


def around(point: Probe, form: Form, stream: Stream) -> Probe:
    """A point, filled up with multiples of its accumulator and with accumulators beside other boundaries."""
    accumulator, x_scale, weights_scale, output_scale = (np.ravel(each)[0] for each in point)
    ratio = x_scale * weights_scale / output_scale
    most = min(form.reach, int(form.greatest / ratio))
    boundaries = stream.integers((WIDTH - 16,), 1, max(int(2 * most * ratio), 1)) / 2
    beside = np.rint(boundaries / ratio).astype(np.int64) + stream.integers(boundaries.shape, -1, 1)
    sizes = np.clip([*abs(accumulator) * np.repeat(np.arange(1, 9), 2), *beside], 1, max(most, abs(accumulator)))
    return Probe(sizes * np.resize(form.signs, WIDTH), x_scale, weights_scale, output_scale)


def _output_scales(ratios: Array, tries: Array, stream: Stream) -> Array:
    """Of so many random scales, the one whose product with the ratio is nearest to a float32."""
    scales = _float32((stream.uniform((ratios.size, 1)) + stream.uniform((_TRIES,))) % 1 / 2 + 0.5)
    products = ratios[:, np.newaxis] * scales
    errors = np.where(np.arange(_TRIES) < tries[:, np.newaxis], np.abs(_float32(products) - products), np.inf)
    return scales[np.arange(ratios.size), errors.argmin(axis=1)]


def _float32(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)
