"""Adding operands of different scales with one rounding of their sum."""

from dataclasses import replace
from typing import Any

import numpy as np

from circle_ref.model.types import Array
from circle_ref.quantization.requantize import Multiplier, multiplied
from circle_ref.quantization.rounding import round_floats
from circle_ref.quantization.rules import Rule


def scaled_sum(x: Array, x_ratio: Any, y: Array, y_ratio: Any, rule: Rule) -> Array:
    """`x * x_ratio + y * y_ratio`, rounded only as a sum. Integer multipliers share the greater one's shift."""
    if isinstance(rule.multiplier, str):
        number = np.dtype(rule.multiplier).type
        total = number(x) * number(x_ratio) + number(y) * number(y_ratio)
        return round_floats(np.clip(total, -(2**32), 2**32), rule.rounding[0]).astype(np.int64)
    shift = np.frexp(np.maximum(x_ratio, y_ratio))[1].astype(np.int64)
    if rule.fraction_bits:
        shift = np.maximum(shift, rule.multiplier - rule.fraction_bits)
    mode = "ties_away" if rule.multiplier_rounding == "from_31_bits" else rule.multiplier_rounding
    first, second = (round_floats(np.ldexp(each, rule.multiplier - shift), mode) for each in (x_ratio, y_ratio))
    total = x * first.astype(np.int64) + y * second.astype(np.int64)
    only_shift = Multiplier(np.ones_like(shift), shift, np.ldexp(1.0, shift - rule.multiplier))
    return multiplied(total, only_shift, replace(rule, vector_lanes=None))
