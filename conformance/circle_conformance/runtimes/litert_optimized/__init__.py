"""LiteRT with its optimized kernels, and no delegate."""

from circle_conformance.runtimes.litert import LiteRTOptimized

Adapter = LiteRTOptimized
