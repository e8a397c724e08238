"""Several operators in a row, which is where a runtime fuses and shares memory."""

from dataclasses import replace

import numpy as np

from circle_conformance.fuzzing.catalog import CHAIN, generates, links
from circle_conformance.fuzzing.sketch import REAL, Sketch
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


@generates(CHAIN)
def chain(g: Sketch, _: str) -> list[Value]:
    g.is_mild = True
    x: Value | None = g.first(g.pick(REAL), g.shape(4, 4) if g.flag() else g.shape(1, 4))
    results: list[Value] = []
    for _step in range(g.pick((1, 2, 2, 3, 3, 4, 4))):
        x = _with_shape(g, results[-1]) if results else x
        if x is None or not (fitting := [link for link in links() if link.takes(x)]):
            break
        link = g.pick(fitting)
        results.append(link.apply(g, link.operator, x))
    return [*(each for each in results[:-1] if g.one_in(4)), results[-1]]
