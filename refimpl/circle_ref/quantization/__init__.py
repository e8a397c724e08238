"""The rules of integer arithmetic that operators share, as plain formulas. docs/quantization.md states the same."""
