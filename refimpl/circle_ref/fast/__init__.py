"""Quicker twins of a few primitives. Nothing here defines anything: the function that names a twin is the definition.

Twins work on bare arrays and numbers, and count their work against the limits. Tests hold each equal to its definition.
"""
