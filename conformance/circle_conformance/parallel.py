"""Spreading many small, independent jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_CHUNK = 100
_FEWEST_TO_SPREAD = 1000
_MOST_PROCESSES = 8
_inherited: list[Any] = []


def on_every_core(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """The results in order. The processes are forked, so neither the function nor the items need to be picklable."""
    if len(items) < _FEWEST_TO_SPREAD or "fork" not in multiprocessing.get_all_start_methods():
        yield from map(function, items)
        return
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES)
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _inherit, (function, items))
    try:
        yield from pool.map(_result, range(len(items)), chunksize=_CHUNK)
    finally:
        pool.shutdown(cancel_futures=True)


def _inherit(function: Callable[[Any], Any], items: Sequence[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers it, and ends the pool.
    gc.freeze()  # Collecting would walk, and so copy, all that was inherited.
    _inherited[:] = function, items


def _result(position: int) -> Any:
    function, items = _inherited
    return function(items[position])
