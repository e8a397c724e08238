"""Transcendental functions that keep their argument's float type, and round once from float64.

A formula written with them is the real function in float64, and in float32 what a C program computes step by step.
NumPy's own float32 functions are less accurate, and vary with the processor.
"""

import math
from collections.abc import Callable

import numpy as np

from circle_ref.model.types import Array

Function = Callable[[Array], Array]


def _rounded_once(function: Function) -> Function:
    return lambda x: np.asarray(function(np.asarray(x, np.float64))).astype(x.dtype, copy=False)


def _on_each_element(function: Callable[[float], float]) -> Function:
    return lambda x: np.fromiter(map(function, x.ravel().data), np.float64, x.size).reshape(x.shape)


exp = _rounded_once(np.exp)
expm1 = _rounded_once(np.expm1)
log = _rounded_once(np.log)
tanh = _rounded_once(np.tanh)
erf = _rounded_once(_on_each_element(math.erf))
erfc = _rounded_once(_on_each_element(math.erfc))


def logistic(x: Array) -> Array:
    return 1 / (1 + exp(-x))
