"""Operators that run other subgraphs."""

from circle_ref.errors import require
from circle_ref.kernels import Context, Operand, kernel
from circle_ref.numerics.shapes import single


@kernel("WHILE", types=())
def while_loop(
    *initial: Operand, cond_subgraph_index: int, body_subgraph_index: int, context: Context
) -> list[Operand]:
    """Replace the values by the body's outputs for as long as the condition holds on them.

    The condition gives one BOOL. The values keep their types, but their shapes may change.
    """
    values = list(initial)
    while _holds(context.call(cond_subgraph_index, values, counted=False)):
        values = context.call(body_subgraph_index, values)
    return values


def _holds(condition: list[Operand]) -> bool:
    require([each.spec.type for each in condition] == ["BOOL"], "the condition must be one BOOL tensor")
    return bool(single(condition[0].values, "the condition"))
