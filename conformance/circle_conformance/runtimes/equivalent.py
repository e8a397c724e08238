"""Another path to this adapter, which users' programs may import."""

from circle_conformance.runtimes.litert_equivalent import LiteRTEquivalent

__all__ = ["LiteRTEquivalent"]
