"""Operators that run other subgraphs.

Values are bound by position. They keep their type, and are requantized where the two sides' scales differ.
"""

from collections.abc import Hashable, Mapping, Sequence

from circle_ref.dispatch import Context, Operand, TensorSpec, kernel
from circle_ref.errors import LimitError, require
from circle_ref.shapes import single


@kernel("IF", types=())
def if_else(
    condition: Operand,
    *values: Operand,
    then_subgraph_index: int,
    else_subgraph_index: int,
    outputs: tuple[TensorSpec, ...],
    context: Context,
) -> list[Operand]:
    """Run one of two subgraphs on the values: `then` if the condition, one BOOL, is true, and `else` otherwise.

    Both take the values' types and give the outputs' types. The shapes that they give may differ.
    """
    for index in (then_subgraph_index, else_subgraph_index):
        require_subgraph_types(context, index, [each.spec.type for each in values], [each.type for each in outputs])
    require(condition.spec.type == "BOOL", f"the condition must be BOOL, not {condition.spec.type}")
    return context.call(then_subgraph_index if _holds(condition) else else_subgraph_index, values)


@kernel("WHILE", types=())
def while_loop(
    *initial: Operand, cond_subgraph_index: int, body_subgraph_index: int, context: Context
) -> list[Operand]:
    """Replace the values by the body's outputs for as long as the condition holds on them, and give the last ones.

    The condition gives one BOOL. The values keep their types, but their shapes may change.
    A run that passes `Limits.loop_iterations` is refused, and so is a loop in which an iteration changes nothing.
    """
    carried = [each.spec.type for each in initial]
    require_subgraph_types(context, cond_subgraph_index, carried, ["BOOL"])
    require_subgraph_types(context, body_subgraph_index, carried, carried)
    values, state = list(initial), dict(context.state)
    while _holds(*context.call(cond_subgraph_index, values, counted=False)):
        old_values, values = values, context.call(body_subgraph_index, values)
        if _are_same(old_values, values) and _is_same_state(state, context.state):
            raise LimitError("the loop never ends, because an iteration changes nothing (loop_iterations)")
        state = dict(context.state)
    return values


def _are_same(old: Sequence[Operand], new: Sequence[Operand]) -> bool:
    """Bit for bit. The smallest are compared first, since one of those is usually a counter."""
    pairs = sorted(zip(old, new, strict=True), key=lambda pair: pair[0].values.size)
    return all(a.spec is b.spec and a.shape == b.shape and a.values.tobytes() == b.values.tobytes() for a, b in pairs)


def _is_same_state(old: Mapping[Hashable, object], new: Mapping[Hashable, object]) -> bool:
    return old.keys() == new.keys() and all(old[key] is new[key] for key in old)


@kernel("CALL", types=(), source="onert")
def call(*values: Operand, subgraph: int, outputs: tuple[TensorSpec, ...], context: Context) -> list[Operand]:
    """Run a subgraph on the values, and give its outputs. It may call itself, to the depth of `Limits.nesting`."""
    require_subgraph_types(context, subgraph, [each.spec.type for each in values], [each.type for each in outputs])
    return context.call(subgraph, values)


@kernel("CALL_ONCE", types=())
def call_once(*, init_subgraph_index: int, context: Context) -> None:
    """Run a subgraph that has no inputs or outputs, unless any CALL_ONCE has run it since the last reset.

    Models fill their variables and hash tables in this way.
    """
    if ("initialized", init_subgraph_index) not in context.state:
        require_subgraph_types(context, init_subgraph_index, [], [])
        context.call(init_subgraph_index, [])
        context.state["initialized", init_subgraph_index] = True


def _holds(condition: Operand) -> bool:
    return bool(single(condition.values, "the condition"))


def require_subgraph_types(context: Context, index: int, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Checked ahead, so that a subgraph which does not fit is refused even in a run that would not reach it."""
    graph = context.subgraph(index)
    for verb, tensors, wanted in (("take", graph.inputs, inputs), ("give", graph.outputs, outputs)):
        found = [graph.tensors[tensor].type for tensor in tensors]
        require(found == list(wanted), f"subgraph {index} must {verb} ({', '.join(wanted)}), not ({', '.join(found)})")
