"""Several operators, in a row or in branches, which is where a runtime fuses and shares memory."""

from dataclasses import replace

import numpy as np

from circle_conformance.fuzzing.catalog import CHAIN, generates, links
from circle_conformance.fuzzing.sketch import CLAMPS, REAL, Sketch, reach, shape_of
from circle_recipes import Value
from circle_ref import CircleError, Interpreter

_MOST_ELEMENTS = 2000


def _with_shape(g: Sketch, x: Value) -> Value | None:
    """x with the shape that a run gives it, or None if nothing should follow it."""
    g.returns(x)
    try:
        (values,) = Interpreter(g.builder.build()).run([np.asarray(each.values) for each in g.inputs])
    except CircleError:
        return None
    return replace(x, shape=values.shape) if 0 < values.size <= _MOST_ELEMENTS else None


def _joined(g: Sketch, x: Value, other: Value) -> Value:
    """Two tensors of one shape and type, which may be the same tensor or an operand that is read already."""
    operands = g.shuffled([x, other])
    if x.type == other.type and shape_of(x) and g.one_in(4):
        return g.op("CONCATENATION", *operands, axis=g.axis(len(shape_of(x))))
    op = g.pick(("ADD", "MUL", "SUB"))
    out = g.result(x.type.label, reach(x) * reach(other) if op == "MUL" else reach(x) + reach(other))
    return g.op(op, *operands, out=out, fused_activation_function=g.pick(CLAMPS))


def _next(g: Sketch, x: Value, earlier: list[Value]) -> Value | None:
    if x.type.label in REAL and earlier[1:] and g.one_in(3):
        alike = [each for each in earlier + g.operands if (each.shape, each.type.label) == (x.shape, x.type.label)]
        return _joined(g, x, g.pick(alike))
    if not (fitting := [link for link in links() if link.takes(x)]):
        return None
    link = g.pick(fitting)
    return link.apply(g, link.operator, x)


@generates(CHAIN)
def chain(g: Sketch, _: str) -> list[Value]:
    """Each operator reads the newest tensor, or now and then an earlier one, which starts a branch."""
    g.is_mild = True
    tensors = [g.first(g.pick(REAL), g.shape(4, 4) if g.flag() else g.shape(1, 4))]
    continued, ends = set(), []
    for _step in range(g.pick((1, 2, 2, 3, 3, 4, 4, 5, 6))):
        x = g.pick(tensors) if g.one_in(4) else tensors[-1]
        if y := _next(g, x, tensors):
            continued.add(x.index)
            ends.append(y)
            tensors += filter(None, [_with_shape(g, y)])
    return [each for each in ends if each.index not in continued or g.one_in(4)]
