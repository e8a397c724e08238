"""The STABLEHLO_* operators, with DILATE and REDUCE_WINDOW."""
