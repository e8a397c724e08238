"""Subgraphs that are written for scalars, such as a reducer or a comparator, applied to whole arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Context, KernelCall, Operand, TensorSpec
from circle_ref.dispatch.accuracy import rerun_on, sum_error
from circle_ref.errors import require
from circle_ref.model import Subgraph
from circle_ref.ops.control_flow import require_subgraph_types
from circle_ref.ops.stablehlo.constraints import is_declared_scalar, is_promotable, require_same_shape
from circle_ref.shapes import single

# The elementwise operators that only compare, choose or change bits, and so add no rounding error.
_EXACT = {
    *("STABLEHLO_COMPARE", "STABLEHLO_SELECT", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM", "STABLEHLO_CLAMP"),
    *("STABLEHLO_AND", "STABLEHLO_OR", "STABLEHLO_SHIFT_LEFT", "STABLEHLO_NEGATE", "STABLEHLO_FLOOR"),
    *("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "SELECT_V2", "MAXIMUM", "MINIMUM"),
    *("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT", "BITWISE_XOR", "RIGHT_SHIFT", "NEG", "ABS", "FLOOR", "CEIL"),
}
_ELEMENTWISE = _EXACT | {
    *("STABLEHLO_ADD", "STABLEHLO_SUBTRACT", "STABLEHLO_MULTIPLY", "STABLEHLO_DIVIDE", "STABLEHLO_REMAINDER"),
    *("STABLEHLO_POWER", "STABLEHLO_ABS", "STABLEHLO_CBRT", "STABLEHLO_RSQRT", "STABLEHLO_EXPONENTIAL"),
    *("STABLEHLO_LOG", "STABLEHLO_LOGISTIC", "STABLEHLO_COSINE", "STABLEHLO_TANH", "STABLEHLO_CONVERT"),
    *("ADD", "SUB", "MUL", "DIV", "POW", "SQUARE", "SQRT", "RSQRT", "EXP", "LOG", "CAST"),
}


def _holds_only(graph: Subgraph, names: set[str]) -> bool:
    return all(operator.name in names for operator in graph.operators)


class Body:
    """A function from scalars to scalars.

    If it holds only elementwise operators, one call serves all elements. Otherwise each element takes a call,
    and each of those counts against `Limits.loop_iterations`.
    """

    def __init__(self, context: Context, index: int) -> None:
        graph = context.subgraph(index)
        self.inputs = [TensorSpec(graph.tensors[tensor]) for tensor in graph.inputs]
        self.outputs = [TensorSpec(graph.tensors[tensor]) for tensor in graph.outputs]
        are_scalars = all(is_declared_scalar(spec.tensor.shape) for spec in self.inputs + self.outputs)
        require(are_scalars, f"subgraph {index} must take and give scalars")
        holds_scalars = all(is_declared_scalar(tensor.shape) for tensor in graph.tensors)
        self._takes_arrays = holds_scalars and _holds_only(graph, _ELEMENTWISE)
        self._context, self._index = context, index

    def require_types(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        require_subgraph_types(self._context, self._index, inputs, outputs)

    def __call__(self, arguments: Sequence[Operand], *, counted: bool = False) -> list[Operand]:
        """The results for each element of arguments of one shape. `counted` also counts a call on whole arrays."""
        shape = arguments[0].shape
        columns = each_of(arguments, np.ravel)
        if self._takes_arrays:
            results = self._context.call(self._index, columns, counted=counted)
            # A result that depends on constants alone is still a scalar.
            return each_of(results, lambda values: np.broadcast_to(values, columns[0].shape).reshape(shape))
        results = [Operand(spec, np.empty(shape, spec.dtype)) for spec in self.outputs]
        for at in range(columns[0].values.size):
            scalars = [
                Operand(column.spec, column.values[at : at + 1].reshape(spec.tensor.shape or ()))
                for column, spec in zip(columns, self.inputs, strict=True)
            ]
            for result, scalar in zip(results, self._context.call(self._index, scalars), strict=True):
                result.values.flat[at] = single(scalar.values, f"each result of subgraph {self._index}")
        return results


class Reducer(Body):
    """A body that combines two tuples of N scalars into one such tuple, of the operator's N output types."""

    def __init__(self, context: Context, index: int, outputs: Sequence[TensorSpec]) -> None:
        super().__init__(context, index)
        types = [spec.type for spec in outputs]
        self.require_types(types + types, types)

    def promoted(self, operands: Sequence[Operand]) -> list[Operand]:
        """One tuple as the body gives them, so that it can stand beside the body's results."""
        promoted = []
        for operand, spec in zip(operands, self.outputs, strict=True):
            require(is_promotable(operand.spec, spec), f"{operand.spec.label} cannot be promoted to {spec.label}")
            is_plain = not spec.is_quantized
            promoted.append(Operand(spec, spec.store(operand.values)) if is_plain else operand.converted_to(spec))
        return promoted


def require_alike(operands: Sequence[Operand]) -> None:
    """Operands that a body visits together have one shape, and each one's elements mean the same in any place."""
    require_same_shape(*(each.values for each in operands))
    for spec in (each.spec for each in operands if each.spec.is_encoded):
        require(spec.is_per_tensor, f"tensor {spec.tensor.name!r} must have one scale and one zero point")


def each_of(operands: Sequence[Operand], move: Callable[[Array], Array]) -> list[Operand]:
    """The same rearrangement of every operand."""
    return [Operand(operand.spec, move(operand.values)) for operand in operands]


def at_index(operands: Sequence[Operand], index: Any) -> list[Operand]:
    return each_of(operands, lambda values: values[index])


def stored_in(outputs: Sequence[TensorSpec], results: Sequence[Operand]) -> list[Array]:
    return [result.converted_to(spec).values for result, spec in zip(results, outputs, strict=True)]


def any_order(body_option: str, terms: Callable[[KernelCall], int]) -> Accuracy:
    """The accuracy of an operator that may apply its body in any order."""

    def bound(call: KernelCall) -> Array:
        if _holds_only(call.keywords["context"].subgraph(call.keywords[body_option]), _EXACT):
            return np.zeros(())
        return reordering_error(call, terms(call))

    return Accuracy(f"exact if the body only compares and chooses; else {REORDERING}", bound)


REORDERING = "(K + 2) * u * M for K combined elements, where M is the same operation on absolute values"


def reordering_error(call: KernelCall, terms: int) -> Array:
    magnitude = rerun_on(call, lambda _, values: np.abs(values).astype(values.dtype))
    return sum_error(terms, np.abs(magnitude).astype(np.float64), call.unit)
