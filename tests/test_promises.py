"""What a release offered and stored keeps working. Add to these; never change or regenerate what is here."""

import inspect
from pathlib import Path

import pytest

import circle_conformance
import circle_recipes
import circle_ref
import circle_ref.model
from circle_conformance.cases.goldens import golden_problem
from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.known_failures import KnownFailures
from circle_conformance.selection import Selection

STORED = Path(__file__).parent / "stored"
FORMAT_1 = STORED / "1"


def public_interface():
    """A line for each public name, method and parameter."""
    for package in (circle_ref, circle_ref.model, circle_conformance, circle_recipes):
        for name in package.__all__:
            thing = getattr(package, name)
            members = vars(thing).items() if inspect.isclass(thing) else ()
            named = {name: thing} | {f"{name}.{key}": value for key, value in members if not key.startswith("_")}
            for path, each in named.items():
                is_error = inspect.isclass(each) and issubclass(each, Exception)
                has_signature = inspect.isfunction(each) or (inspect.isclass(each) and not is_error)
                yield package.__name__, path, list(inspect.signature(each).parameters) if has_signature else []


def test_every_promised_name_is_there_with_its_parameters_in_order():
    offered = {f"{package}.{path}": parameters for package, path, parameters in public_interface()}
    for line in (STORED / "interface.txt").read_text().splitlines():
        name, *parameters = line.split()
        assert [each for each in offered[name] if each in parameters] == parameters, name


def test_stored_goldens_hold():
    selection = Selection(recipes=[str(FORMAT_1 / "cases.py")], goldens=str(FORMAT_1 / "goldens"))
    goldens = selection.golden_store.of("FULLY_CONNECTED")
    assert [golden.confirmed_by for golden in goldens.values()] == [("litert",)] * 2
    assert [golden_problem(Reference(each.build()), goldens[each.id]) for each in selection.cases] == [None] * 2


@pytest.mark.parametrize("layout", ["raw", "npz"])
def test_a_stored_export_opens_whole(layout):
    selection = Selection(exported=str(FORMAT_1 / f"export_{layout}"))
    (reference,) = (selection.reference(recipe, "litert") for recipe in selection.cases)
    assert [call.reset for call in reference.case.calls] == [False, True]
    assert reference.bounds()[1][0].any()
    assert first_mismatch(run_case(reference.case), reference.outputs) is None
    assert reference.model == circle_ref.load(FORMAT_1 / "model.recipe")


def test_a_stored_list_of_known_failures_opens():
    entry = KnownFailures([FORMAT_1 / "known.toml"]).entry_for("FULLY_CONNECTED/stored/dtype=qi8")
    assert (entry.kind, entry.reason) == ("timed out", "An example.")
