"""A case as the reference runs it, its golden, and the checks on both."""
