"""The slips of a new user. None may end in a green run, a lost file or a traceback."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_conformance import Oracle, Runtime
from circle_conformance.cases.reference import Reference
from circle_conformance.cli import main
from circle_conformance.judging.comparison import Comparison
from circle_conformance.runners.command import Command
from circle_conformance.runners.runner import judge
from circle_conformance.selection import Selection
from circle_conformance.suite.settings import Settings
from circle_recipes.graph import Call, Case

OWN_CASES = str(Path(__file__).with_name("own_cases.py"))
X = np.float32([1, 2])


def absolute(size=2, has_output=True):
    b = circle_ref.Builder()
    y = b.tensor("FLOAT32", (size,), name="y")
    b.operator("ABS", [b.input("FLOAT32", (size,), name="x")], [y])
    b.outputs = [y] if has_output else []
    return b.build()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    circle_ref.save(absolute(), "m.circle")
    circle_ref.save(absolute(size=3), "longer.circle")
    circle_ref.save(absolute(has_output=False), "mute.circle")
    np.save("x.npy", X)
    shutil.copy(OWN_CASES, "own.py")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("test own.py --runtime litert --op ABS,FLOR", "operator 'FLOR'; the nearest is FLOOR"),
        ("export out own.py --id ABS/mine --id NEG/mien", "no case matches the id 'NEG/mien'"),
        ("export out m.circle --type i64 --shard 99/99", "no case matches the selection"),
        ("test litert", "write --runtime litert"),
        ("test own.py --runtime litert --json .", "it is a folder"),
        ("golden update --goldens mine --op ABS", "--goldens needs the --recipes"),
        ("export m.circle out", "m.circle exists and is not an export"),
        ("export out ./missing.circle", "there is no file or folder ./missing.circle"),
        ("export out m.circle --steps 2 --op NEG", "no other choice"),
        ("export out m.circle --inputs x.npy --seed 1", "do not go with --inputs"),
        ("diff m.circle --runtime litert --tolerance 1", "--tolerance is for two models"),
        ("diff m.circle m.circle --compare one-step", "--compare is for a runtime"),
        ("diff m.circle m.circle --report missing/page.html", "its folder does not exist"),
        ("diff m.circle longer.circle", "the second model: input 0 ('x')"),
        ("diff mute.circle mute.circle", "no outputs to compare"),
    ],
)
def test_a_slip_is_named(capsys, line, expected):
    assert main(line.split()) == 2
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize("tolerance", ["nan", "inf", "-1"])
def test_a_tolerance_must_be_able_to_fail(tolerance):
    with pytest.raises(SystemExit, match="2"):
        main(["diff", "m.circle", "m.circle", "--tolerance", tolerance])
    with pytest.raises(circle_ref.InvalidInputError, match="finite"):
        Oracle().assert_outputs(absolute(), [X], [X + 1], atol=float(tolerance))


def test_options_may_stand_between_positional_arguments():
    assert main(["export", "out", "--layout", "npz", "m.circle"]) == 0
    assert main(["diff", "m.circle", "--tolerance", "1", "m.circle"]) == 0


def test_an_export_does_not_replace_its_source_or_the_working_folder(capsys, monkeypatch):
    assert main(["export", "circle-diff", "m.circle", "longer.circle"]) == 0
    inner = "circle-diff/ABS/m.circle/model.circle"
    assert main(["export", "circle-diff", inner]) == 2
    assert main(["diff", inner, "--runtime", "litert"]) == 2
    assert capsys.readouterr().err.count(f"it holds {inner}") == 2
    monkeypatch.chdir("circle-diff/ABS")
    assert main(["export", "..", "../../m.circle"]) == 2
    assert Path("longer.circle").is_dir()


def test_a_zipped_package_in_a_folder_is_a_case():
    Path("package/metadata").mkdir(parents=True)
    Path("package/metadata/MANIFEST").write_text('{"models": ["m.circle"], "model-types": ["circle"]}')
    shutil.copy("m.circle", "package")
    shutil.make_archive("models/package", "zip", "package")
    assert [recipe.id for recipe in Selection(["models"]).cases] == ["ABS/package.zip"]


def test_a_broken_python_recipe_fails_the_run(conformance):
    with Path("own.py").open("a") as file:
        file.write("\n@cases('NEG')\ndef typo(g):\n    return g.inptu()\n")
        file.write("\n@cases('ABS')\ndef invalid(g):\n    return g.op('ABSS', g.input('f32', (2,)))\n")
    assert "NEG/typo: the recipe raised AttributeError" in conformance("export", "out", "own", "--op", "NEG", status=2)
    assert "ABSS" in conformance("test", "own.py", "--runtime", "FAULTY:Right", "--op", "ABS", status=1)


def test_a_model_without_outputs_passes_nothing(conformance):
    assert "nothing was tested" in conformance("test", "mute.circle", "--runtime", "FAULTY:Right", status=1)
    with pytest.raises(circle_ref.InvalidInputError, match="no outputs"):
        Oracle().assert_outputs("mute.circle", [X], [])


def test_a_path_after_pytest_options_is_not_ignored(conformance):
    Path("models").mkdir()
    out = conformance("test", "own.py", "--runtime", "FAULTY:Right", "-x", "models", status=2)
    assert "write --recipes models" in out


def test_stopping_workers_at_the_first_failure_is_a_failure(verdicts):
    found = verdicts("own.py", "--runtime", "FAULTY:Faulty", "--op", "NEG,RELU", "-x", "-n", "1", status=1)
    assert found["NEG/mine"] == "wrong"


def test_the_reproducing_command_keeps_the_limits():
    assert "--limit nesting=99 --id A/b" in Settings(limits={"nesting": 99}).reproduction("A/b")


@pytest.mark.parametrize(
    ("script", "kind", "detail"),
    [
        ("#!/bin/sh\nmkdir $1.cache && cp ${2}0 ${3}0", "passed", ""),
        ("#!/bin/sh\ncp ${2}0 ${3}0; cp ${2}0 ${3}1", "wrong", "there is a file model.circle.output1"),
        ("no first line", "crashed", "cannot start ./runner"),
    ],
)
def test_untidy_executables(script, kind, detail):
    Path("runner").write_text(script)
    Path("runner").chmod(0o755)
    reference = Reference(Case("model", absolute(), (Call((X,)),)))
    with Command("./runner {model} {input_prefix} {output_prefix}") as runner:
        for _ in range(2):
            verdict = judge(runner, reference, reference.outputs, Comparison())
            assert verdict.kind == kind
            assert detail in verdict.detail


def test_the_oracle_names_misuse():
    class Local(Runtime):
        pass

    with Oracle() as oracle:
        with pytest.raises(circle_ref.InvalidInputError, match="top level"):
            oracle.assert_runtime(Local, absolute())
        with pytest.raises(circle_ref.InvalidInputError, match="not a Model object"):
            oracle.assert_runtime(absolute(), "litert")
        with pytest.raises(circle_ref.InvalidInputError, match=r"outputs are \['y'\]"):
            oracle.assert_outputs(absolute(), [X], {"z": X})
