"""The cases of the conformance suite, and what they are written with."""

from circle_recipes.catalog import cases, pairwise, rejects
from circle_recipes.graph import Graph, Value
from circle_recipes.tensor_types import Type, quantized

__all__ = ["Graph", "Type", "Value", "cases", "pairwise", "quantized", "rejects"]
