"""What a release offered and stored keeps working. Add to these; never change or regenerate what is here."""

import hashlib
import importlib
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
from circle_golden.store import Goldens
from circle_recipes.catalog import all_recipes
from circle_ref.cli import driver

STORED = Path(__file__).parent / "stored"
FORMAT_1 = STORED / "1"
RELEASED_IDS = {
    1: "268be84675e29fe38c6a7d7121a2db4fcde32c2b5b1c22237e1b84a6d3179728",
    2: "afe7a9439a587bd6342a5e7104a518061c9a0d506b90525af080e03e2126e547",
}
"""By edition, the digest of its case ids."""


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
                yield package.__name__, path, inspect.signature(each).parameters if has_signature else {}


def test_every_promised_name_is_there_with_its_parameters_in_order():
    offered = {f"{package}.{path}": parameters for package, path, parameters in public_interface()}
    for line in (STORED / "interface.txt").read_text().splitlines():
        name, *parameters = line.split()
        kept = [key for key, each in offered[name].items() if key in parameters or each.kind <= each.VAR_POSITIONAL]
        assert kept[: len(parameters)] == parameters, name
        added = [each for key, each in offered[name].items() if parameters and key not in parameters]
        assert all(each.default is not each.empty for each in added), name


@pytest.mark.parametrize("line", (STORED / "commands.txt").read_text().splitlines())
def test_every_promised_flag_is_understood(line, monkeypatch):
    program, *words = line.split()
    parsed = []

    def note(options):
        parsed.append(options)
        return 0

    if program == "circle-ref-interpreter":
        monkeypatch.setattr(driver, "_run", note)
        assert driver.main(words) == 0
    else:
        package = f"{program.replace('-', '_')}.cli"
        monkeypatch.setattr(importlib.import_module(f"{package}.{words[0]}"), "main", note)
        assert importlib.import_module(package).main(words) == 0
    assert [getattr(options, "others", []) for options in parsed] == [[]]


@pytest.mark.parametrize("edition", RELEASED_IDS)
def test_no_released_case_is_renamed_or_removed(edition):
    """An edit to a `@pairwise` declaration renames its cases. Leave it as it is, and stack another."""
    goldens = Goldens()
    cases = [(recipe.id, goldens.of(recipe.operator).get(recipe.id)) for recipe in all_recipes() if not recipe.refusal]
    ids = sorted(id for id, golden in cases if golden and golden.edition == edition)
    assert hashlib.sha256("\n".join(ids).encode()).hexdigest() == RELEASED_IDS[edition]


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
