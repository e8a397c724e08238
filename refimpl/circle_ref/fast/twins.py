"""How a plain definition hands its calls to a quicker twin."""

from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from circle_ref.model.types import Array

P = ParamSpec("P")
R = TypeVar("R")

ENABLED = True
"""Tests turn it off, to run the definitions themselves."""

DEFINITIONS: list[Callable[..., Any]] = []
"""Every imported function that has a twin."""


def quicker(twin: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Calls go to the twin, which gives the same numbers, or None to leave a call to the definition."""

    def decorate(definition: Callable[P, R]) -> Callable[P, R]:
        @wraps(definition)
        def either(*arguments: P.args, **keywords: P.kwargs) -> R:
            result = twin(*arguments, **keywords) if ENABLED else None
            return definition(*arguments, **keywords) if result is None else result

        DEFINITIONS.append(either)
        return either

    return decorate


def tabulated(bits: int) -> Callable[[Callable[P, Array]], Callable[P, Array]]:
    """For a function of each element of its first argument: integers of this width are looked up in a table."""
    return lambda definition: quicker(partial(_looked_up, definition, bits))(definition)


def _looked_up(definition: Callable[..., Array], bits: int, values: Array, *constants: Any) -> Array | None:
    if 8 * values.itemsize != bits:
        return None
    return _table(definition, values.dtype, *constants).take(values.view(f"u{values.itemsize}"))


@lru_cache(maxsize=1024)
def _table(definition: Callable[..., Array], dtype: np.dtype[Any], *constants: Any) -> Array:
    return definition(np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype), *constants)
