"""A temporary folder, and one process at a time that works in it. Neither outlives the run."""

import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from circle_conformance.runners import guardian

# glibc then fills what it allocates, so a runtime that reads uninitialised memory does the same in every run.
FILLED_MEMORY = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


class Workspace:
    def __init__(self) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="circle-conformance-"))
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian.__file__, self._root],
            bufsize=0,
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._log, self._log_start = self._root / "log", 0
        self._log.touch()
        self.folder = self._root / "0"
        self.folder.mkdir()

    def renew_folder(self) -> None:
        """What an earlier run left, such as its outputs or a compiled model, must not reach the next."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder = self._root / str(int(self.folder.name) + 1)
        self.folder.mkdir()

    def start(self, words: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        """What the process prints goes to the log, unless `options` for Popen say otherwise."""
        self.stop()
        self._log_start = 0
        with self._log.open("wb") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = subprocess.Popen(words, start_new_session=True, **(streams | options))
        self._tell_guardian(self._process.pid)
        return self._process

    def stop(self) -> None:
        if self._process:
            guardian.end_with_descendants(self._process.pid)
            self._process.kill()
            self._process.wait()
            if self._process.stdin:
                self._process.stdin.close()
            self._process = None
            self._tell_guardian(0)

    def _tell_guardian(self, process_id: int) -> None:
        assert self._guardian.stdin
        with suppress(OSError):
            self._guardian.stdin.write(b"%d\n" % process_id)

    def forget_log(self) -> None:
        self._log_start = self._log.stat().st_size

    def with_log(self, reason: str) -> str:
        """The reason, with the end of what the process printed."""
        with self._log.open("rb") as log:
            log.seek(max(self._log.stat().st_size - 2000, self._log_start))
            said = log.read(2000).decode(errors="replace")
        said, reason = (text.replace(str(self.folder / "_")[:-1], "") for text in (" ".join(said.split()), reason))
        return f"{reason} [{said[-300:]}]" if said else reason

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._root, ignore_errors=True)
        assert self._guardian.stdin
        self._guardian.stdin.close()
        self._guardian.wait()


def ending(status: int) -> str:
    """How a process ended, from its exit status, which is negative for a signal."""
    names = {each.value: each.name for each in signal.Signals}
    return names.get(-status, f"signal {-status}") if status < 0 else f"exit status {status}"
