"""The far side of a `Worker`: imports an adapter, and answers from a child that is forked anew when it dies."""

import os
import resource
import signal
import sys
import warnings
from collections.abc import Sequence
from multiprocessing.connection import Connection
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from circle_conformance.cases.user_cases import imported
from circle_conformance.runners.runner import ending
from circle_conformance.runtimes.adapter import NotApplicable, Runtime
from circle_ref.inner import arithmetic_named
from circle_ref.model.types import dtype_of


def serve(connection: Connection) -> None:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    name, search_path = connection.recv()
    sys.path += search_path
    try:
        adapter = _adapter(name)
    except Exception as error:
        connection.send(("unusable", str(error.__cause__ or error)))
        return
    connection.send(("ready", (adapter.format, adapter.arithmetic, adapter.one_step)))
    # Forking spares each restart the import, which takes TensorFlow many seconds.
    while child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        dtype_of("BFLOAT16")  # Its import takes a second, which each new child would spend again.
        if status == -signal.SIGALRM:
            connection.send(("timed out", "no result within the time limit"))
        else:
            connection.send(("crashed", ending(status)))
    while True:
        try:
            path, calls, seconds = connection.recv()
        except EOFError:
            os.killpg(0, signal.SIGKILL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        answer = _answer(adapter, path, calls)
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.flush()
        connection.send(answer)


def _adapter(name: str) -> type[Runtime]:
    module, _, attribute = name.rpartition(":")
    adapter = attrgetter(attribute)(imported(module))
    if not (isinstance(adapter, type) and issubclass(adapter, Runtime)):
        raise TypeError(f"{attribute} must be a subclass of circle_conformance.Runtime")
    if adapter.format not in ("circle", "tflite"):
        raise ValueError(f"its format must be 'circle' or 'tflite', not {adapter.format!r}")
    arithmetic_named(adapter.arithmetic)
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
        return "skipped", str(reason)
    except Exception as error:
        return "unsupported", " ".join(f"{type(error).__name__}: {error}".split())
    return "ran", outputs


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
