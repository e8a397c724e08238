"""Algorithms that several families of operators share."""
