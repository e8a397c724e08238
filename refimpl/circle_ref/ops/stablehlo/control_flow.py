"""StableHLO operators that run whole subgraphs."""

from circle_ref.dispatch import Array, Context, Operand, TensorSpec
from circle_ref.errors import require
from circle_ref.ops.control_flow import call, require_subgraph_types, while_loop
from circle_ref.ops.stablehlo.constraints import Vector, stablehlo_kernel
from circle_ref.shapes import single

stablehlo_kernel("STABLEHLO_WHILE", types=())(while_loop)


@stablehlo_kernel("STABLEHLO_CASE", types=())
def case(
    index: Array, *values: Operand, branch_subgraph_indices: Vector, outputs: tuple[TensorSpec, ...], context: Context
) -> list[Operand]:
    """Run the branch that one INT32 picks. An index out of range, a negative one too, picks the last branch.

    A subgraph cannot capture values as a region does, so every branch takes the operands after the index, as in LiteRT.
    """
    require(index.dtype == "int32", f"the index must be int32, not {index.dtype}")
    branches = branch_subgraph_indices or ()
    require(branches, "it must have a branch")
    for branch in branches:
        require_subgraph_types(context, branch, [each.spec.type for each in values], [each.type for each in outputs])
    chosen = int(single(index, "the index"))
    return context.call(branches[chosen if 0 <= chosen < len(branches) else -1], values)


_FOR_FUSING = "it is for a runtime that replaces the decomposition by a kernel of its own"


@stablehlo_kernel(
    "STABLEHLO_COMPOSITE",
    types=(),
    ignores=dict.fromkeys(("name", "version", "composite_attributes", "composite_attributes_format"), _FOR_FUSING),
)
def composite(
    *values: Operand, decomposition_subgraph_index: int, outputs: tuple[TensorSpec, ...], context: Context
) -> list[Operand]:
    """Run the decomposition on the values. It alone gives the meaning, whatever the name, such as `odml.rms_norm`."""
    return call(*values, subgraph=decomposition_subgraph_index, outputs=outputs, context=context)
