"""Giving a failure its kind and its place in the model."""

from collections.abc import Iterator
from contextlib import contextmanager

from circle_ref.errors import CircleError, InternalError, InvalidModelError, LimitError
from circle_ref.model.findings import Place

_NUMPY_REFUSALS = (ValueError, IndexError, OverflowError, ZeroDivisionError)
"""What NumPy raises for shapes, axes and numbers that do not fit."""


def located(error: Exception, place: Place) -> CircleError:
    """The error as one of ours, naming the innermost place where it arose."""
    if isinstance(error, CircleError):
        error.place = error.place or str(place)
        return error
    if isinstance(error, MemoryError | RecursionError):
        return LimitError("the machine has too little memory or stack for it", str(place))
    ours: CircleError
    if isinstance(error, _NUMPY_REFUSALS):
        ours = InvalidModelError(f"its operands or options do not fit together ({error})", str(place))
    else:
        ours = InternalError(f"{error!r}. This is a bug in circle-ref; please report it with the model", str(place))
    ours.__cause__ = error
    return ours


@contextmanager
def at(place: Place) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise located(error, place)  # noqa: B904
