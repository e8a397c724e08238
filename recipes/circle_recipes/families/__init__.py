"""Recipes, a file for each family of operators, mirroring `circle_ref.ops`."""
