"""Find the operator where a runtime or a device goes wrong on a model, or where two models part.

diff MODEL --runtime NAME  checks the outputs, then replays each operator alone on the reference's inputs, and
                           writes each diverging one as a case that stands alone.
diff MODEL --dump FOLDER   judges the tensors that a device dumped, each on the device's own inputs to its operator.
diff MODEL OTHER           runs both on the reference, and exits with 1 unless their outputs agree.
diff FLOAT QUANTIZED       also ranks the layers by how much quantization hurts them.
"""

import argparse
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.cli import options as shared
from circle_conformance.diff.against_dump import DeviceDump, Standard
from circle_conformance.diff.against_runtime import operators_compared, worst_sample
from circle_conformance.diff.between_models import TwoModels, no_stale_record, write_record
from circle_conformance.diff.other_standards import other_standard
from circle_conformance.diff.plot import no_stale_report, write_diff_report, write_loss_report
from circle_conformance.diff.quantization_loss import QuantizationLoss
from circle_conformance.diff.rows import Row
from circle_conformance.diff.spans import smallest_span
from circle_conformance.diff.summary import summarized
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.equivalence.trials import DEFAULT_SEEDS, Trial, seeded_trials
from circle_conformance.export.layouts import EXPORT
from circle_conformance.export.writing import export
from circle_conformance.fuzzing.faults import explanation, faults_of
from circle_conformance.judging.comparison import ANY_ROUNDING, EXACT, Comparison
from circle_conformance.judging.verdict import FAILURES
from circle_conformance.profiles import Fault
from circle_conformance.runners.runner import Runner
from circle_recipes.graph import Call, Case
from circle_ref import InvalidInputError
from circle_ref.inner import (
    ArithmeticSource,
    calls_from,
    entry_point,
    feeds_from,
    frame,
    holds_anything,
    keeping_inputs,
    name_or_value,
    require_no_input,
    require_outside,
    with_feeds,
)
from circle_ref.model import Model


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("other", nargs="?", metavar="OTHER", help="a second model, in place of a runtime")
    shared.add_runtime(parser, with_converter=False)
    help = "a device's tensors, in place of a runtime: .npy or raw files, each named by its tensor's index or name"
    parser.add_argument("--dump", metavar="FOLDER", help=help)
    help = "input files as for circle-ref run (default: seeded); for more samples, give it again, or many .npz files"
    parser.add_argument("--inputs", nargs="+", action="append", default=[], metavar="FILE", help=help)
    frame.add_steps(parser)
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


@dataclass(frozen=True)
class _Findings:
    has_passed: bool
    summary: list[str]
    rows: list[Row]
    loss: QuantizationLoss | None = None


def _diff(options: argparse.Namespace) -> int:
    runtime = shared.runtime_choice(options).name
    _check_combination(options, has_runtime=bool(runtime))
    model = circle_ref.load(options.model)
    for name in filter(None, [options.report, options.json]):
        require_no_input(name)
    found = (_against_runtime if runtime else _against_dump if options.dump else _between_models)(model, options)
    for line in found.summary:
        print(frame.printable(line))
    title = f"{Path(options.model).name} against {runtime or Path(options.other or options.dump).name}"
    if options.report and found.loss:
        write_loss_report(options.report, title, found.summary, found.loss)
    elif options.report:
        write_diff_report(options.report, title, found.summary, found.rows)
    elif found.loss:
        print("For a plot and all the layers, give --report FILE.html.")
    return frame.SUCCESS if found.has_passed else frame.FAILED


def _check_combination(options: argparse.Namespace, has_runtime: bool) -> None:
    if has_runtime + bool(options.other) + bool(options.dump) != 1:
        raise InvalidInputError("give either a second model, or --runtime or --command, or --dump")
    of_models = [
        *Criteria(**shared.criteria(options)).arguments(),
        options.seeds and "--seeds",
        options.json and "--json",
    ]
    if not options.other and (flag := next(filter(None, of_models), None)):
        raise InvalidInputError(
            f"{flag} is for two models; a runtime is judged by the operators' tolerances and --compare"
        )
    if options.seeds and (options.inputs or options.steps):
        raise InvalidInputError("--seeds is for seeded inputs to one step, and does not go with --inputs or --steps")
    shared.require_distinct([name for name in (options.json, options.report) if name])
    if options.other and options.compare:
        raise InvalidInputError(
            "--compare is for a runtime; two models are judged by the operators' tolerances and --tolerance"
        )
    if options.other and options.precision:
        raise InvalidInputError("--precision is for a runtime; two models both run on the reference")
    if options.format and not has_runtime:
        raise InvalidInputError("--format is for a runtime; otherwise the models are read as they are")
    if not options.other:
        require_outside(Path(options.out), [options.model, options.dump, *chain.from_iterable(options.inputs)])
        EXPORT.require_replaceable(Path(options.out))
    shared.require_writable(options.report, options.json)


def _samples(model: Model, options: argparse.Namespace, arithmetic: ArithmeticSource | None) -> list[tuple[Call, ...]]:
    """The calls of each sample. Only --steps and --feed make more than one."""
    groups, has_one_input = [], len(entry_point(model, options.signature).inputs) == 1
    for files in options.inputs:
        is_sample_each = has_one_input or all(Path(name).suffix.lower() == ".npz" for name in files)
        groups += [[name] for name in files] if is_sample_each else [files]
    signatures = [] if options.signature is None else [options.signature]
    feeds, quantize = feeds_from(options), options.quantize_inputs
    calls = calls_from(model, groups, signatures, options.steps, options.seed, quantize=quantize, is_fed=bool(feeds))
    if feeds or options.steps:
        return [tuple(with_feeds(model, calls, feeds, arithmetic or "litert"))]
    return [(replace(call, reset=False),) for call in calls]


def _against_runtime(model: Model, options: argparse.Namespace) -> _Findings:
    choice = shared.runtime_choice(options)
    rows, references, faults = [], [], faults_of(choice.runtime)
    hints: dict[str, list[Row]] = {}
    with choice.start() as runner:
        samples = _samples(model, options, runner.arithmetic)
        if not options.inputs:
            print(f"No inputs given: using seeded inputs (seed {options.seed or 0}).")
        whole, shown = worst_sample(runner, model, samples)
        for row, reference in operators_compared(runner, shown, runner.comparison):
            rows.append(row)
            if reference and (row.diverges or (row.is_refused and whole.is_refused)):
                references.append(reference)
                if row.diverges and (hint := _hint(runner, reference, row.kind, faults)):
                    hints.setdefault(hint, []).append(row)
        span = None
        if whole.diverges and not references:
            if hint := _hint(runner, shown, whole.kind, faults):
                hints[hint] = [whole]
            span = smallest_span(runner, shown, whole.kind)
    _show([whole], always=True)
    _show(rows)
    if whole.kind == "skipped" and not any(row.kind == "passed" or row.diverges for row in rows):
        raise InvalidInputError(f"nothing could be compared: {whole.detail}")
    summary = summarized(whole, rows, hints, span and span[0])
    references += [span[1]] if span else []
    runtime = replace(choice, arithmetic=None, compare=None, precision=None).arguments()
    summary += _saved(references, options.out, runner.comparison, runtime)
    return _Findings(whole.kind not in FAILURES and not any(row.diverges for row in rows), summary, rows)


def _against_dump(model: Model, options: argparse.Namespace) -> _Findings:
    [[call, *more], *others] = _samples(model, options, options.arithmetic)
    if more or others:
        raise InvalidInputError("a dump is of one call, so give one sample, and no --steps or --feed")
    inputs = call.inputs if options.inputs or options.seed is not None else None
    dump = DeviceDump(model, options.signature, Path(options.dump), inputs)
    # How a device rounds is unknown until an arithmetic is named.
    comparison = Comparison(EXACT if options.arithmetic else ANY_ROUNDING).but(options.compare, options.precision)
    is_stated = options.arithmetic or options.compare or options.precision
    standard = (
        Standard(name_or_value(options.arithmetic or "litert"), comparison) if is_stated else dump.inferred(comparison)
    )
    rows, references = [], []
    for row, reference in dump.judged(standard):
        rows.append(row)
        references += [reference] if reference and row.diverges else []
    _show(rows)
    saved_as = comparison.but(EXACT) if standard.exact_for else comparison
    summary = [*dump.summary(rows, standard), *_saved(references, options.out, saved_as, ["--outputs", "FOLDER"])]
    return _Findings(not references, summary, rows)


def _saved(references: Sequence[Reference], out: str, comparison: Comparison, runtime: Sequence[str]) -> list[str]:
    if references or holds_anything(Path(out)):  # The cases of an earlier run must not pass for this one's.
        export(Path(out), references, comparison=comparison, format=None, may_be_empty=True)
    again = shlex.join(["circle-conformance", "test", "--exported", out, *runtime])
    return [f"The operators that fail are cases in {out}: {again}"] if references else []


def _hint(runner: Runner, reference: Reference, kind: str, faults: Sequence[Fault]) -> str | None:
    if fault := explanation(faults, runner, reference, kind):
        return f"a recorded fault of {runner.name}: {fault.reason}"
    option = other_standard(runner, reference) if kind == "wrong" else None
    return option and f"right with {option}."


def _between_models(model: Model, options: argparse.Namespace) -> _Findings:
    samples, criteria = _samples(model, options, options.arithmetic), Criteria(**shared.criteria(options))
    seed, seeds = options.seed or 0, 1 if options.steps else options.seeds or DEFAULT_SEEDS
    if not options.inputs:
        print(f"No inputs given: using seeded inputs (seed {seed}{f' to {seed + seeds - 1}' if seeds > 1 else ''}).")

    def trials(criteria: Criteria) -> Iterable[Trial]:
        if options.inputs or options.steps:
            return [Trial(f"sample {at}", calls) for at, calls in enumerate(samples)]
        return seeded_trials(model, options.signature, criteria, seed, seeds)

    found = TwoModels.compared(
        Case("model", model, samples[0], arithmetic=options.arithmetic), options.other, trials, criteria
    )
    _show(found.output_rows, always=True)
    _show([] if found.is_same else found.tensor_rows)
    for line in found.loss.table if found.loss else ():
        print(frame.printable(line))
    if options.json:
        write_record(options.json, found.record)
    return _Findings(found.is_same, list(found.summary), found.plotted_rows, found.loss)


def _show(rows: Sequence[Row], always: bool = False) -> None:
    """Print the rows that fail, or all."""
    for row in rows:
        if always or row.kind in FAILURES:
            name = f" {row.name!r}" if row.name else ""
            size = f" ({row.size})" if row.error else ""
            detail = f": {row.detail}" if row.detail else ""
            print(frame.printable(f"{row.place}{name}: {row.kind}{size}{detail}"))
