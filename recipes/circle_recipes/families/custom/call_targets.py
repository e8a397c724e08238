"""Targets of STABLEHLO_CUSTOM_CALL."""

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import FLOATS
from circle_ref.errors import InvalidModelError, UnsupportedError

ERF = "STABLEHLO_CUSTOM_CALL.mhlo.erf"


@cases(ERF, dtype=FLOATS)
def each_type(g: Graph, dtype: str) -> Value:
    return g.op("STABLEHLO_CUSTOM_CALL", g.input(dtype, (3, 4), (-3, 3)), call_target_name="mhlo.erf")


@cases(ERF)
def options_without_effect(g: Graph) -> Value:
    x = g.input("f32")
    return g.op("STABLEHLO_CUSTOM_CALL", x, call_target_name="mhlo.erf", has_side_effect=True, api_version=1)


@rejects(ERF, InvalidModelError, "at most 1 operands")
def two_operands(g: Graph) -> Value:
    return g.op("STABLEHLO_CUSTOM_CALL", g.input("f32"), g.input("f32"), call_target_name="mhlo.erf")


@rejects(ERF, UnsupportedError, "register one with @circle_ref.custom_kernel('mhlo.Erf')")
def target_names_keep_their_case(g: Graph) -> Value:
    return g.op("STABLEHLO_CUSTOM_CALL", g.input("f32"), call_target_name="mhlo.Erf")
