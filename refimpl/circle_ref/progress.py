"""Progress of long work on standard error: a bar on a terminal, and a plain line now and then elsewhere."""

import sys
import time
from typing import Any

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 5.0


class Progress:
    """Shows nothing, and imports nothing, for work that ends within a second."""

    def __init__(self, description: str, total: int) -> None:
        self._total = total
        self._description = description
        self._done = 0
        self._is_terminal = sys.stderr.isatty()
        self._start = time.monotonic()
        self._due = self._start + (_QUIET_SECONDS if self._is_terminal else _SECONDS_BETWEEN_LINES)
        self._bar: Any = None

    def advance(self, count: int = 1) -> None:
        self._done += count
        if time.monotonic() < self._due:
            return
        if self._is_terminal:
            self._bar = self._bar or self._started_bar()
            self._bar.update(self._bar.task_ids[0], completed=self._done)
        else:
            print(f"{self._description}: {self._done} of {self._total}{self._time_left()}", file=sys.stderr, flush=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def _time_left(self) -> str:
        if not 0 < self._done < self._total:
            return ""
        seconds = round(time.monotonic() - self._start) * (self._total - self._done) // self._done
        return f", about {seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} left"

    def _started_bar(self) -> Any:
        from rich import console, progress

        columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
        bar = progress.Progress(
            *columns,
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        bar.add_task(self._description, total=self._total)
        bar.start()
        return bar

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
