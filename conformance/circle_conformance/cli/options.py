"""Options that several commands share."""

import argparse
import math
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.judging.comparison import MODES, PRECISIONS
from circle_conformance.levels import ALL, LEVELS
from circle_conformance.profiles import load_profile
from circle_conformance.runners.choice import RuntimeChoice
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, FORMATS
from circle_conformance.runtimes.names import BUILT_IN
from circle_conformance.selection import Selection
from circle_ref import InvalidInputError
from circle_ref.inner import Forgiving, frame


def add_selection(parser: argparse.ArgumentParser, with_claims: bool = True) -> None:
    group = parser.add_argument_group("choosing cases")
    for flag, metavar, help in [
        ("--op", "NAMES", "operators, with commas between; patterns such as 'REDUCE_*' work"),
        ("--type", "TYPES", "types of the main operand, such as f32,qi8 or INT8"),
        ("--id", "PATTERN", "case ids, such as 'CONV_2D/*padding=SAME*'"),
        ("--exclude", "PATTERN", "case ids to leave out"),
        (
            "--recipes",
            "SOURCE",
            "your own cases: a .py file or module, a model, or a folder of models and test.recipe files",
        ),
    ]:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=help)
    if with_claims:
        add_claims(group)
    group.add_argument("--goldens", metavar="FOLDER", help="the goldens of your own cases")
    group.add_argument("--shard", type=_shard, default=(1, 1), metavar="I/N", help="the Ith of N parts, counted from 1")


def add_claims(parser: "argparse._ActionsContainer") -> None:
    help = "core: what converters write; extended: also what is valid but rare; all (the default): also our own rulings"
    parser.add_argument("--level", choices=LEVELS, default=ALL, help=help)
    help = (
        "leave out what the runtime does not claim, and take its format, arithmetic, comparison and faults from there"
    )
    parser.add_argument("--profile", metavar="FILE|NAME", help=help)


def take_defaults_from_profile(options: argparse.Namespace, *keys: str) -> None:
    """Of these keys. What a profile's file leaves unsaid stays with the adapter."""
    if options.profile:
        profile = load_profile(options.profile)
        for key in keys or ("file_format", "arithmetic", "compare", "precision"):
            option = key.removeprefix("file_")
            if getattr(options, option) is None and (key in profile.stated or options.profile in BUILT_IN):
                setattr(options, option, getattr(profile, key))


def selection(options: argparse.Namespace) -> Selection:
    # Otherwise the user's goldens would be taken for the suite's, and an update would remove them.
    if options.goldens and not options.recipes:
        raise InvalidInputError("--goldens needs the --recipes that they belong to")
    renamed = {"operators": "op", "types": "type", "ids": "id", "excluded": "exclude"}
    given, names = vars(options), [each.name for each in fields(Selection)]
    return Selection(**{name: given[key] for name in names if (key := renamed.get(name, name)) in given})


def add_runtime(parser: argparse.ArgumentParser, with_outputs: bool = False, with_converter: bool = True) -> None:
    add_runner(parser, with_outputs, with_converter)
    add_comparison(parser, None)
    frame.add_arithmetic(parser, None)
    _add_criteria(parser, with_converter)


def add_runner(parser: argparse.ArgumentParser, with_outputs: bool = False, with_converter: bool = True) -> None:
    group = parser.add_argument_group("the runtime under test")
    one_of = group.add_mutually_exclusive_group()
    help = f"{', '.join(BUILT_IN)}, an entry point, module:Class or file.py:Class"
    one_of.add_argument("--runtime", metavar="NAME", help=help)
    help = "an executable, as in 'my-runner {model} {input_prefix} {output_prefix}'; no shell is involved"
    one_of.add_argument("--command", metavar="TEMPLATE", help=help)
    if with_converter:
        help = (
            "a compiler, as in 'my-compiler {input} {output}', or a function of two paths: module:name or file.py:name"
        )
        one_of.add_argument("--converter", metavar="TEMPLATE|FUNCTION", help=help)
    if with_outputs:
        help = "the folder of outputs, or the log, that a device computed from --exported"
        one_of.add_argument("--outputs", metavar="PATH", help=help)
        help = "the runtime's release, for the record of the run (default: the adapter's `version`)"
        group.add_argument("--runtime-version", metavar="TEXT", help=help)
    help = "the kind of model file that the runtime gets (default: that of the adapter, or circle)"
    group.add_argument("--format", choices=FORMATS, help=help)
    help = f"the time that one case may take (default: {DEFAULT_TIMEOUT:g})"
    group.add_argument("--timeout", type=positive, default=DEFAULT_TIMEOUT, metavar="SECONDS", help=help)


def _add_criteria(parser: argparse.ArgumentParser, with_converter: bool) -> None:
    group = parser.add_argument_group("judging a converter's models" if with_converter else "comparing two models")
    for flag, metavar, help in [
        ("--tolerance", "X", "an absolute difference that is allowed on top of the models' own rounding"),
        ("--rtol", "X", "the same, as a share of the first model's value"),
        ("--lsb", "N", "the same, in LSB of a quantized output"),
        ("--min-sqnr", "DB", "for a quantizer: accept an output that has this signal-to-noise ratio"),
    ]:
        group.add_argument(flag, type=not_negative, metavar=metavar, help=help)
    for side in "inputs", "outputs":
        help = f"how a layout pass has transposed the {side}, such as 0,2,3,1 for NCHW to NHWC"
        group.add_argument(f"--permute-{side}", type=_axes, metavar="AXES", help=help)
    if with_converter:
        help = "count a model that comes back unchanged as passed, as for a program that only reads and writes"
        group.add_argument("--allow-unchanged", action="store_true", help=help)
        help = "the same converter without the pass under test; what it changes or breaks is not counted"
        group.add_argument("--baseline", metavar="TEMPLATE|FUNCTION", help=help)


def criteria(options: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Criteria` that are given."""
    given = {each.name: getattr(options, each.name) for each in fields(Criteria)}
    return {name: value for name, value in given.items() if value is not None}


def add_comparison(parser: argparse.ArgumentParser, default: str | None) -> None:
    own = "that of the runtime"
    help = "what is accepted of a requantized value: the arithmetic's own, any correct rounding, or 1 LSB either way"
    parser.add_argument("--compare", choices=MODES, default=default, help=f"{help} (default: {default or own})")
    help = f"the type in which float32 tensors may be computed and stored (default: {'float32' if default else own})"
    parser.add_argument("--precision", choices=PRECISIONS, help=help)


def runtime_choice(options: argparse.Namespace) -> RuntimeChoice:
    outputs = getattr(options, "outputs", None)
    return RuntimeChoice(
        options.runtime,
        options.command,
        outputs,
        options.timeout,
        options.arithmetic,
        options.compare,
        options.format,
        options.precision,
        getattr(options, "converter", None),
        criteria(options),
        getattr(options, "allow_unchanged", False),
        getattr(options, "save_models", None),
        getattr(options, "baseline", None),
        runtime_version=getattr(options, "runtime_version", None),
    )


def check_converter(choice: RuntimeChoice) -> None:
    given = [*Criteria(**choice.criteria).arguments(), *["--allow-unchanged"] * choice.allow_unchanged]
    given += ["--save-models"] * bool(choice.save_models) + ["--baseline"] * bool(choice.baseline)
    if given and not choice.converter:
        raise InvalidInputError(
            f"{given[0]} needs --converter; a runtime is judged by the operators' tolerances and --compare"
        )


def say(lines: Iterable[str]) -> None:
    """The exit status and the files tell the outcome, whether or not anyone reads on."""
    stream = Forgiving(sys.stdout)
    for line in lines:
        print(frame.printable(line), file=stream)
    stream.flush()


def is_same_file(first: str, second: str) -> bool:
    with suppress(OSError):
        return Path(first).samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def require_distinct(outputs: Sequence[str]) -> None:
    for name in outputs:
        if sum(is_same_file(name, other) for other in outputs) > 1:
            raise InvalidInputError(f"two outputs would be written to {name}")


def require_writable(*files: str | None) -> None:
    """Refuse before the work what would be refused after it."""
    for name in filter(None, files):
        if Path(name).is_dir():
            raise InvalidInputError(f"cannot write {name}: it is a folder")
        if not Path(name).absolute().parent.is_dir():
            raise InvalidInputError(f"cannot write {name}: its folder does not exist")


def not_negative(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError("expected a finite number that is not negative")
    return float(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("expected a positive number")
    return float(text)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("expected a positive whole number")
    return int(text)


def _axes(text: str) -> list[int]:
    if not re.fullmatch(r"\s*\d\s*(,\s*\d\s*)*", text):
        raise argparse.ArgumentTypeError("expected axes with commas between, such as 0,2,3,1")
    return [int(axis) for axis in text.split(",")]


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise argparse.ArgumentTypeError("expected I/N with I from 1 to N")
    return int(match[1]), int(match[2])
