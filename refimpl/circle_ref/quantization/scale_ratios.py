"""The ratio of scales by which an elementwise operator rescales."""

import numpy as np

from circle_ref.quantization.arithmetic import Arithmetic


def scale_ratio(operator: str, numerator: float, denominator: float, arithmetic: Arithmetic) -> float:
    """The quotient in float64, or in float32 where the arithmetic says so for this operator."""
    if operator in arithmetic.float32_scale_ratios:
        return float(np.float32(numerator) / np.float32(denominator))
    return numerator / denominator
