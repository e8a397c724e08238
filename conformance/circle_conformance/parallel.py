"""Spreading many small, independent jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing, suppress
from multiprocessing.connection import wait
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CAN_FORK = hasattr(os, "fork") and sys.platform != "darwin"
"""On macOS, the system's own libraries do not survive a fork."""

LOST = "lost"

_CHUNK = 100
_FEWEST_TO_SPREAD = 1000
_MOST_PROCESSES = 8
_inherited: list[Any] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def processes_for(cases: int) -> int:
    """How many processes are worth starting."""
    return min(cores(), _MOST_PROCESSES) if cases >= _FEWEST_TO_SPREAD else 1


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


def shared_out(
    work: Callable[[Iterable[T]], Generator[R, None, None]], items: Sequence[T], processes: int
) -> Generator[R | tuple[str, T], None, None]:
    """What `work` gives in each of several forked processes, as it comes. With no processes, it runs in this one.

    Each process takes the next item when it is free. If one dies, its item comes back as (LOST, item), and a new
    process takes its place.
    """
    if not processes:
        yield from work(items)
        return
    context = multiprocessing.get_context("fork")
    taken, running = context.Value("q", 0), {}

    def start() -> None:
        (reader, writer), current = context.Pipe(duplex=False), context.RawValue("q", -1)
        process = context.Process(target=_serve, args=(work, _taking(items, taken, current), writer))
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # `_serve` takes it when it is ready.
        try:
            process.start()
            writer.close()
            running[reader] = process, current
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    try:
        for _ in range(min(processes, len(items))):
            start()
        while running:
            ready = wait(list(running))
            for reader in [each for each in running if each in ready]:
                try:
                    yield reader.recv()
                except (EOFError, OSError):
                    process, current = running.pop(reader)
                    process.join()
                    reader.close()
                    if current.value >= 0:
                        yield LOST, items[current.value]
                        start()
    finally:
        for process, _ in running.values():
            process.terminate()
        for reader, (process, _) in running.items():
            reader.close()
            process.join()


def _taking(items: Sequence[T], taken: Any, current: Any) -> Iterator[T]:
    while True:
        with taken.get_lock():
            position, taken.value = taken.value, taken.value + 1
        current.value = position if position < len(items) else -1
        if position >= len(items):
            return
        yield items[position]


def _serve(work: Callable[[Iterable[T]], Generator[R, None, None]], items: Iterable[T], writer: Any) -> None:
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # The parent answers it. SIG_IGN would pass on to a runtime's process.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the work cleans up
    end_with_parent()
    gc.freeze()
    with suppress(KeyboardInterrupt):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        with closing(work(items)) as results:
            for result in results:
                writer.send(result)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # The process is ending anyway.
