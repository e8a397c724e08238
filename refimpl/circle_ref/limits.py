"""Limits that turn a runaway model into a quick refusal."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

from circle_ref.errors import LimitError, require

MAX_RANK = 32  # NumPy stops at 64 axes, and windows and tiles double the rank.
BYTES_PER_SHARE = 2**16
STEPS_PER_OPERATOR = 2**11  # Python's own cost of starting one, however small its operands.
MOVES_PER_STEP = 128  # Elements that are only moved are copied in bulk, or not touched at all.
_PRODUCTS_PER_STEP = 32
_STEPS_PER_TURN = 4 * STEPS_PER_OPERATOR


@dataclass(frozen=True)
class Limits:
    """How much one load or one run may ask for."""

    tensor_elements: int = 2**31
    """Elements in one tensor, or in one array that a kernel builds on the way to it."""
    memory_bytes: int = 2**35
    """Bytes in all computed tensors that are alive at one time."""
    work: int = 2**30
    """Steps that one run may take for each 64 KiB of its constants and inputs. A step is one element read or built."""
    loop_iterations: int = 100_000
    """Loop iterations and subgraph calls in one run, all counted together."""
    nesting: int = 64
    """Depth of subgraph calls, and of braces in a recipe."""
    zip_bytes: int = 2**32
    """Bytes that a zipped package or an .npz file may expand to."""
    filler_elements: int = 2**27
    """Elements that the fillers of one recipe may generate beyond those that it lists."""


_active: ContextVar[Limits | None] = ContextVar("limits", default=None)
_DEFAULT = Limits()


def active_limits() -> Limits:
    return _active.get() or _DEFAULT


@contextmanager
def limited_by(limits: Limits | None) -> Iterator[None]:
    """Apply the limits inside the block. None keeps those that apply already."""
    token = _active.set(limits or active_limits())
    try:
        yield
    finally:
        _active.reset(token)


class _Budget:
    def __init__(self, data_bytes: int) -> None:
        self.data_bytes = self.spent = 0
        self.add_data(data_bytes)

    def add_data(self, data_bytes: int) -> None:
        self.data_bytes += data_bytes
        self.limit = active_limits().work * (1 + self.data_bytes // BYTES_PER_SHARE)


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextmanager
def counting_work(data_bytes: int) -> Iterator[None]:
    """Count the block's steps. Their limit grows with the data, so that it stops a tiny file and no large model."""
    token = _budget.set(_Budget(data_bytes))
    try:
        yield
    finally:
        _budget.reset(token)


def allow_work_for(data_bytes: int) -> None:
    """Add data that has come to light since the counting began."""
    if budget := _budget.get():
        budget.add_data(data_bytes)


def spend(steps: int) -> None:
    """Count steps before they are taken."""
    if budget := _budget.get():
        if budget.spent + steps > budget.limit:
            limit = f"{budget.limit} steps for {budget.data_bytes} bytes of data"
            raise LimitError(f"the run is over the limit of {limit} (work)")
        budget.spent += steps


def spend_products(count: int) -> None:
    """Count the multiplications of a float matrix product, which are much quicker than other steps."""
    spend(count // _PRODUCTS_PER_STEP)


def checked_shape(shape: Iterable[int]) -> tuple[int, ...]:
    """The shape, once it is known to be one that may be allocated. Its elements count as work."""
    sizes, elements, extent = _measured(*map(int, shape))
    if extent > (limit := active_limits().tensor_elements):
        raise LimitError(f"a tensor of shape {list(sizes)} is over the limit of {limit} elements (tensor_elements)")
    spend(elements)
    return sizes


@lru_cache(maxsize=4096)
def _measured(*sizes: int) -> tuple[tuple[int, ...], int, int]:
    """The sizes, their product, and their product without those that are 0."""
    if len(sizes) > MAX_RANK:
        raise LimitError(f"a tensor of rank {len(sizes)} is over the limit of {MAX_RANK}")
    require(min(sizes, default=0) >= 0, f"shape {list(sizes)} has a negative size")
    return sizes, math.prod(sizes), math.prod(size or 1 for size in sizes)


def checked_loop(turns: int) -> int:
    """The number of turns of a loop inside a kernel, once it is known that they may be taken. They count as work."""
    spend(turns * _STEPS_PER_TURN)
    return turns
