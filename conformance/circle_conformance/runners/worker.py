"""A Python adapter in a process of its own, so that its crashes and hangs end one case and no more."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from circle_conformance.cases.reference import Outputs
from circle_conformance.judging.comparison import Comparison
from circle_conformance.parallel import CAN_FORK
from circle_conformance.runners import server
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, Answer, ProcessRunner
from circle_conformance.runners.workspace import FILLED_MEMORY, ending
from circle_conformance.runtimes.names import BUILT_IN, adapter_named, install_hint
from circle_recipes.graph import Call, Case
from circle_ref import InvalidInputError
from circle_ref.inner import entry_point
from circle_ref.model import Model

_START_SECONDS = 600
_POLL_SECONDS = 0.05

Event = tuple[bytes, int]


class Worker(ProcessRunner):
    role = "runtime"
    """What the name stands for: a runtime's adapter, or a converter's function."""

    def __init__(self, name: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._adapter = adapter_named(name)
        # A forked child lacks its parent's threads. Only our own adapters are known to need none from their import.
        self._forks = CAN_FORK and name in BUILT_IN
        self._child = 0
        self._earlier: list[str] = []
        """The cases that the present process has run."""
        self._may_be_damaged = False
        super().__init__(name, timeout)
        self._mailbox = self.workspace.folder.with_name("mailbox")
        try:
            self.format, self.arithmetic, compare, precision, self.version = self._start()
            self.comparison = Comparison(compare, precision)
        except BaseException:
            self.close()
            raise

    def run_file(self, case: Case, model: Model, content: bytes, expected: Outputs) -> Answer:  # noqa: ARG002
        return self.ask(case, (self.write_model(case, content), [_request(model, call) for call in case.calls]))

    def ask(self, case: Case, request: Any) -> Answer:
        count, last, is_excused = len(self._earlier), self._earlier[-1:], self._may_be_damaged
        try:
            answer = self._answer(case, request)
            if answer[0] != "crashed" or not count:
                return answer
            afresh = self._answer(case, request)
        except BaseException:  # If the caller goes on, it must not take this case's answer for the next one's.
            self.workspace.stop()
            self._child, self._earlier = 0, []
            raise
        if afresh[0] == "crashed" or is_excused:
            return afresh
        history = f"earlier models in its process: {count}, the last being {last[0]}"
        return "crashed", f"{answer[1]}, but not in a new process, so it depends on earlier models ({history})"

    def note_wrong_result(self) -> None:
        """No later case may be blamed for the damage. Where a new process is slow to start, it waits for a crash."""
        if self._forks:
            self._discard_process()
        else:
            self._may_be_damaged = True

    def _answer(self, case: Case, request: Any) -> Answer:
        if self._process.poll() is not None and not self._earlier:
            self._start()
        if self._forks and not self._child:
            order = server.FORK_WITH_BFLOAT16 if "ml_dtypes" in sys.modules else server.FORK
            event, number = self._order(order, _START_SECONDS)
            self._child = number if event == server.FORKED else 0
        self.workspace.forget_log()
        server.put(self._mailbox, request)
        event, status = self._order(server.RUN, self.timeout)
        if event == server.ANSWERED:
            self._earlier.append(case.id)
            kind, result = pickle.loads(self._mailbox.read_bytes())
            return kind, self.workspace.with_log(result) if kind == "unsupported" else result
        if event == server.ENDED:
            self._child = 0
        self._discard_process()
        return ("crashed", self.workspace.with_log(ending(status))) if event == server.ENDED else self.timed_out()

    def _discard_process(self) -> None:
        if self._child:
            with suppress(ProcessLookupError):
                os.kill(self._child, signal.SIGKILL)
            while self._next_event(_START_SECONDS)[0] == server.ANSWERED:
                pass
        elif not self._forks:
            self.workspace.stop()
        self._child, self._earlier, self._may_be_damaged = 0, [], False

    def _start(self) -> Any:
        """Gives the adapter's format, arithmetic, comparison and version."""
        self._mailbox.write_bytes(pickle.dumps((self.role, self._adapter, sys.path, self._forks)))
        # As a script, because `python -m` would import from the working folder first.
        self._process = self.workspace.start(
            [sys.executable, server.__file__, str(self._mailbox)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=FILLED_MEMORY | os.environ,
        )
        self._events: SimpleQueue[Event] = SimpleQueue()
        Thread(target=_relay, args=(self._process.stdout, self._events), daemon=True).start()
        event, status = self._next_event(_START_SECONDS)
        if event == server.ANSWERED:
            state, said = pickle.loads(self._mailbox.read_bytes())
            if state == "ready":
                return said
        else:
            said = self.workspace.with_log(ending(status) if event else f"no answer within {_START_SECONDS} s")
        self.workspace.stop()
        raise InvalidInputError(f"cannot load the {self.role} {self.name!r}: {said}{install_hint(self.name)}")

    def _order(self, order: bytes, seconds: float) -> Event:
        assert self._process.stdin
        with suppress(OSError):  # If the process has ended, the next event says so.
            self._process.stdin.write(order)
        return self._next_event(seconds)

    def _next_event(self, seconds: float) -> Event:
        """An empty event if none comes in time. The pipe cannot tell of an end, as a child may hold it open."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            status = self._process.poll()
            with suppress(Empty):
                return self._events.get(timeout=min(left, _POLL_SECONDS))
            if status is not None:
                return server.ENDED, status
        return b"", 0


def _relay(pipe: IO[bytes], events: "SimpleQueue[Event]") -> None:
    with pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
        for line in lines:
            event, _, number = line.partition(b" ")
            if event in (server.ANSWERED, server.FORKED, server.ENDED):  # Python's start-up may print other lines.
                events.put((event, int(number)))


def _request(model: Model, call: Call) -> tuple[Any, ...]:
    if call.signature is None:
        return call.inputs, call.reset, None
    entry = entry_point(model, call.signature)
    return call.inputs, call.reset, (call.signature, entry.input_names, entry.output_names)
