"""A Python adapter in a process of its own, so that its crashes and hangs end one case and no more."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from circle_conformance.cases.reference import Outputs
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, Answer, Runner
from circle_conformance.runtimes.names import adapter_named, install_hint
from circle_recipes.graph import Call, Case
from circle_ref import InvalidInputError, UnsupportedError
from circle_ref.inner import entry_point
from circle_ref.model import Model

_START_SECONDS = 600
_GRACE_SECONDS = 2
# glibc then fills what it allocates, so a runtime that reads uninitialised memory does the same in every run.
_FILLED_MEMORY = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


class Worker(Runner):
    def __init__(self, name: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._adapter = adapter_named(name)
        self._timeout = timeout
        super().__init__(name)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with self.log.open("ab") as log, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "circle_conformance.runners.server", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=_FILLED_MEMORY | os.environ,
            )
        status, traits = self._ask((self._adapter, sys.path), _START_SECONDS)
        if status != "ready":
            raise InvalidInputError(f"cannot load the runtime {self.name!r}: {traits}{install_hint(self.name)}")
        self.format, self.arithmetic, self.one_step = traits

    def _ask(self, request: Any, seconds: float) -> Answer:
        try:
            self._connection.send(request)
            if self._connection.poll(seconds):
                return self._connection.recv()
            answer = "timed out", f"no result within {seconds:g} s"
        except (EOFError, OSError):
            answer = "crashed", "its process ended"
        self._stop()
        return answer

    def run(self, case: Case, model: Model, expected: Outputs | None = None) -> Answer:  # noqa: ARG002
        try:
            path = self.write_model(case, model)
        except UnsupportedError as error:
            return "skipped", error.message
        request = path, [_request(model, call) for call in case.calls], self._timeout
        answer = self._answer(request)
        # An earlier case may have damaged the heap, so a crash counts only if a new process repeats it.
        return self._answer(request) if answer[0] == "crashed" else answer

    def _answer(self, request: Any) -> Answer:
        if self._connection.closed:
            self._start()
        os.truncate(self.log, 0)
        status, result = self._ask(request, self._timeout + _GRACE_SECONDS)
        return status, self.with_log(result) if status in ("crashed", "unsupported") else result

    def _stop(self) -> None:
        if not self._connection.closed:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._connection.close()

    def close(self) -> None:
        if hasattr(self, "_process"):
            self._stop()
        super().close()


def _request(model: Model, call: Call) -> tuple[Any, ...]:
    if call.signature is None:
        return call.inputs, call.reset, None
    entry = entry_point(model, call.signature)
    return call.inputs, call.reset, (call.signature, entry.input_names, entry.output_names)
