"""Arithmetic and storage rules that several operators share."""
