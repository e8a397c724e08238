"""A Circle model as immutable values."""

from circle_ref.model.graph import (
    BlockwiseQuantization,
    Buffer,
    CustomQuantization,
    DimensionMetadata,
    IndexVector,
    Metadata,
    Model,
    MXQuantization,
    Operator,
    OperatorCode,
    Quantization,
    Signature,
    Sparsity,
    Subgraph,
    Tensor,
    TensorMap,
    VariantSubType,
)
from circle_ref.model.options import Options

__all__ = [
    "BlockwiseQuantization",
    "Buffer",
    "CustomQuantization",
    "DimensionMetadata",
    "IndexVector",
    "MXQuantization",
    "Metadata",
    "Model",
    "Operator",
    "OperatorCode",
    "Options",
    "Quantization",
    "Signature",
    "Sparsity",
    "Subgraph",
    "Tensor",
    "TensorMap",
    "VariantSubType",
]
