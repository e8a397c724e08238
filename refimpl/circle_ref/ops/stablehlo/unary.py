"""Elementwise StableHLO operators with one operand."""

import numpy as np

from circle_ref.dispatch import ELEMENTWISE, Array, Operand, Real, TensorSpec, ulps
from circle_ref.errors import require
from circle_ref.model.types import COMPLEX, FLOAT, NUMBER, SIGNED
from circle_ref.ops.cast import cast
from circle_ref.ops.stablehlo.constraints import TENSOR, stablehlo_kernel


@stablehlo_kernel("STABLEHLO_ABS", types=FLOAT | SIGNED)
def absolute(x: Real) -> Real:
    """The magnitude of each element. The least integer is its own magnitude."""
    return np.abs(x)


@stablehlo_kernel("STABLEHLO_ABS", types=COMPLEX, accuracy=ulps(2))
def modulus(x: Array, *, output: TensorSpec) -> Real:
    """The modulus of each element, in the type of its parts."""
    require(output.dtype == x.real.dtype, f"the output must be {x.real.dtype}, not {output.dtype}")
    return np.abs(x.astype(np.complex128))


@stablehlo_kernel("STABLEHLO_NEGATE", types=NUMBER | COMPLEX)
def negate(x: Real) -> Real:
    """-x for each element. Unsigned integers give their two's complement."""
    return np.negative(x)


@stablehlo_kernel("STABLEHLO_FLOOR", types=FLOAT)
def floor(x: Real) -> Real:
    """The greatest whole number that is not above each element."""
    return np.floor(x)


@stablehlo_kernel("STABLEHLO_CBRT", types=FLOAT | COMPLEX, accuracy=ulps(4))
def cube_root(x: Real) -> Real:
    """The real cube root of each real element, and the principal one of each complex element."""
    if np.iscomplexobj(x):
        return np.cbrt(np.abs(x)) * np.exp(1j * np.angle(x) / 3)
    return np.cbrt(x)


@stablehlo_kernel("STABLEHLO_RSQRT", types=FLOAT | COMPLEX, accuracy=ulps(4))
def reciprocal_square_root(x: Real) -> Real:
    """1 / sqrt(x) for each element: infinity for 0, and NaN for a negative real number."""
    return 1 / np.sqrt(x)


@stablehlo_kernel("STABLEHLO_EXPONENTIAL", types=FLOAT | COMPLEX, accuracy=ulps(4))
def exponential(x: Real) -> Real:
    """e to the power of each element."""
    return np.exp(x)


@stablehlo_kernel("STABLEHLO_LOG", types=FLOAT | COMPLEX, accuracy=ELEMENTWISE)
def logarithm(x: Real) -> Real:
    """The natural logarithm of each element: -infinity for 0, and NaN for a negative real number."""
    return np.log(x)


@stablehlo_kernel("STABLEHLO_LOGISTIC", types=FLOAT | COMPLEX, accuracy=ELEMENTWISE)
def logistic(x: Real) -> Real:
    """1 / (1 + exp(-x)) for each element."""
    return 1 / (1 + np.exp(-x))


@stablehlo_kernel("STABLEHLO_COSINE", types=FLOAT | COMPLEX, accuracy=ELEMENTWISE)
def cosine(x: Real) -> Real:
    """The cosine of each element, in radians."""
    return np.cos(x)


@stablehlo_kernel("STABLEHLO_TANH", types=FLOAT | COMPLEX, accuracy=ELEMENTWISE)
def hyperbolic_tangent(x: Real) -> Real:
    """The hyperbolic tangent of each element."""
    return np.tanh(x)


@stablehlo_kernel("STABLEHLO_CONVERT", types=TENSOR)
def convert(x: Operand, *, output: TensorSpec) -> Array:
    """Each element as the output's type, by the rule of CAST.

    The specification has not yet decided what a value becomes that does not fit. CAST rounds floats to the nearest,
    saturates a float that becomes an integer, and keeps the low bits of an integer. Unlike there, a complex number
    is true only if its real part is not zero.
    """
    if output.type == "BOOL":
        return x.values.real != 0
    return cast(x, output=output)
