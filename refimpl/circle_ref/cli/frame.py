"""What all commands share: subcommands, common options, one-line errors and exit statuses."""

import argparse
import dataclasses
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from circle_ref.cli.streams import dependable_streams
from circle_ref.errors import CircleError
from circle_ref.formats.arithmetics import PRESETS, load_arithmetic
from circle_ref.limits import Limits, limited_by

SUCCESS, FAILED, UNUSABLE, INTERRUPTED = 0, 1, 2, 130
_LIMITS = [field.name for field in dataclasses.fields(Limits)]
_MAY_BE_EMPTY = ("--signature", "-k", "-m")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # slow to import

        print(f"{parser.prog.split()[0]} {version('circle-ref')}")
        parser.exit()


def add_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .circle, .tflite or .recipe file, or an nnpackage")


def add_arithmetic(parser: argparse.ArgumentParser, default: str | None = "litert") -> None:
    help = f"how quantized operators round: {', '.join(PRESETS)} or a TOML file"
    help += f" (default: {default or 'that of the runtime'})"
    parser.add_argument("--arithmetic", type=_arithmetic, default=default, metavar="NAME|FILE", help=help)


def _arithmetic(text: str) -> str:
    """A bad one is refused before any work. It stays text, for other processes and for commands that are printed."""
    try:
        load_arithmetic(text)
    except CircleError as error:
        raise argparse.ArgumentTypeError(printable(str(error))) from None
    return text


def add_steps(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--steps", type=int, metavar="N", help="make N calls, with the state kept")
    help = "give an output of each step to an input of the next; names, positions (output1=input3), or 'new_*=past_*'"
    parser.add_argument("--feed", action="append", default=[], metavar="OUTPUT=INPUT", help=help)
    help = "for --feed: where the output is longer or shorter than the input along one axis, keep the newest entries"
    parser.add_argument("--sliding-window", action="store_true", help=help)
    help = "take float data for quantized inputs (float32 in raw files)"
    parser.add_argument("--quantize-inputs", action="store_true", help=help)


def add_limits(parser: argparse.ArgumentParser) -> None:
    help = f"change a limit: {', '.join(_LIMITS)}"
    parser.add_argument("--limit", type=_limit, action="append", default=[], metavar="NAME=N", help=help)


def _limit(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    if name not in _LIMITS or not number.isdecimal():
        raise argparse.ArgumentTypeError(f"expected NAME=N with a whole number and one of {', '.join(_LIMITS)}")
    return name, int(number)


def printable(text: str) -> str:
    """Text from a file, with what could steer a terminal or break a line escaped."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def dispatch(program: str, description: str, commands: Sequence[ModuleType], arguments: Sequence[str] | None) -> int:
    """Run a subcommand: a module with a docstring, `configure(parser)` and `main(options)`.

    One that sets PASSES_ON gets the arguments that it does not know as `options.others`. One that has
    `on_refused_arguments(words)` is told when its arguments cannot be parsed.
    """
    epilog = "Exit status: 0 for success, 1 if the thing checked fails, 2 for unusable input or arguments."
    parser = argparse.ArgumentParser(prog=program, description=description, epilog=epilog)
    add_version(parser)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in commands:
        text = command.__doc__ or ""
        subparser = subparsers.add_parser(
            command.__name__.rpartition(".")[2],
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.configure(subparser)
        add_version(subparser)
        subparser.set_defaults(module=command, limit=[])
    words = list(sys.argv[1:] if arguments is None else arguments)

    def run() -> int:
        if not words or words[0] not in subparsers.choices:
            parser.parse_args(words[:1])  # Exits with the help, the version or an error.
        options = _parsed(subparsers.choices[words[0]], words[1:])
        with limited_by(Limits(**dict(options.limit))):
            return options.module.main(options)

    return reporting_errors(program, run)


def _parsed(parser: argparse.ArgumentParser, words: Sequence[str]) -> argparse.Namespace:
    """Only a parser without subcommands lets options stand between its positional arguments."""
    module = parser.get_default("module")
    # In intermixed parsing, older versions of Python lose the "--" that ends the options.
    parse = parser.parse_known_args if "--" in words else parser.parse_known_intermixed_args
    try:
        _refuse_empty_values(parser, words)
        options, others = parse(words)
        if others and not getattr(module, "PASSES_ON", False):
            parser.error(f"unrecognized arguments: {printable(' '.join(others))}")
    except SystemExit as exit:
        if exit.code and hasattr(module, "on_refused_arguments"):
            module.on_refused_arguments(words)
        raise
    options.others = others
    return options


def _refuse_empty_values(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """An unset shell variable gives one. It would count as no option at all, or as the working folder."""
    for before, word in zip(["", *words], words, strict=False):
        flag, value = word.split("=", 1) if word.startswith("--") and "=" in word else (before, word)
        if not value.strip() and flag not in _MAY_BE_EMPTY:
            parser.error(f"the value of {flag} is empty" if flag.startswith("-") else "an argument is empty")


def reporting_errors(program: str, command: Callable[[], int], status: int = UNUSABLE) -> int:
    warnings.formatwarning = lambda message, *_, **__: f"{program}: warning: {printable(str(message))}\n"
    with dependable_streams(), _cancelled_as_by_interrupt():
        try:
            try:
                return command()
            finally:
                sys.stdout.flush()  # also so that an error comes last in a log of both streams
        except BrokenPipeError:  # The reader, such as head, has seen enough.
            return FAILED
        except (CircleError, MemoryError, OSError) as error:
            print(f"{program}: {printable(str(error) or 'out of memory')}", file=sys.stderr)
            return status
        except KeyboardInterrupt:
            return INTERRUPTED


@contextmanager
def _cancelled_as_by_interrupt() -> Iterator[None]:
    """A cancelled job, or a closed terminal, then cleans up as an interrupt does. Under nohup it goes on."""
    numbers = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    before = {each: signal.getsignal(each) for each in numbers if signal.getsignal(each) != signal.SIG_IGN}
    for number in before:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
