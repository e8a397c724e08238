"""The Fourier transform, and the parts of complex numbers."""

import math

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Ints, KernelCall, Real, TensorSpec, kernel, ulps
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import COMPLEX
from circle_ref.shapes import require_shape


def _transform_error(call: KernelCall) -> Array:
    """An input reaches an output through log2(N) butterflies, each a product with a rounded factor and a sum."""
    x, (height, width) = call.operands["x"], call.operands["fft_length"].tolist()
    magnitude = np.abs(x[..., :height, :width]).sum(axis=(-2, -1), keepdims=True)
    return (4 * math.log2(height * width) + 2) * call.unit * magnitude


_TRANSFORM = Accuracy("(4 * log2(N) + 2) * u * M for N inputs whose absolute values sum to M", _transform_error)


@kernel("RFFT2D", types={"f32", "f64"}, accuracy=_TRANSFORM)
def rfft2d(x: Real, fft_length: Ints, *, output: TensorSpec) -> Array:
    """The discrete Fourier transform over the last two axes, once they are cut or zero-padded to fft_length, [H, W].

    y[..., k, l] is the sum of x[..., m, n] * exp(-2j * pi * (k * m / H + l * n / W)), for k < H and l <= W // 2.
    The result is COMPLEX64 or COMPLEX128. The lengths are positive, and need not be powers of two.
    """
    require(x.ndim >= 2, f"the input must have at least two axes, not shape {list(x.shape)}")
    require(output.label in COMPLEX, f"the output must be complex, not {output.type}")
    require_shape(fft_length, "fft_length", (2,))
    height, width = fft_length.tolist()
    require(min(height, width) >= 1, f"fft_length must be positive, but is {[height, width]}")
    cut = x[..., :height, :width]
    signal = np.zeros(checked_shape((*x.shape[:-2], height, width)))
    signal[..., : cut.shape[-2], : cut.shape[-1]] = cut
    return np.fft.rfft2(signal).astype(output.dtype)


@kernel("REAL", types=COMPLEX)
def real_part(x: Array) -> Array:
    """The real part of each element: FLOAT32 for COMPLEX64, and FLOAT64 for COMPLEX128."""
    return x.real


@kernel("IMAG", types=COMPLEX)
def imaginary_part(x: Array) -> Array:
    """The imaginary part of each element: FLOAT32 for COMPLEX64, and FLOAT64 for COMPLEX128."""
    return x.imag


@kernel("COMPLEX_ABS", types=COMPLEX, accuracy=ulps(2))
def complex_abs(x: Array) -> Array:
    """The modulus of each element, without overflow on the way: FLOAT32 for COMPLEX64, and FLOAT64 for COMPLEX128."""
    return np.hypot(x.real, x.imag, dtype=np.float64).astype(x.real.dtype)
