"""Generators of valid models, one file for each family of operators."""
