"""Blockwise quantization as real tools write it."""

import math
from dataclasses import replace

from circle_ref.model import types
from circle_ref.model.graph import BlockwiseQuantization, Subgraph, Tensor


def with_unset_zero_points_removed(tensor: Tensor, graph: Subgraph) -> Tensor:
    """Older releases of ai-edge-quantizer leave `zero_points` at its default of 0 where they mean -1, for none.

    So 0 names tensor 0 only if that is a constant of plain integers, with an element for each scale.
    """
    quantization = tensor.quantization
    if not (quantization and isinstance(details := quantization.details, BlockwiseQuantization)):
        return tensor
    if details.zero_points != 0 or not 0 <= details.scales < len(graph.tensors):
        return tensor
    first, scales = graph.tensors[0], graph.tensors[details.scales]
    is_constant = 0 not in graph.inputs and not any(0 in (operator.outputs or ()) for operator in graph.operators)
    is_plain = types.is_integer(first.type) and not types.label_of(first).startswith("q")
    if is_constant and is_plain and math.prod(first.shape or ()) == math.prod(scales.shape or ()):
        return tensor
    return replace(tensor, quantization=replace(quantization, details=replace(details, zero_points=-1)))
