"""Frozen results of the conformance cases, in a JSON Lines file for each operator."""

from circle_golden.arrays import Frozen
from circle_golden.store import Golden, Goldens

__all__ = ["Frozen", "Golden", "Goldens"]
