"""Find the operator where a runtime goes wrong on a model, or where two models part.

diff MODEL --runtime NAME  checks the outputs, then replays each operator alone on the reference's inputs, and
                           writes each diverging one as a case that stands alone.
diff MODEL OTHER           runs both on the reference, and exits with 1 unless their outputs agree.
"""

import argparse
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.cli import options as shared
from circle_conformance.diff.against_runtime import compared, operators_compared
from circle_conformance.diff.between_models import TwoModels, no_stale_record, write_record
from circle_conformance.diff.other_standards import other_standard
from circle_conformance.diff.plot import no_stale_report, write_diff_report
from circle_conformance.diff.rows import Row
from circle_conformance.diff.summary import summarized
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.equivalence.trials import DEFAULT_SEEDS, Trial, seeded_trials
from circle_conformance.export.layouts import EXPORT
from circle_conformance.export.writing import export
from circle_conformance.fuzzing.faults import explanation, faults_of
from circle_conformance.judging.verdict import FAILURES
from circle_conformance.profiles import Fault
from circle_conformance.runners.runner import Runner
from circle_recipes.graph import Case
from circle_ref import InvalidInputError
from circle_ref.inner import calls_from, frame, holds_anything, keeping_inputs, require_no_input, require_outside


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("other", nargs="?", metavar="OTHER", help="a second model, in place of a runtime")
    shared.add_runtime(parser, with_converter=False)
    help = "input files as for circle-ref run (default: seeded)"
    parser.add_argument("--inputs", nargs="+", default=[], metavar="FILE", help=help)
    parser.add_argument("--seed", type=int, metavar="N", help="the seed of the seeded inputs (default: 0)")
    parser.add_argument("--signature", metavar="KEY", help="the signature to run (default: subgraph 0)")
    help = f"for two models: how many seeds to try, counting up from --seed (default: {DEFAULT_SEEDS})"
    parser.add_argument("--seeds", type=shared.count, metavar="N", help=help)
    parser.add_argument("--json", metavar="FILE", help="for two models: write the outcome as JSON")
    help = "the folder for the cases of diverging operators (default: %(default)s)"
    parser.add_argument("--out", default="circle-diff", metavar="FOLDER", help=help)
    parser.add_argument("--report", metavar="FILE", help="write an HTML page with a plot of the errors")
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    inputs = [options.model, options.other, *shared.runtime_choice(options).files]
    with keeping_inputs(*inputs), no_stale_report(options.report), no_stale_record(options.json):
        return _diff(options)


def _diff(options: argparse.Namespace) -> int:
    runtime = shared.runtime_choice(options).name
    _check_combination(options, has_runtime=bool(runtime))
    model = circle_ref.load(options.model)
    signatures = [] if options.signature is None else [options.signature]
    calls = calls_from(model, [options.inputs] if options.inputs else [], signatures, seed=options.seed)
    for name in filter(None, [options.report, options.json]):
        require_no_input(name)
    case = Case("model", model, tuple(calls))
    is_same, rows, summary = _against_runtime(case, options) if runtime else _between_models(case, options)
    for line in summary:
        print(frame.printable(line))
    if options.report:
        title = f"{Path(options.model).name} against {runtime or Path(options.other).name}"
        write_diff_report(options.report, title, summary, rows)
    return frame.SUCCESS if is_same else frame.FAILED


def _check_combination(options: argparse.Namespace, has_runtime: bool) -> None:
    if has_runtime == bool(options.other):
        raise InvalidInputError("give either a second model, or --runtime or --command")
    of_models = [
        *Criteria(**shared.criteria(options)).arguments(),
        options.seeds and "--seeds",
        options.json and "--json",
    ]
    if has_runtime and (flag := next(filter(None, of_models), None)):
        raise InvalidInputError(f"{flag} is for two models; a runtime is judged by the error bounds and --compare")
    if options.seeds and options.inputs:
        raise InvalidInputError("--seeds is for seeded inputs, and does not go with --inputs")
    if options.json and options.report and Path(options.json).resolve() == Path(options.report).resolve():
        raise InvalidInputError(f"two outputs would be written to {options.json}")
    if not has_runtime and options.compare:
        raise InvalidInputError("--compare is for a runtime; two models are judged by the error bounds and --tolerance")
    if not has_runtime and options.precision:
        raise InvalidInputError("--precision is for a runtime; two models both run on the reference")
    if not has_runtime and options.format:
        raise InvalidInputError("--format is for a runtime; two models are read as they are")
    if has_runtime:
        require_outside(Path(options.out), [options.model, *options.inputs])
        EXPORT.require_replaceable(Path(options.out))
    shared.require_writable(options.report, options.json)


def _against_runtime(case: Case, options: argparse.Namespace) -> tuple[bool, list[Row], list[str]]:
    choice, out = shared.runtime_choice(options), Path(options.out)
    rows, references, faults = [], [], faults_of(choice.runtime)
    hints: dict[str, list[Row]] = {}
    if not options.inputs:
        print(f"No inputs given: using seeded inputs (seed {options.seed or 0}).")
    if len(case.calls) > 1:
        print(f"Using the first of {len(case.calls)} samples.")
    case = replace(case, calls=case.calls[:1])
    with choice.start() as runner:
        model = Reference(case, runner.arithmetic)
        whole = compared(runner, model, runner.comparison, "the whole model")
        for row, reference in operators_compared(runner, model, runner.comparison):
            rows.append(row)
            if reference and (row.diverges or (row.is_refused and whole.is_refused)):
                references.append(reference)
                if row.diverges and (hint := _hint(runner, reference, row.kind, faults)):
                    hints.setdefault(hint, []).append(row)
        if whole.diverges and not references and (hint := _hint(runner, model, whole.kind, faults)):
            hints[hint] = [whole]
    _show([whole], always=True)
    _show(rows)
    if whole.kind == "skipped" and not any(row.kind == "passed" or row.diverges for row in rows):
        raise InvalidInputError(f"nothing could be compared: {whole.detail}")
    summary = summarized(whole, rows, hints)
    if references or holds_anything(out):  # The cases of an earlier run must not pass for this one's.
        export(out, references, comparison=runner.comparison, format=None, may_be_empty=True)
    if references:
        runtime = replace(choice, arithmetic=None, compare=None, precision=None).arguments()
        again = shlex.join(["circle-conformance", "test", "--exported", options.out, *runtime])
        summary.append(f"The operators that fail are cases in {options.out}: {again}")
    return whole.kind not in FAILURES and not any(row.diverges for row in rows), rows, summary


def _hint(runner: Runner, reference: Reference, kind: str, faults: Sequence[Fault]) -> str | None:
    if fault := explanation(faults, runner, reference, kind):
        return f"a recorded fault of {runner.name}: {fault.reason}"
    option = other_standard(runner, reference) if kind == "wrong" else None
    return option and f"right with {option}."


def _between_models(case: Case, options: argparse.Namespace) -> tuple[bool, list[Row], list[str]]:
    criteria, first = Criteria(**shared.criteria(options)), replace(case, arithmetic=options.arithmetic)
    trials: Iterable[Trial]
    if options.inputs:
        trials = [Trial(f"sample {at}", (call,)) for at, call in enumerate(case.calls)]
    else:
        seed, seeds = options.seed or 0, options.seeds or DEFAULT_SEEDS
        print(f"No inputs given: using seeded inputs (seed {seed}{f' to {seed + seeds - 1}' if seeds > 1 else ''}).")
        trials = seeded_trials(case.model, options.signature, criteria, seed, seeds)
    found = TwoModels.compared(first, options.other, trials, criteria)
    _show(found.output_rows, always=True)
    _show([] if found.is_same else found.tensor_rows)
    if options.json:
        write_record(options.json, found.record)
    return found.is_same, found.plotted_rows, list(found.summary)


def _show(rows: Sequence[Row], always: bool = False) -> None:
    """Print the rows that fail, or all."""
    for row in rows:
        if always or row.kind in FAILURES:
            name = f" {row.name!r}" if row.name else ""
            size = f" ({row.size})" if row.error else ""
            detail = f": {row.detail}" if row.detail else ""
            print(frame.printable(f"{row.place}{name}: {row.kind}{size}{detail}"))
