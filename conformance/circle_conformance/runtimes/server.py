"""The far side of a `Worker`: imports one adapter, and answers requests from a child that is forked anew when it dies."""

import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from circle_conformance.runtimes.adapter import NotApplicable, Runtime


def serve(adapter_name: str, connection: Connection) -> None:
    warnings.simplefilter("ignore")
    try:
        module, _, name = adapter_name.partition(":")
        adapter = getattr(importlib.import_module(module), name)
        connection.send(("ready", (adapter.format, adapter.arithmetic, adapter.one_step)))
    except Exception as error:
        connection.send(("unusable", f"{type(error).__name__}: {error}"))
        return
    # Forking spares each restart the import, which takes TensorFlow many seconds.
    while child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == -signal.SIGALRM:
            connection.send(("timed out", "no result in time"))
        else:
            connection.send(("crashed", signal.Signals(-status).name if status < 0 else f"exit status {status}"))
    while True:
        try:
            path, calls, seconds = connection.recv()
        except EOFError:
            os.killpg(0, signal.SIGKILL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        answer = _answer(adapter, path, calls)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send(answer)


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
            outputs.append([np.array(array) for array in arrays])
    except NotApplicable as reason:
        return "skipped", str(reason)
    except Exception as error:
        return "unsupported", " ".join(f"{type(error).__name__}: {error}".split())
    return "ran", outputs


if __name__ == "__main__":
    serve(sys.argv[1], Connection(int(sys.argv[2])))
