"""The STABLEHLO_* operators, with DILATE and REDUCE_WINDOW, which TFLite added for their sake.

They follow the StableHLO specification. These rules fill in what it leaves open, or what Circle does not store:

- Operands come in the specification's order, and a region is a subgraph.
- Operands do not broadcast, and axes are never negative, unless an operator says otherwise.
- Integers wrap around on overflow.
- Quantized tensors are dequantized and quantized as everywhere in Circle, so ties round away from zero.
"""
