"""The far side of a `Worker`: a script that imports an adapter or a converter, and gives it models.

Requests and answers are pickled in one file. A byte on standard input says that a request is ready, and a line on
standard output reports an event, so a process that dies half way leaves no half message in either pipe.
"""

import inspect
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from circle_conformance.cases.user_cases import imported
from circle_conformance.judging.comparison import Comparison
from circle_conformance.runners.runner import FORMATS
from circle_conformance.runtimes.adapter import NotApplicable, Runtime, compare_of
from circle_ref.inner import name_or_value
from circle_ref.model.types import dtype_of

RUN, FORK, FORK_WITH_BFLOAT16 = b"r", b"f", b"b"
ANSWERED, FORKED, ENDED = b"answered", b"forked", b"ended"


class _Channel:
    """Takes over standard input and output, so that the adapter can neither read nor disturb them."""

    def __init__(self, mailbox: Path) -> None:
        self._mailbox = mailbox
        self._orders, self._events = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def order(self) -> bytes:
        return os.read(self._orders, 1)

    def report(self, event: bytes, number: int = 0) -> None:
        os.write(self._events, b"\n%s %d\n" % (event, number))

    def request(self) -> Any:
        return pickle.loads(self._mailbox.read_bytes())

    def answer(self, answer: tuple[str, Any]) -> None:
        sys.stdout.flush()
        put(self._mailbox, answer)
        self.report(ANSWERED)


def put(mailbox: Path, message: Any) -> None:
    # Not emptied first, because some file systems then write it to the disk at once.
    with mailbox.open("r+b") as file:
        pickle.dump(message, file)
        file.truncate()


def _serve(channel: _Channel) -> None:
    warnings.simplefilter("ignore")
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    role, name, search_path, forks = channel.request()
    own_path = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    sys.path[:] = own_path + search_path
    try:
        adapter = _adapter(name) if role == "runtime" else Runtime
        answer = partial(_answer, adapter) if role == "runtime" else partial(_converted, _converter(name))
        arithmetic = name_or_value(adapter.arithmetic)
    except Exception as error:
        channel.answer(("unusable", str(error.__cause__ or error)))
        return
    channel.answer(
        ("ready", (adapter.format, arithmetic, compare_of(adapter), adapter.precision, str(adapter.version)))
    )
    if forks:
        _fork_on_request(channel)
    while channel.order():
        channel.answer(answer(*channel.request()))


def _fork_on_request(channel: _Channel) -> None:
    """Returns in each child. Forking spares a restart the import, which takes TensorFlow many seconds."""
    while order := channel.order():
        if order == FORK_WITH_BFLOAT16:
            dtype_of("BFLOAT16")  # Its import takes a second or two, which each new child would spend again.
        if order in (FORK, FORK_WITH_BFLOAT16):
            if not (child := os.fork()):
                channel.report(FORKED, os.getpid())
                return
            channel.report(ENDED, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _named(name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    return attrgetter(attribute)(imported(module))


def _adapter(name: str) -> type[Runtime]:
    adapter = _named(name)
    if not (isinstance(adapter, type) and issubclass(adapter, Runtime)):
        raise TypeError(f"{name.rpartition(':')[2]} must be a subclass of circle_conformance.Runtime")
    if adapter.format not in FORMATS:
        raise ValueError(f"its format must be 'circle' or 'tflite', not {adapter.format!r}")
    Comparison(compare_of(adapter), adapter.precision)
    return adapter


def _answer(adapter: type[Runtime], path: Path, calls: Sequence[Any]) -> tuple[str, Any]:
    try:
        runtime, outputs = adapter(path), []
        for inputs, reset, signature in calls:
            runtime = adapter(path) if reset else runtime
            if signature is None:
                arrays = runtime.run(list(inputs))
            else:
                key, input_names, output_names = signature
                named = runtime.run_signature(key, dict(zip(input_names, inputs, strict=True)))
                arrays = [named[name] for name in output_names]
            if not isinstance(arrays, list | tuple):
                return "wrong", f"run must return a list with an array for each output, not {type(arrays).__name__}"
            outputs.append([np.array(array) for array in arrays])
    except NotApplicable as reason:
        return "skipped", str(reason) or "the adapter raised NotApplicable"
    except Exception as error:
        return _refusal(error)
    return "ran", outputs


def _converter(name: str) -> Any:
    function = _named(name)
    try:
        inspect.signature(function).bind("source", "target")
    except TypeError:
        raise TypeError("it must be a function of two paths: the model to read, and the one to write") from None
    return function


def _converted(function: Callable[[Path, Path], object], source: Path, target: Path) -> tuple[str, Any]:
    try:
        function(source, target)
    except NotApplicable as reason:
        return "skipped", str(reason) or "the converter raised NotApplicable"
    except SystemExit as ending:  # of a program's main function
        return _refusal(ending) if ending.code else ("ran", None)
    except Exception as error:
        return _refusal(error)
    return "ran", None


def _refusal(error: BaseException) -> tuple[str, Any]:
    return "unsupported", " ".join(f"{type(error).__name__}: {error}".split())


if __name__ == "__main__":
    _serve(_Channel(Path(sys.argv[1])))
