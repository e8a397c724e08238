"""Adapters for other runtimes, and the worker process that each runs in."""
