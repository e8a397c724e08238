"""LiteRT with XNNPACK, which is its default."""

from circle_conformance.runtimes.litert import LiteRTXnnpack

Adapter = LiteRTXnnpack
