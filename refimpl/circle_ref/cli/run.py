"""Run a model and summarize its outputs.

Inputs are a .npy or raw file for each, one .npz with input0, input1, ..., one HDF5 file with any number of
samples, or a prefix of raw files. With none, seeded inputs are used.
"""

import argparse
from collections.abc import Iterable

from circle_ref import Interpreter, InvalidInputError, Model, load, seeded_inputs
from circle_ref.atomic import keeping_inputs, require_no_input
from circle_ref.checking.blame import blaming_seeded_inputs
from circle_ref.cli import frame
from circle_ref.cli.describe import array_line
from circle_ref.entry import entry_point
from circle_ref.execution.events import Event
from circle_ref.execution.interpreter import observed_run
from circle_ref.model.types import Array
from circle_ref.progress import Progress


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("inputs", nargs="*", default=[], metavar="INPUT", help="input files")
    help = "write the outputs: .npz (as output0, ...), .npy, .h5, or else raw files with this prefix"
    parser.add_argument("--out", metavar="FILE", help=help)
    parser.add_argument("--signature", metavar="KEY", help="the signature to run (default: subgraph 0)")
    parser.add_argument("--seed", type=int, metavar="N", help="the seed of the seeded inputs (default: 0)")
    parser.add_argument(
        "--trace", action="store_true", help="show each operator, its rule of arithmetic and its results"
    )
    frame.add_arithmetic(parser)
    frame.add_limits(parser)


@keeping_inputs()
def main(options: argparse.Namespace) -> int:
    if options.inputs and options.seed is not None:
        raise InvalidInputError("give either input files or --seed")
    model = load(options.model)
    interpreter = Interpreter(model, arithmetic=options.arithmetic)
    entry = entry_point(model, options.signature)
    samples = list(_samples(model, options))
    if options.out:
        require_no_input(options.out)  # before the work, where the name alone shows it
    results = []
    steps = len(samples) * len(model.subgraphs[entry.subgraph].operators)
    with Progress("operators", steps) as progress, blaming_seeded_inputs(model, not options.inputs):

        def observe(event: Event) -> None:
            progress.advance(event.place.subgraph == entry.subgraph)
            if options.trace:
                print(f"{event.place} [{event.choice.rule}]")
                for values in event.outputs:
                    print(f"    {array_line(values)}")

        for inputs in samples:
            interpreter.reset()
            results.append(observed_run(interpreter, inputs, options.signature, observe))
    if options.out:
        from circle_ref.formats.tensor_files import write_samples

        write_samples(options.out, results, entry.output_tensors)
    for number, outputs in enumerate(results):
        sample = f"sample {number}, " if len(results) > 1 else ""
        for position, (name, values) in enumerate(zip(entry.output_names, outputs, strict=True)):
            print(f"{sample}output{position} {name!r}: {array_line(values)}")
    return frame.SUCCESS


def _samples(model: Model, options: argparse.Namespace) -> Iterable[list[Array]]:
    if options.inputs:
        from circle_ref.formats.tensor_files import read_samples

        return read_samples(options.inputs, entry_point(model, options.signature).input_tensors)
    seed = options.seed or 0
    inputs = seeded_inputs(model, seed=seed, signature=options.signature)
    if inputs:
        print(f"No inputs given: using seeded inputs (seed {seed}).")
    return [inputs]
