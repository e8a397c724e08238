"""Arithmetic on two broadcast operands."""

from circle_ref.kernels import Arithmetic, Array, Quantized, QuantizedOutput, Real, Site, kernel
from circle_ref.model.types import COMPLEX, NUMBER, QUANTIZED
from circle_ref.numerics.activation import Activation, activate, activate_quantized, is_clamp
from circle_ref.numerics.rescaling import rescale
from circle_ref.numerics.shapes import broadcast_shape


def _only_clamps(site: Site) -> bool:
    return is_clamp(site.options["fused_activation_function"])


@kernel("MUL", types=NUMBER | COMPLEX)
def mul(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """The product of each pair of elements, after broadcasting. Integers wrap around."""
    broadcast_shape(x.shape, y.shape)
    return activate(x * y, fused_activation_function)


@kernel("MUL", types=QUANTIZED, when=_only_clamps)
def mul_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The exact product of the centered values, rescaled by `x.scale * y.scale / output.scale`."""
    broadcast_shape(x.shape, y.shape)
    product = rescale(x.centered * y.centered, x.scale * y.scale / output.scale)
    return activate_quantized(product, output, fused_activation_function, arithmetic)
