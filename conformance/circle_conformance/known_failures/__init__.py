"""Lists of the cases that a runtime is known to fail. Those of the built-in runtimes lie beside this file."""

from circle_conformance.known_failures.listing import KnownFailure, KnownFailures

__all__ = ["KnownFailure", "KnownFailures"]
