"""Self-contained HTML pages. Autoescaping keeps every name from a model as text."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from circle_conformance.judging.verdict import FAILURES
from circle_ref.inner import write_text

_WORST_FIRST = ("wrong", "crashed", "timed out", "unsupported", "passed", "unchanged", "skipped")


def write_page(path: str, template: str, **values: Any) -> None:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    write_text(path, environment.get_template(template).render(values))


def write_suite_report(path: str, run: Mapping[str, Any]) -> None:
    """A grid of operators by types, whose cells open into their failures."""
    grouped: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for case in run["cases"]:
        grouped[case["operator"]][case["type"]].append(case)
    grid = {operator: {label: _cell(cases) for label, cases in row.items()} for operator, row in grouped.items()}
    labels = [label for label, _ in Counter(case["type"] for case in run["cases"]).most_common()]
    write_page(path, "suite.html", run=run, grid=grid, labels=labels)


def _cell(cases: Sequence[Any]) -> dict[str, Any]:
    kinds = Counter(case["kind"] for case in cases)
    return {
        "kind": next(kind for kind in _WORST_FIRST if kinds[kind]),
        "passed": kinds["passed"],
        "run": len(cases) - kinds["skipped"] - kinds["unchanged"],
        "is_surprise": any(case["fails"] for case in cases),
        "failures": [case for case in cases if case["surprise"] or case["kind"] in FAILURES],
    }
