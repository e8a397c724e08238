"""Targets of STABLEHLO_CUSTOM_CALL."""

from circle_ref.dispatch import Real, kernel, ulps
from circle_ref.model.types import FLOAT
from circle_ref.quantization import transcendental

_UNREAD = {
    "has_side_effect": "it only keeps a compiler from removing the call, and every operator is run here",
    "api_version": "it names a calling convention for compiled code",
    "backend_config": "this target has no configuration",
    "called_computations": "this target calls no subgraph",
    "custom_attributes": "this target has no attributes",
}


@kernel("STABLEHLO_CUSTOM_CALL.mhlo.erf", types=FLOAT, accuracy=ulps(4), source="the target's name", ignores=_UNREAD)
def erf_call(x: Real) -> Real:
    """The error function of each element, for which StableHLO has no operation of its own."""
    return transcendental.erf(x)
