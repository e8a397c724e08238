"""The calls that a command makes on a model: from files or seeded, and fed from one step to the next."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace

from circle_ref.checking.blame import blaming_seeded_inputs
from circle_ref.entry import Call, Entry, bound_inputs, entry_point
from circle_ref.errors import InvalidInputError
from circle_ref.execution.feeds import Feeds
from circle_ref.execution.interpreter import Interpreter
from circle_ref.execution.seeded_inputs import seeded_inputs
from circle_ref.formats.arithmetics import ArithmeticSource
from circle_ref.model import Model, Tensor, types
from circle_ref.model.types import Array

MOST_STEPS = 100_000


def calls_from(
    model: Model,
    files: Sequence[Sequence[str]],
    signatures: Sequence[str],
    steps: int | None = None,
    seed: int | None = None,
    *,
    quantize: bool = False,
    is_fed: bool = False,
) -> list[Call]:
    """A call for each group of input files, or for each step on seeded inputs. Each further sample starts afresh.

    In a run that `is_fed`, each sample is a step, and the last one is repeated until there are enough steps.
    """
    if files and (seed is not None or (steps is not None and not is_fed)):
        raise InvalidInputError("--steps and --seed are for seeded inputs, and do not go with --inputs")
    if quantize and not files:
        raise InvalidInputError("--quantize-inputs is for input files; seeded inputs are quantized already")
    if steps is not None and not 1 <= steps <= MOST_STEPS:
        raise InvalidInputError(f"--steps must be at least 1, and at most {MOST_STEPS}")
    count = len(files) or steps or len(signatures) or 1
    if len(signatures) not in (0, 1, count):
        raise InvalidInputError(f"there are {len(signatures)} signatures for {count} calls; give one, or one for each")
    calls = []
    for number in range(count):
        signature = signatures[number % len(signatures)] if signatures else None
        entry = entry_point(model, signature)
        if files:
            samples = list(_read(files[number], model, entry, quantize))
        else:
            samples = [seeded_inputs(model, seed=(seed or 0) + number, signature=signature)]
        for at, sample in enumerate(samples):
            inputs = tuple(bound_inputs(entry, sample, quantize))
            calls.append(Call(inputs, signature, reset=at > 0 and not is_fed, is_seeded=not files))
    if steps is not None and len(calls) > steps:
        raise InvalidInputError(f"the input files hold {len(calls)} steps, more than --steps {steps}")
    calls += calls[-1:] * ((steps or 0) - len(calls))
    if is_fed and len(calls) < 2:
        raise InvalidInputError("--feed needs more than one step; give --steps N")
    return calls


def feeds_from(options: argparse.Namespace) -> Feeds:
    if options.sliding_window and not options.feed:
        raise InvalidInputError("--sliding-window is for --feed")
    return Feeds(options.feed, options.sliding_window)


def _read(files: Sequence[str], model: Model, entry: Entry, quantize: bool) -> Iterator[list[Array]]:
    from circle_ref.formats.tensor_files import read_samples  # slow to import

    namings = [entry.input_names]
    for signature in model.signature_defs or ():
        names = {each.tensor_index: each.name or "" for each in signature.inputs or ()}
        if signature.subgraph_index == entry.subgraph and names.keys() == set(entry.inputs):
            namings.append(tuple(names[index] for index in entry.inputs))
    tensors = [as_float(each) if quantize else each for each in entry.input_tensors]
    return read_samples(files, tensors, namings=namings)


def as_float(tensor: Tensor) -> Tensor:
    """What a file holds for a tensor whose values are dequantized. A raw file does not say it itself."""
    return replace(tensor, type="FLOAT32", quantization=None) if types.label_of(tensor).startswith("q") else tensor


def with_feeds(model: Model, calls: Sequence[Call], feeds: Feeds, arithmetic: ArithmeticSource) -> list[Call]:
    """The calls with their fed inputs filled in by the reference, so that each can be given to a runtime as it is."""
    if not feeds:
        return list(calls)
    interpreter, filled = Interpreter(model, arithmetic=arithmetic), [calls[0]]
    with blaming_seeded_inputs(model, calls[0].is_seeded):
        for call in calls[1:]:
            outputs = interpreter.run(filled[-1].inputs, signature=filled[-1].signature)
            filled.append(feeds.next_call(model, filled[-1], outputs, call))
    return filled
