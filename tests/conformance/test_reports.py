"""Groups of failures, scores, editions, and merging results."""

import json
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest

from circle_conformance.cli import main
from circle_conformance.describing.facts import UNKNOWN
from circle_conformance.known_failures import KnownFailures
from circle_conformance.levels.index import indexed
from circle_conformance.reports.record import run_record
from circle_conformance.reports.result_files import ResultFiles
from circle_conformance.reports.summary import summary_lines
from circle_conformance.runners.choice import RuntimeChoice
from circle_conformance.suite.outcome import outcome
from circle_conformance.suite.settings import Settings
from circle_conformance.suite.tally import Tally
from circle_golden.store import EDITION

pytestmark = pytest.mark.usefixtures("empty_folder")

FIRST_RELEASE = str(Path(__file__).parents[1] / "stored/1/results.json")


def case(id, kind, label="f32", channels=4, level="core", **options):
    operator, tensor = id.partition("/")[0], {"tensor": 0, "type": label, "shape": [1, channels]}
    model = {"name": operator, "inputs": [tensor], "outputs": [tensor], "options": options}
    fails = kind not in ("passed", "skipped")
    return {
        **UNKNOWN,
        "id": id,
        "operator": operator,
        "type": label,
        "kind": kind,
        "detail": "said",
        "level": level,
        "listed_kind": None,
        "listed_reason": None,
        "seconds": 0,
        "reproduce": "again",
        "surprise": "new failure" if fails else None,
        "gates": True,
        "fails": fails,
        "model": {"calls": 1, "operator_count": 1, "operators": [model]},
    }


def grid(verdict):
    axes = ("ADD", "MUL", "SUB"), ("f32", "qi8"), (3, 16, 64, 65, 96, 128), ("NONE", "RELU", "RELU6")
    return [
        case(f"{op}/x/{at}", verdict(op, label, size, fused), label, size, fused_activation_function=fused)
        for at, (op, label, size, fused) in enumerate(product(*axes))
    ]


def causes(cases):
    return {(each["cause"], each["kind"]): len(each["cases"]) for each in run_record("r", [], cases)["groups"]}


def test_each_planted_fault_is_one_group():
    def verdict(op, label, channels, fused):
        if op == "SUB":
            return "unsupported"
        if label == "qi8" and channels > 64:
            return "crashed"
        return "wrong" if op == "MUL" and fused != "NONE" else "passed"

    assert causes(grid(verdict)) == {
        ("SUB", "unsupported"): 36,
        ("ADD, MUL in qi8 with more than 64 input channels", "crashed"): 18,
        ("MUL with a fused activation", "wrong"): 18,
    }


def test_no_cause_is_made_up_for_a_lone_failure():
    cases = grid(lambda *case: "wrong" if case == ("ADD", "qi8", 65, "RELU") else "passed")
    assert causes(cases) == {("ADD in qi8", "wrong"): 1}


def test_the_summary_stays_short_and_ends_with_the_scores():
    cases = [case(f"OP{at}/x", "wrong", level="extended") for at in range(500)]
    cases += [case("A/good", "passed"), case("B/bad", "crashed"), case("C/x", "skipped")]
    lines = list(summary_lines(run_record("mine", ["no"] * 99, cases)))
    assert len(lines) < 80
    assert lines[0] == "B: 1 case crashed"
    assert lines[-4] == "core:     1 of 2 passed (50.0%), 1 crashed"
    assert lines[-3].startswith("extended: 1 of 502 passed (0.1%)")


def test_a_run_records_its_setup_and_its_draft_follows_the_groups(conformance):
    words = ["--runtime", "FAULTY:ForgetsActivations", "--op", "L2_POOL_2D", "--type", "f32", "--json", "run.json"]
    said = conformance("test", *words, "--write-known-failures", "known.toml")
    assert "L2_POOL_2D with a fused activation" in said
    (entry,) = KnownFailures([Path("known.toml")]).entries
    assert entry.reason.startswith("L2_POOL_2D with a fused activation")
    run = json.loads(Path("run.json").read_text())
    keys = "runtime_version", "arithmetic", "comparison", "precision", "edition"
    assert [run[key] for key in keys] == ["7.1", "litert", "exact", "float32", EDITION]


def test_newer_cases_gate_only_when_the_list_is_updated(conformance):
    old, new = (next(id for id, entry in indexed().items() if entry.edition == edition) for edition in (1, EDITION))
    Path("known.toml").write_text(f'[[failure]]\ncases = ["{old}"]\nkind = "wrong"\nreason = "why"\n')
    chosen, files = ["--id", old, "--id", new], ["--json", "r.json", "--report", "r.html", "--junitxml", "r.xml"]
    wrong = ["test", "--runtime", "FAULTY:AlwaysWrong", *chosen]
    said = conformance(*wrong, "--known-failures", "known.toml", *files)
    for text in (said, Path("r.html").read_text(), Path("r.xml").read_text()):
        assert "1 newer case ran, with 1 unexpected result. Newer cases do not gate" in text
    assert json.loads(Path("r.json").read_text())["passed"]
    assert ElementTree.parse("r.xml").find(".//failure") is None
    conformance(*wrong, "--write-known-failures", "known.toml")
    assert "newer" not in conformance(*wrong, "--known-failures", "known.toml")
    conformance("test", "--runtime", "FAULTY:Right", "--id", new, "--known-failures", "known.toml", status=1)


@pytest.mark.parametrize(("version", "count"), [("2.4.1", 0), ("2.4.10", 1), ("9.0", 1)])
def test_a_built_in_list_gates_on_all_cases_and_names_another_release(version, count):
    settings, tally = Settings(runtime=RuntimeChoice("litert")), Tally()
    tally.traits = {"runtime_version": version}
    assert settings.known.is_written_for("A/x", EDITION)
    assert sum(f"but this is {version}" in note for note in outcome(settings, tally)["notes"]) == count


def stored(name, cases, runtime="mine", **setup):
    ResultFiles(name).write(run_record(runtime, [], cases, setup={"level": "all", "shard": [1, 1], **setup}))
    return name


def shards(count, kind="passed", **setup):
    parts = range(1, count + 1)
    return [stored(f"{at}.json", [case(f"A/{at}", kind)], shard=[at, count], **setup) for at in parts]


def reported(*files, has_passed):
    assert main(["report", *files, "--json", "all.out", "--junitxml", "all.xml"]) == (not has_passed)
    assert ("<strong>passes</strong>" in Path("circle-report.html").read_text()) == has_passed
    assert (ElementTree.parse("all.xml").find(".//failure") is None) == has_passed
    run = json.loads(Path("all.out").read_text())
    assert run["passed"] == has_passed
    return run


def test_shards_merge_and_a_missing_or_doubled_one_is_named():
    first, second, third = shards(3)
    assert reported(third, first, second, has_passed=True)["scores"]["core"]["passed"] == 3
    assert reported(first, third, has_passed=False)["objections"] == ["missing shard: 2/3"]
    doubled = reported(first, second, third, third, has_passed=False)
    assert doubled["objections"] == ["doubled shard: 3/3 is in 3.json and 3.json"]
    assert doubled["counts"]["passed"] == 3


def test_shards_that_all_tested_nothing_do_not_pass():
    assert "nothing was tested" in reported(*shards(2, "skipped"), has_passed=False)["objections"][0]


def test_shards_of_different_releases_do_not_merge(capsys):
    first = stored("a.json", [case("A/1", "passed")], shard=[1, 2], runtime_version="1")
    second = stored("b.json", [case("A/2", "passed")], shard=[2, 2], runtime_version="2")
    assert main(["report", first, second]) == 1
    assert "missing shard: 2/2" in capsys.readouterr().out


def test_runs_stand_side_by_side_and_names_stay_text(capsys):
    before = stored("a.json", [case("A/<b>", "passed"), case("A/same", "passed")], "<i>")
    after = stored("b.json", [case("A/<b>", "wrong"), case("A/same", "passed")], "<i>")
    assert main(["report", before, after, FIRST_RELEASE, "--out", "page.html"]) == 1
    assert "The verdicts differ in 1 case." in capsys.readouterr().out
    page = Path("page.html").read_text()
    assert all(part in page for part in ("A/&lt;b&gt;", "&lt;i&gt; (b.json)", "litert"))
    assert not any(part in page for part in ("<b>", "<i>", "A/same"))


def test_results_of_the_first_release_open():
    assert reported(FIRST_RELEASE, has_passed=True)["counts"]["passed"] == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{", "not a readable result file"),
        ("[]", "not a file that"),
        ('{"format": 9, "passed": true, "cases": []}', "this release reads 1"),
        ('{"format": 1, "passed": true, "cases": [{"surprise": null}]}', "lacks 'id'"),
    ],
)
def test_a_bad_file_is_named_and_leaves_no_earlier_page(text, expected, capsys):
    assert main(["report", *shards(1)]) == 0
    Path("bad.json").write_text(text)
    assert main(["report", "bad.json"]) == 2
    assert expected in capsys.readouterr().err
    assert "<strong>fails</strong>" in Path("circle-report.html").read_text()


def test_a_report_replaces_no_input():
    (name,) = shards(1)
    before = Path(name).read_bytes()
    assert main(["report", name, "--json", name]) == 2
    assert Path(name).read_bytes() == before
