"""Spreading many small, independent jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CAN_FORK = hasattr(os, "fork") and sys.platform != "darwin"
"""On macOS, the system's own libraries do not survive a fork."""

_CHUNK = 100
_FEWEST_TO_SPREAD = 1000
_MOST_PROCESSES = 8
_inherited: list[Any] = []


def processes_for(cases: int) -> int:
    """How many processes are worth starting."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_PROCESSES) if cases >= _FEWEST_TO_SPREAD else 1


def end_with_parent() -> None:
    """End this process soon after its parent, which may be killed without a chance to end it."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    Thread(target=watch, args=(os.getppid(),), daemon=True).start()


def on_every_core(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """The results in order. The processes are forked, so neither the function nor the items need to be picklable."""
    if (processes := processes_for(len(items))) == 1 or not CAN_FORK:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _inherit, (function, items))
    try:
        yield from pool.map(_result, range(len(items)), chunksize=_CHUNK)
    except BrokenExecutor:
        raise ChildProcessError("a worker process was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _inherit(function: Callable[[Any], Any], items: Sequence[Any]) -> None:
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # The parent answers it, and ends the pool.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent()
    gc.freeze()  # Collecting would walk, and so copy, all that was inherited.
    _inherited[:] = function, items


def _result(position: int) -> Any:
    function, items = _inherited
    return function(items[position])
