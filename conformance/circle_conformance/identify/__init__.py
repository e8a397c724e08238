"""Finding a runtime's arithmetic from its outputs. docs/arithmetic.md describes the method."""
