"""Run a model and summarize its outputs.

Inputs are a .npy or raw file for each, one .npz with the inputs' names or input0, input1, ..., one HDF5 file
with any number of samples, or a prefix of raw files. With none, seeded inputs are used.
"""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from circle_ref import Interpreter, InvalidInputError, dequantize, load
from circle_ref.atomic import keeping_inputs, require_no_input
from circle_ref.checking.blame import blaming_seeded_inputs
from circle_ref.cli import frame
from circle_ref.cli.calls import as_float, calls_from, feeds_from
from circle_ref.cli.describe import array_line
from circle_ref.entry import Call, entry_point
from circle_ref.execution.dumping import Dump, dumping
from circle_ref.execution.events import Event
from circle_ref.execution.interpreter import observed_run
from circle_ref.folders import require_outside
from circle_ref.model.types import Array
from circle_ref.progress import Progress


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("inputs", nargs="*", default=[], metavar="INPUT", help="input files")
    help = "write the outputs: .npz (as output0, ...), .npy, .h5, or else raw files with this prefix"
    help += "; of several steps, .h5 holds all and the others the last"
    parser.add_argument("--out", metavar="FILE", help=help)
    parser.add_argument("--signature", metavar="KEY", help="the signature to run (default: subgraph 0)")
    parser.add_argument("--seed", type=int, metavar="N", help="the seed of the seeded inputs (default: 0)")
    parser.add_argument(
        "--trace", action="store_true", help="show each operator, its rule of arithmetic and its results"
    )
    help = "write the inputs and every computed tensor as FOLDER/INDEX.npy, described in FOLDER/index.json"
    parser.add_argument("--dump", metavar="FOLDER", help=help)
    frame.add_steps(parser)
    parser.add_argument("--dequantize-outputs", action="store_true", help="show and write quantized outputs as float32")
    frame.add_arithmetic(parser)
    frame.add_limits(parser)


@keeping_inputs()
def main(options: argparse.Namespace) -> int:
    if options.inputs and options.seed is not None:
        raise InvalidInputError("give either input files or --seed")
    model = load(options.model)
    interpreter = Interpreter(model, arithmetic=options.arithmetic)
    entry = entry_point(model, options.signature)
    files = [options.inputs] if options.inputs else []
    signatures = [] if options.signature is None else [options.signature]
    calls = calls_from(
        model,
        files,
        signatures,
        options.steps,
        options.seed,
        quantize=options.quantize_inputs,
        is_fed=bool(options.feed),
    )
    if entry.inputs and not options.inputs:
        print(f"No inputs given: using seeded inputs (seed {options.seed or 0}).")
    if options.out:
        require_no_input(options.out)  # before the work, where the name alone shows it
    if options.dump:
        require_outside(Path(options.dump), [options.model, *options.inputs, options.out])
    with dumping(model, Path(options.dump)) if options.dump else nullcontext() as dump:
        results = list(_results(interpreter, calls, dump, options))
    tensors = entry.output_tensors
    if options.dequantize_outputs:
        results = [list(map(dequantize, outputs, tensors)) for outputs in results]
        tensors = tuple(map(as_float, tensors))
    if options.out:
        from circle_ref.formats.tensor_files import is_hdf5, write_samples  # slow to import

        keeps_all = _kind_of(calls) == "sample" or is_hdf5(options.out)
        write_samples(options.out, results if keeps_all else results[-1:], tensors)
    for number, outputs in enumerate(results):
        label = f"{_kind_of(calls)} {number}, " if len(results) > 1 else ""
        for position, (name, values) in enumerate(zip(entry.output_names, outputs, strict=True)):
            print(f"{label}output{position} {name!r}: {array_line(values)}")
    if dump:
        print(frame.printable(f"wrote {len(dump.entries)} tensors to {options.dump}"))
    return frame.SUCCESS


def _results(
    interpreter: Interpreter, calls: Sequence[Call], dump: Dump | None, options: argparse.Namespace
) -> Iterator[list[Array]]:
    model, feeds = interpreter.model, feeds_from(options)
    subgraph = entry_point(model, options.signature).subgraph
    progress = Progress("operators", len(calls) * len(model.subgraphs[subgraph].operators))

    def observe(event: Event) -> None:
        progress.advance(event.place.subgraph == subgraph)
        if dump:
            dump.observe(event)
        if options.trace:
            print(f"{event.place} [{event.choice.rule}]")
            for values in event.outputs:
                print(f"    {array_line(values)}")

    with progress, blaming_seeded_inputs(model, not options.inputs):
        call = calls[0]
        for number, following in enumerate([*calls[1:], None]):
            if call.reset:
                interpreter.reset()
            if dump:
                dump.begin(call, f"{_kind_of(calls)}{number}" if calls[1:] else "")
            outputs = observed_run(interpreter, call.inputs, call.signature, observe)
            yield outputs
            if following:
                call = feeds.next_call(model, call, outputs, following)


def _kind_of(calls: Sequence[Call]) -> str:
    return "sample" if calls[-1].reset else "step"
