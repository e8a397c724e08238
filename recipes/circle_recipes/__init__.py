"""The cases of the conformance suite, and what they are written with."""

from circle_recipes.catalog import Recipe, all_recipes, cases, rejects
from circle_recipes.graph import Call, Case, Graph, Value
from circle_recipes.tensor_types import Type, quantized

__all__ = ["Call", "Case", "Graph", "Recipe", "Type", "Value", "all_recipes", "cases", "quantized", "rejects"]
