"""The tolerance of one operator whose operands are the reference's: a worst case."""

import math

import numpy as np

from circle_conformance.judging.compare import distances, widened
from circle_conformance.judging.comparison import ANY_ROUNDING, ONE_STEP, Comparison
from circle_conformance.judging.precision import Narrow, takes_float32
from circle_conformance.judging.tolerance import Band, Tolerance
from circle_ref.inner import PRESETS, Event, Leeway, TensorSpec
from circle_ref.model import types
from circle_ref.model.types import Array

TWO_ROUNDINGS = 0.75
"""In LSB. One rounding errs by up to 0.5, and an earlier one to a finer grid by up to 0.25."""
_ENOUGH_FOR_A_MEAN = 32


def operator_tolerance(event: Event, position: int, comparison: Comparison) -> Tolerance:
    leeway, result = event.leeway(position), event.outputs[position]
    narrow = Narrow.of(comparison) if leeway.spec.label == "f32" or takes_float32(event.inputs) else None
    narrowest = narrow.around(result) if narrow else None
    if (unspecified := leeway.unspecified()) is not None:
        return Tolerance(np.where(unspecified, np.inf, 0))
    if leeway.is_requantized and (narrow or comparison.mode == ANY_ROUNDING):
        tolerance = _any_rounding(event, leeway, result, narrow)
        narrowest = Band(tolerance.bands[0].centre, np.asarray(TWO_ROUNDINGS))
    elif leeway.is_float:
        tolerance = _of_float(event, leeway, result, comparison, narrow)
    elif result.dtype.kind in "biu" and (narrow or comparison.mode == ANY_ROUNDING):
        # A comparison, an index or a cast has no nearby value: it follows from one set of operands or another.
        others = _for_rounded_operands(event, leeway, narrow) if narrow else map(leeway.in_arithmetic, PRESETS)
        differing = (each for each in others if each is not None and (each != result).any())
        tolerance = Tolerance(bands=tuple(Band(widened(each), np.zeros(())) for each in differing))
    else:
        tolerance = Tolerance()
    if leeway.is_requantized and comparison.mode == ONE_STEP:
        tolerance = Tolerance(np.ones(()), tolerance.bands)
    return tolerance.rated(result, leeway.spec, narrowest)


def _for_rounded_operands(event: Event, leeway: Leeway, narrow: Narrow) -> list[Array]:
    """A runtime may narrow all operands, or keep either its constants or its inputs wide."""
    results = (leeway.for_inputs(narrow.operands(event.inputs, constant)) for constant in (None, True, False))
    return [each for each in results if each is not None]


def _of_float(event: Event, leeway: Leeway, result: Array, comparison: Comparison, narrow: Narrow | None) -> Tolerance:
    unit = narrow.unit if narrow and leeway.spec.label == "f32" else None
    bound, rounding = leeway.bound(unit), np.zeros(())
    bound = np.zeros(()) if bound is None else bound
    if narrow:
        moves = [distances(each, result) for each in _for_rounded_operands(event, leeway, narrow)]
        sizes = np.nan_to_num(np.abs(widened(result)), posinf=0)
        rounding = np.maximum.reduce([*moves, np.zeros(result.shape)]) * (1 + 2 * narrow.unit)
        rounding = rounding + 2 * narrow.unit * sizes + narrow.least_normal
    if comparison.mode == ANY_ROUNDING:
        rounding = rounding + _dequantization_error(event, result)
    forms = leeway.hybrid_forms(unit) if narrow or comparison.mode == ANY_ROUNDING else ()
    return Tolerance(bound + rounding, tuple(Band(widened(centre), error + rounding) for centre, error in forms))


def _dequantization_error(event: Event, result: Array) -> float:
    """A runtime may dequantize from the ends of the range, as `low + steps * scale`. Each of its terms is rounded."""
    specs = [each.spec for each in event.inputs if each and each.spec.is_quantized and each.values.itemsize <= 2]
    spans = [(spec.limits[1] - spec.limits[0]) * spec.scales.max(initial=0) for spec in specs]
    return 4 * types.precision_of(result.dtype)[0] * float(max(spans, default=0))


def _any_rounding(event: Event, leeway: Leeway, result: Array, narrow: Narrow | None) -> Tolerance:
    real, approximation = leeway.real_valued()
    low, high = leeway.spec.limits
    centre = real.clip(low, high)
    if narrow:  # The operand, the scale, their quotient and its sum with the zero point are each rounded.
        approximation = approximation + narrow.unit * (
            4 * np.abs(centre) + 3 * np.abs(leeway.spec.zero_points).max(initial=0)
        )
    # A result far beyond the type's range saturates, whatever its error.
    with np.errstate(invalid="ignore"):
        approximation = np.fmax(approximation - np.abs(real - centre), 0)
    bound = np.maximum(TWO_ROUNDINGS, highest_floor(event, leeway.spec) - centre)
    band = Band(centre, bound + approximation)
    simulated = leeway.in_arithmetic("real") if _has_large_bias(event) else None
    if simulated is not None and (np.abs(simulated - centre) > band.bound).any():
        return Tolerance(bands=(band, Band(widened(simulated), np.zeros(()))))
    if result.itemsize > 1 or result.size < _ENOUGH_FOR_A_MEAN:
        return Tolerance(bands=(band,))
    # An approximation errs both ways, so it cannot excuse truncation or a constant offset.
    errors = np.minimum(approximation, high - low)
    drift = min(errors.mean(), 0.25) + 3 * math.sqrt(np.square(errors).mean() / len(np.unique(centre)))
    least, greatest = (np.mean(end - result) for end in (np.ceil(centre - TWO_ROUNDINGS), np.floor(centre + bound)))
    return Tolerance(bands=(band,), mean=(float(min(least, 0) - drift), float(max(greatest, 0) + drift)))


def highest_floor(event: Event, spec: TensorSpec) -> int:
    """The clamp of a fused activation may be symmetric, and so stop at -127. Any int16 result may stop at -32767."""
    low = spec.limits[0]
    return low + (low < 0 and (spec.type == "INT16" or "fused_activation_function" in event.choice.node.options))


def _has_large_bias(event: Event) -> bool:
    """Where such a bias cancels the accumulator, the arithmetic `real` is far off, as it dequantizes to float32."""
    wide = (each.values for each in event.inputs if each and each.spec.is_quantized and each.values.itemsize > 2)
    return any(np.abs(values).max(initial=0) > 2**20 for values in wide)
