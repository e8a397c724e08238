"""What all commands share: subcommands, common options, one-line errors and exit statuses."""

import argparse
import dataclasses
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from circle_ref.errors import CircleError
from circle_ref.limits import Limits, limited_by
from circle_ref.quantization.arithmetic import PRESETS

SUCCESS, FAILED, UNUSABLE, INTERRUPTED = 0, 1, 2, 130
_LIMITS = [field.name for field in dataclasses.fields(Limits)]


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
    help = f"whose rounding quantized operators follow (default: {default or 'that of the runtime'})"
    parser.add_argument("--arithmetic", choices=list(PRESETS), default=default, help=help)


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

    One that sets PASSES_ON gets the arguments that it does not know as `options.others`.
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
    if not words or words[0] not in subparsers.choices:
        parser.parse_args(words[:1])  # Exits with the help, the version or an error.
    # Only a parser without subcommands lets options stand between its positional arguments.
    chosen = subparsers.choices[words[0]]
    # In intermixed parsing, older versions of Python lose the "--" that ends the options.
    parse = chosen.parse_known_args if "--" in words else chosen.parse_known_intermixed_args
    options, others = parse(words[1:])
    options.others = others
    if others and not getattr(options.module, "PASSES_ON", False):
        chosen.error(f"unrecognized arguments: {' '.join(others)}")
    with limited_by(Limits(**dict(options.limit))):
        return reporting_errors(program, lambda: options.module.main(options))


def reporting_errors(program: str, command: Callable[[], int], status: int = UNUSABLE) -> int:
    warnings.formatwarning = lambda message, *_, **__: f"{program}: warning: {printable(str(message))}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot spell
    # A cancelled job then cleans up as an interrupt does.
    on_termination = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = command()
        sys.stdout.flush()
    except (CircleError, MemoryError) as error:
        with suppress(OSError):
            sys.stdout.flush()  # so that the error comes last in a log of both streams
        print(f"{program}: {printable(str(error) or 'out of memory')}", file=sys.stderr)
        return status
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except OSError as error:
        print(f"{program}: {printable(str(error))}", file=sys.stderr)
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, on_termination)
    return result
