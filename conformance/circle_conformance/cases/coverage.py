"""Checks that the cases keep up with the kernels' declarations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import circle_ref
from circle_conformance.cases.reference import run_case
from circle_conformance.judging.compare import first_mismatch
from circle_recipes.catalog import Recipe
from circle_recipes.graph import Case
from circle_ref.inner import Event, all_kernels, definition_name
from circle_ref.model import Operator, Options, schema


def coverage_gaps(operator: str, recipes: Sequence[Recipe]) -> Iterator[str]:
    """What an operator's recipes leave untested."""
    cases = [recipe.build() for recipe in recipes if not recipe.refusal]
    if len(cases) == len(recipes):
        yield "it has no rejection case"
    yield from _untested_types(operator, cases)
    ignored = {name for kernel in all_kernels()[operator] for name in kernel.ignores}
    table = schema.options_table_of(operator.partition(".")[0])
    fields = schema.fields_of(table) if table else {}
    for name in ignored - fields.keys() if table else ():
        yield f"it ignores {name}, which is not one of its options"
    for name in fields.keys() - ignored:
        if not any(_depends_on(case, operator, name) for case in cases):
            yield f"no case's output changes when option {name} is reset, and no kernel ignores it"


def _untested_types(operator: str, cases: Sequence[Case]) -> Iterator[str]:
    reached = set()

    def note(event: Event) -> None:
        choice = event.choice
        if choice.kernel.operator == operator:
            reached.update(
                {(choice.kernel.function, None), (choice.kernel.function, choice.main and choice.main.label)}
            )

    for case in cases:
        run_case(case, observer=note)
    for kernel in all_kernels()[operator]:
        if missing := [
            label or "any type" for label in kernel.types or [None] if (kernel.function, label) not in reached
        ]:
            yield f"no case reaches {kernel.function.__name__} with {', '.join(sorted(missing))}"


def _depends_on(case: Case, name: str, option: str) -> bool:
    """Whether putting the option back to its default changes the outputs or makes the model invalid."""

    def reset(operator: Operator) -> Operator:
        if definition_name(operator) != name or operator.options is None:
            return operator
        kept = {key: value for key, value in operator.options.changed().items() if key != option}
        return replace(operator, options=Options(operator.options.table, **kept))

    subgraphs = tuple(replace(graph, operators=tuple(map(reset, graph.operators))) for graph in case.model.subgraphs)
    if subgraphs == case.model.subgraphs:
        return False
    try:
        outputs = run_case(replace(case, model=replace(case.model, subgraphs=subgraphs)))
    except circle_ref.CircleError:
        return True
    return first_mismatch(outputs, run_case(case)) is not None
