"""Ends a runtime's processes and removes its folder, even if the run that started them is killed.

As a script, it reads the id of the process that is running now from each line of its input (0 for none). The input
ends when the run does, in whatever way. It imports only the standard library, so that it starts quickly.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def end_with_descendants(leader: int) -> None:
    """End a process that was started in a new session. Only a daemon that has left the session is spared."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
        return
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    # Programs such as timeout make a process group of their own. They are found where the system lists processes.
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(entry.name)) == leader:
                os.kill(int(entry.name), signal.SIGKILL)


def _guard(folder: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # A cancelled job may send them to every process.
        signal.signal(number, signal.SIG_IGN)
    leader = 0
    for line in sys.stdin:
        leader = int(line)
    if leader:
        end_with_descendants(leader)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _guard(sys.argv[1])
