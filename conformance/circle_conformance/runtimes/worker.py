"""A runtime in a process of its own, so that its crashes and hangs end one case and no more."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import circle_ref
from circle_conformance.reference import save_files
from circle_conformance.runtimes.names import BUILT_IN
from circle_recipes import Call, Case
from circle_ref.execution.entry import entry_point
from circle_ref.formats import to_bytes
from circle_ref.model import Model


class Worker:
    def __init__(self, name: str, timeout: float = 30) -> None:
        self.name = name
        self._timeout = timeout
        self._folder = Path(tempfile.mkdtemp(prefix="circle-conformance-"))
        self._connection, theirs = Pipe()
        adapter = BUILT_IN[name][0] if name in BUILT_IN else name
        with (self._folder / "log").open("ab") as log, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "circle_conformance.runtimes.server", adapter, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        status, traits = self._connection.recv()
        if status != "ready":
            self.close()
            raise circle_ref.InvalidInputError(f"cannot load the runtime {name!r}: {traits}")
        self.format, self.arithmetic, self.one_step = traits

    def run(self, case: Case, model: Model) -> tuple[str, Any]:
        """("ran", the outputs of each call), or ("skipped", "unsupported", "crashed" or "timed out", the reason)."""
        path, log = self._folder / f"model.{self.format}", self._folder / "log"
        try:
            path.write_bytes(to_bytes(model, self.format))
        except circle_ref.UnsupportedError as error:
            return "skipped", error.message
        save_files(case, self._folder)
        os.truncate(log, 0)
        self._connection.send((path, [_request(model, call) for call in case.calls], self._timeout))
        status, result = self._connection.recv()
        if status in ("crashed", "unsupported") and (said := log.read_text(errors="replace").split()):
            result += f" [{' '.join(said)[-300:]}]"
        return status, result

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()
        shutil.rmtree(self._folder)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _request(model: Model, call: Call) -> tuple[Any, ...]:
    if call.signature is None:
        return call.inputs, call.reset, None
    entry = entry_point(model, call.signature)
    return call.inputs, call.reset, (call.signature, entry.input_names, entry.output_names)
