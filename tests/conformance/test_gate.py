import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from circle_conformance.known_failures import KnownFailures
from circle_ref import CircleError

OWN = ["--recipes", "OWN_CASES"]
FAULTY = ["--runtime", "FAULTY:Faulty"]
PLANTED = {
    "ABS/mine": "wrong",
    "COS/mine": "timed out",
    "EXP/mine": "unsupported",
    "FLOOR/mine": "wrong",
    "MUL/mine_quantized": "passed",
    "NEG/mine": "wrong",
    "RELU/mine": "passed",
    "SIN/mine": "crashed",
}


def known(*entries):
    text = "".join(f'[[failure]]\ncases = ["{case}"]\nkind = "{kind}"\nreason = "why"\n' for case, kind in entries)
    Path("known.toml").write_text(text)
    return ["--known-failures", "known.toml"]


@pytest.mark.parametrize(
    "runtime",
    [FAULTY, ["--command", f"{shlex.quote(sys.executable)} 'FAULTY' {{model}} {{input_prefix}} {{output_prefix}}"]],
    ids=["adapter", "command"],
)
def test_each_fault_gets_its_verdict_and_the_run_goes_on(verdicts, runtime):
    assert verdicts(*runtime, *OWN, "--timeout", "6", "--junitxml", "junit.xml", status=1) == PLANTED
    assert len(ElementTree.parse("junit.xml").findall(".//failure")) == 6


def test_a_failure_shows_the_worst_element_and_a_command_that_reproduces_it(conformance):
    lines = conformance("test", *FAULTY, *OWN, "--op", "neg,relu", status=1).splitlines()
    at = lines.index("WRONG (new failure): NEG/mine")
    assert "the worst, at [" in lines[at + 1]
    assert "tolerance 0" in lines[at + 1]
    assert "0 passed, 1 wrong" in conformance(*shlex.split(lines[at + 2])[1:], status=1)


@pytest.mark.parametrize(
    ("entries", "status", "text"),
    [
        ([("NEG/*", "wrong"), ("SIN/*", "crashed"), ("COS/*", "timed out")], 0, "; 0 unexpected"),
        ([("NEG/*", "wrong")], 1, "CRASHED (new failure)"),
        ([("NEG/*", "wrong"), ("SIN/*", "wrong")], 1, "changed failure, listed as wrong"),
        ([("[NR]*", "wrong"), ("SIN/*", "crashed")], 1, "stale entry, listed as wrong"),
        ([("NEG/*", "wrong"), ("SIN/*", "crashed"), ("GONE/*", "wrong")], 1, "'GONE/*' matches no case"),
    ],
)
def test_the_gate(conformance, entries, status, text):
    assert text in conformance("test", *FAULTY, *OWN, "--op", "NEG,RELU,SIN", *known(*entries), status=status)


def test_a_written_list_passes_and_keeps_reasons_and_other_cases(conformance):
    known(("NEG/*", "wrong"), ("RELU/*", "wrong"), ("COS/*", "timed out"))
    chosen = [*FAULTY, *OWN, "--op", "NEG,RELU,SIN,EXP"]
    conformance("test", *chosen, "--write-known-failures", "known.toml")
    written = KnownFailures([Path("known.toml")])
    assert written.entry_for("NEG/mine").reason == written.entry_for("COS/mine").reason == "why"
    assert "no EXP here" in written.entry_for("EXP/mine").reason
    conformance("test", *chosen, "--known-failures", "known.toml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[failure]\n", "line 1"),
        ('[[failures]]\ncases = ["A"]', "failures"),
        ('[[failure]]\ncases = ["A"]\nkind = "bad"\nreason = "r"', "failure 1: kind must be one of"),
        ('[[failure]]\ncases = ["A"]\nkind = "wrong"', "cases, kind and reason"),
        ("format = 2", "this release reads 1"),
    ],
)
def test_a_bad_list_names_its_fault(tmp_path, text, expected):
    (tmp_path / "k.toml").write_text(text)
    with pytest.raises(CircleError, match=expected):
        KnownFailures([tmp_path / "k.toml"])


def test_a_list_saved_on_windows_reads_alike(tmp_path):
    (tmp_path / "k.toml").write_bytes(
        '\ufeff[[failure]]\r\ncases = "A/*"\r\nkind = "wrong"\r\nreason = "é"\r\n'.encode()
    )
    assert KnownFailures([tmp_path / "k.toml"]).entry_for("A/b").reason == "é"


def test_a_run_that_tested_nothing_does_not_pass(conformance):
    only_unsupported = [*FAULTY, *OWN, "--op", "EXP", *known(("EXP/*", "unsupported"))]
    assert "nothing was tested" in conformance("test", *only_unsupported, status=1)
    assert "no case matches" in conformance("test", *FAULTY, *OWN, "--op", "NONE", status=2)
    conformance("test", *FAULTY, *OWN, "-k", "nothing", status=1)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--runtime", "nothing"], "there is no runtime 'nothing'"),
        (["--runtime", "missing_module:Class"], "missing_module"),
        (["--command", "missing-program {model} {output_prefix}"], "found no executable"),
    ],
)
def test_an_unusable_runtime_gives_status_2(conformance, arguments, expected):
    assert expected in conformance("test", *arguments, *OWN, status=2)


def test_one_step_is_allowed_on_request(verdicts):
    chosen = ["--runtime", "FAULTY:OneStepOff", *OWN, "--type", "INT8"]
    assert verdicts(*chosen, status=1) == {"MUL/mine_quantized": "wrong"}
    assert verdicts(*chosen, "--compare", "one-step") == {"MUL/mine_quantized": "passed"}


def test_shards_make_up_the_whole(verdicts):
    first, second = (verdicts("--runtime", "FAULTY:Right", *OWN, "--shard", f"{part}/2") for part in (1, 2))
    assert sorted([*first, *second]) == sorted(PLANTED)


def test_local_and_socket_workers_report_to_the_controller(verdicts):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            server.stdout.readline()
            workers = ["--dist", "load", "--tx", "popen", "--tx", f"socket={address}//chdir={Path.cwd()}"]
            assert verdicts(*FAULTY, *OWN, "--timeout", "3", *workers, status=1) == PLANTED
        finally:
            server.kill()


def test_an_entry_point_names_a_runtime(verdicts, monkeypatch):
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text("[circle_conformance.runtimes]\nmine = faulty:Right\n")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    assert verdicts("--runtime", "mine", *OWN, "--op", "RELU") == {"RELU/mine": "passed"}


def test_own_goldens_show_each_kind_of_drift(conformance):
    own = [*OWN, "--goldens", "goldens"]
    conformance("golden", "update", *own, "--confirm", "FAULTY:OneStepOff")
    conformance("golden", "check", *own)
    assert '"confirmed_by":[]' in Path("goldens/MUL.jsonl").read_text()
    untouched = Path("goldens/SIN.jsonl").read_text()
    assert "OneStepOff" in untouched
    header, line = Path("goldens/NEG.jsonl").read_text().splitlines()
    moved = json.loads(line)
    moved["outputs"][0][0]["values"][2] += 0.001
    Path("goldens/NEG.jsonl").write_text(f"{header}\n{json.dumps(moved)}\n")
    Path("goldens/ABS.jsonl").unlink()
    Path("goldens/GONE.jsonl").write_text(f"{header}\n{line.replace('NEG', 'GONE')}\n")
    out = conformance("golden", "check", *own, status=1)
    assert "NEG/mine: output 0: 1 of 4 elements are wrong; the worst, at [2]" in out
    assert "ABS/mine: the case has no golden" in out
    assert "GONE/mine: the golden has no case" in out
    conformance("golden", "update", *own)
    conformance("golden", "check", *own)
    assert Path("goldens/SIN.jsonl").read_text() == untouched


def test_a_users_golden_outlives_a_moved_error_bound_and_updating_it_keeps_the_confirmation(conformance):
    own = [*OWN, "--goldens", "goldens", "--op", "SIN"]
    conformance("golden", "update", *own, "--confirm", "FAULTY:OneStepOff")
    path = Path("goldens/SIN.jsonl")
    written = path.read_text()
    header, golden = map(json.loads, written.splitlines())
    golden["bounds"][1] *= 1.01
    path.write_text(f"{json.dumps(header)}\n{json.dumps(golden)}\n")
    conformance("golden", "check", *own)
    conformance("golden", "update", *own)
    assert path.read_text() == written
    del golden["bounds"]
    path.write_text(f"{json.dumps(header)}\n{json.dumps(golden)}\n")
    conformance("golden", "check", *own)


def test_a_folder_of_recipe_files_is_a_suite_and_names_stay_text(verdicts):
    Path("recipes/<b>").mkdir(parents=True)
    Path("recipes/<b>/test.recipe").write_text(
        'operand { name: "x" type: FLOAT32 shape { dim: 3 } }\noperand { name: "y" type: FLOAT32 shape { dim: 3 } }\n'
        'operation { type: "Neg" input: "x" output: "y" }\ninput: "x"\noutput: "y"\n'
    )
    assert verdicts("recipes", *FAULTY, "--report", "page.html", status=1) == {"NEG/<b>": "wrong"}
    page = Path("page.html").read_text()
    assert "NEG/&lt;b&gt;" in page
    assert "<b>" not in page


@pytest.mark.parametrize("options", [[], ["-n", "16"], ["-x"]])
def test_a_runtime_that_cannot_start_is_reported_in_one_line(conformance, options):
    """The first worker to say so ends the others, some of which are only just starting."""
    said = conformance("test", "--command", "missing {model} {output_prefix}", "--op", "ABS", *options, status=2)
    assert said.splitlines()[-1] == "circle-conformance: invalid input: found no executable 'missing'"
