import pytest

from circle_conformance.judging.verdict import Result
from circle_conformance.known_failures import KnownFailures, writing
from circle_conformance.known_failures.patterns import Ids
from circle_conformance.known_failures.writing import write_known_failures
from circle_conformance.levels.index import indexed
from circle_golden.store import EDITION

IDS = ["A/x/n=1", "A/x/n=2", "A/y", "B/x", "B/y", "C/x", "D/x"]
BY_HAND = """\
# Ours.
format = 1

[[failure]]  # first
reason = 'TICKET-1'
kind   = "wrong"
cases  = [
    "A/*",  # all of them
    "B/x",  # this too
    "ELSEWHERE/*",
]

[[failure]]
cases = "C/x"
kind = "crashed"
reason = "TICKET-2"

# About the last one.
[[failure]]
cases = ["B/y"]
kind = "unsupported"
reason = "TICKET-3"
"""


@pytest.fixture
def rewritten(tmp_path):
    path = tmp_path / "known.toml"

    def write(text, kinds, detail="said", **more):
        if text is not None:
            path.write_bytes(text.encode())
        results = [Result(id, id.partition("/")[0], "f32", kind, detail) for id, kind in kinds.items()]
        write_known_failures(path, results, IDS, **more)
        once, known = path.read_bytes(), KnownFailures([path])
        for id, kind in kinds.items():
            assert kind in ("skipped", known.entry_for(id).kind if known.entry_for(id) else "passed")
        write_known_failures(path, results, IDS, **more)
        assert path.read_bytes() == once
        return once.decode()

    return write


def test_what_a_run_confirms_or_cannot_judge_stays(rewritten):
    assert rewritten(BY_HAND, {"A/y": "wrong", "B/x": "skipped", "D/x": "passed"}) == BY_HAND
    assert rewritten(BY_HAND, {}) == BY_HAND


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("kinds", "old", "new"),
    [
        ({"A/y": "passed"}, '"A/*"', '"A/x/*"'),
        ({"B/x": "passed"}, '    "B/x",  # this too\n', ""),
        ({"C/x": "passed"}, '[[failure]]\ncases = "C/x"\nkind = "crashed"\nreason = "TICKET-2"\n\n', ""),
        ({"D/x": "wrong"}, '3"\n', '3"\n\n[[failure]]\ncases = ["D/x"]\nkind = "wrong"\nreason = "said"\n'),
    ],
)
def test_only_the_lines_that_must_change_do(rewritten, saved, kinds, old, new):
    assert rewritten(saved(BY_HAND), kinds) == saved(BY_HAND.replace(old, new))


def test_a_case_does_not_fall_to_a_later_entry(rewritten):
    text = BY_HAND.replace('["B/y"]', '["B/*"]')
    assert '["B/y"]' in rewritten(text, {"B/x": "passed"})


def test_a_run_of_other_recipes_keeps_the_suites_cases(rewritten, tmp_path):
    rewritten('[[failure]]\ncases = "ABS/*"\nkind = "wrong"\nreason = "r"\n', {"ABS/mine": "passed"})
    assert KnownFailures([tmp_path / "known.toml"]).entry_for("ABS/not_finite").reason == "r"


def test_inline_tables_are_edited_too(rewritten):
    text = rewritten('failure = [{cases = ["C/x"], kind = "wrong", reason = "r"}]\n', {"C/x": "crashed"})
    assert text.count("kind") == 1


@pytest.mark.parametrize("detail", ["caf\udce9 \x1b[0m \0", "", '"""\\\n'])
def test_any_message_and_id_can_be_read_back(rewritten, detail):
    assert f"edition = {EDITION}" in rewritten(None, {"A/[caf\udce9]": "wrong", "B/x": "crashed"}, detail)


def test_new_entries_follow_their_groups(rewritten):
    text = rewritten(None, {"A/y": "wrong", "C/x": "wrong"}, groups={"A/y": "One cause", "C/x": "One cause"})
    assert 'cases = ["A/y", "C/x"]\nkind = "wrong"\nreason = "One cause"' in text


def test_another_list_is_taken_over(rewritten, tmp_path):
    (tmp_path / "other.toml").write_text(BY_HAND)
    assert "TICKET-2" in rewritten("format = 1\n", {"D/x": "passed"}, before=KnownFailures([tmp_path / "other.toml"]))


@pytest.fixture
def two_newer_cases(monkeypatch):
    entry = next(iter(indexed().values()))._replace(edition=EDITION)
    monkeypatch.setattr(writing, "indexed", lambda: {"B/x": entry, "D/x": entry})


@pytest.mark.usefixtures("two_newer_cases")
def test_a_newer_case_gates_once_it_has_run_and_the_edition_rises_once_all_have(rewritten, tmp_path):
    partly = rewritten(BY_HAND, {"D/x": "passed"})
    assert partly == BY_HAND.replace("format = 1\n", f'format = 1\nedition_{EDITION} = ["D/x"]\n')
    known = KnownFailures([tmp_path / "known.toml"])
    assert [known.is_written_for(id, EDITION) for id in ("B/x", "D/x")] == [False, True]
    assert not known.is_written_for("D/x", EDITION + 1)
    assert rewritten(partly, {"B/x": "wrong"}) == BY_HAND.replace("format = 1\n", f"format = 1\nedition = {EDITION}\n")


@pytest.mark.usefixtures("two_newer_cases")
def test_cases_that_the_gate_never_runs_do_not_hold_the_edition_back(rewritten):
    assert f"edition = {EDITION}" in rewritten(BY_HAND, {"D/x": "passed"}, out_of_scope={"B/x"})


def test_patterns_are_wide_but_match_no_other_case():
    failing = ["A/x/n=1", "A/y/n=1", "A/y/n=2", "B/[z]", "C/p", "C/q"]
    assert Ids([*failing, "A/x/n=10"]).patterns_for(failing) == ["A/x/n=1", "A/y/*", "B/[[]z]", "C/*"]
