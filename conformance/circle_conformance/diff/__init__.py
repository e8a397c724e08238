"""Finding where a runtime departs from the reference, or one model from another."""
