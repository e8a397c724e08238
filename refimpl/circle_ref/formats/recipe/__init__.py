"""test.recipe, the text form of a model that ONE's tflchef and circlechef read, extended to the whole schema."""

from circle_ref.formats.recipe.reader import read_recipe
from circle_ref.formats.recipe.writer import recipe_lines

__all__ = ["read_recipe", "recipe_lines"]
