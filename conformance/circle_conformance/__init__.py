"""The conformance suite: checks any Circle runtime against the reference interpreter."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from circle_conformance.oracle import Oracle
    from circle_conformance.runtimes.adapter import NotApplicable, Runtime

__all__ = ["NotApplicable", "Oracle", "Runtime"]

_MODULES = {"NotApplicable": "runtimes.adapter", "Oracle": "oracle", "Runtime": "runtimes.adapter"}


def __getattr__(name: str) -> Any:
    # pytest imports this package for its plugin in every run, so nothing is loaded until it is used.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
