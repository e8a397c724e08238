"""What is expected of each case: by a user's list of known failures, or by a runtime's profile and faults."""

from circle_conformance.known_failures.listing import KnownFailure, KnownFailures

__all__ = ["KnownFailure", "KnownFailures"]
