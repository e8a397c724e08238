"""Random models, and the search among them for one that a runtime gets wrong."""
