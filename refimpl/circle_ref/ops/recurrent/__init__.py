"""Operators that carry a state from step to step, and from run to run."""
