"""Quicker twins of a few primitives. Tests hold each one equal to its plain definition."""
