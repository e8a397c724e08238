"""The suite's patterns, in other sizes, joined to each other, and with several near misses at once."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from circle_conformance.fuzzing.catalog import generates
from circle_conformance.fuzzing.sketch import Sketch
from circle_recipes import Graph, Value
from circle_recipes.families.patterns.kit.declaring import PATTERN, Pattern, all_patterns
from circle_recipes.families.patterns.kit.draft import Draft, Tensor
from circle_recipes.families.patterns.kit.variations import KINDS
from circle_recipes.families.patterns.kit.writing import written
from circle_ref import CircleError, Interpreter
from circle_ref.inner import Stream

Change = Callable[[Draft], None]
"""It raises ValueError where it does not apply."""

_MOST_ELEMENTS = 20_000
_DTYPES = ("f32", "f32", "f32", "qi8", "qi8", "qu8", "qi16")


@cache
def _patterns(dtype: str) -> list[Pattern]:
    """Custom operators are left to the suite."""
    declared = [each for _, each in sorted(all_patterns().items()) if dtype in each.kinds]
    return [each for each in declared if not any("." in member.name for member in each.draft().members())]


def _is_smooth(draft: Draft) -> bool:
    """Whether it stays in one type. A rounding after another pattern could magnify the least error to a whole step."""
    tensors = [each for member in draft.members() for each in (*member.operands, *member.results)]
    return not any(draft.numbered("FAKE_QUANT")) and all(each.role == "indices" or not each.label for each in tensors)


def _resize(channels: int, growth: Sequence[int], units: int, draft: Draft) -> None:
    for x in draft.tensors("input"):
        if isinstance(x.shape, tuple):
            x.shape = (*(size + more for size, more in zip(x.shape[:-1], growth, strict=False)), channels)
    for weights in draft.tensors("weights"):
        if isinstance(weights.shape, tuple) and weights.shape[:1] == (4,):
            weights.shape = (units, *weights.shape[1:])


def _attach(following: Callable[[], Draft], place: int, draft: Draft) -> None:
    """Makes a result the input of another pattern. Unless that result is an output, the graph branches there."""
    second, results = following(), [each for member in draft.members()[::-1] for each in member.results]
    source, inputs = results[place % len(results)], second.tensors("input")
    if not (_is_smooth(draft) and _is_smooth(second) and inputs and (inputs[0].between or (0,))[0] < 0):
        raise ValueError("the second pattern cannot take just any values")

    def replaced(tensor: Tensor) -> Tensor:
        return source if tensor is inputs[0] else tensor

    for member in second.members():
        member.operands = [replaced(each) for each in member.operands]
        for each in member.operands:
            each.beside = each.beside and replaced(each.beside)
    draft.outputs = [each for each in draft.outputs if each is not source] + second.outputs


def _vary(kind: str, place: int, draft: Draft) -> None:
    if not (found := list(KINDS[kind](draft))):
        raise ValueError(f"no variation of the kind {kind} applies")
    found[place % len(found)].apply()


def _changed(start: Callable[[], Draft], changes: Sequence[Change]) -> Draft:
    draft = start()
    for change in changes:
        change(draft)
    return draft


def _fits(start: Callable[[], Draft], changes: Sequence[Change], dtype: str) -> bool:
    """Whether the changes leave a valid model of a fair size, with finite results. Shapes often forbid one."""
    trial = Graph(Stream("trial"))
    try:
        with np.errstate(all="raise", under="ignore"):
            case = trial.case("trial", written(trial, _changed(start, changes), dtype))
        interpreter = Interpreter(case.model)
        outputs = [each for call in case.calls for each in interpreter.run(call.inputs)]
    except (ValueError, LookupError, FloatingPointError, CircleError):
        return False
    return all(0 < each.size <= _MOST_ELEMENTS and np.isfinite(each).all() for each in outputs)


def _some_form(g: Sketch, pattern: Pattern, dtype: str) -> Callable[[], Draft]:
    return partial(pattern.draft, g.pick(["plain", *pattern.forms_in(dtype)]))


@generates(PATTERN)
def pattern(g: Sketch, _: str) -> list[Value]:
    dtype = g.pick(_DTYPES)
    return _grown(g, g.pick(_patterns(dtype)), dtype)


def starting_with(g: Sketch, name: str) -> list[Value]:
    first = all_patterns()[name]
    return _grown(g, first, g.pick([dtype for dtype in _DTYPES if dtype in first.kinds]))


def _grown(g: Sketch, first: Pattern, dtype: str) -> list[Value]:
    start = _some_form(g, first, dtype)
    wishes: list[Change] = []
    if g.flag():
        wishes.append(partial(_resize, g.length(), (g.integer(0, 1), *g.sizes(3, 3, 0)), g.length()))
    for _count in range(g.integer(0, 2)):
        wishes.append(partial(_attach, _some_form(g, g.pick(_patterns(dtype)), dtype), g.pick((0, 0, 1, 2))))
    # Mostly the kinds that are known to matter here. Converters write quantized constants in fewer forms.
    own = [kind for kind in first.kinds.get("f32", ()) if kind in KINDS]
    kinds = [*own * 3, *sorted(KINDS)] if dtype == "f32" else sorted(KINDS.keys() - {"fed", "shared"})
    wishes += [partial(_vary, g.pick(kinds), g.integer(0, 11)) for _count in range(g.integer(0, 3))]
    changes: list[Change] = []
    for wish in wishes:
        if _fits(start, [*changes, wish], dtype):
            changes.append(wish)
    return written(g, _changed(start, changes), dtype)
