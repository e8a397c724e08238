"""Tolerances, and the comparison of arrays."""
