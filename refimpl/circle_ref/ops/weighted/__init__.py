"""The operators that sum products with weights: convolutions and matrix products."""
