"""The cases over types that all operators which move data have in common."""

from collections.abc import Callable, Iterable, Sequence

from circle_recipes import Graph, Value, cases
from circle_recipes.tensor_types import EVERY_TYPE, Type, quantized
from circle_ref.model import types
from circle_ref.model.graph import Shape

Example = Callable[[Graph, Type, Type], Value | Sequence[Value]]

WITH_PACKED = sorted(types.ANY | types.PACKED)
INDEX_TYPES = ["i16", "i32", "i64"]
HUGE = 2**31 - 1


def in_each_type(operator: str, labels: Iterable[str] = EVERY_TYPE) -> Callable[[Example], Example]:
    """Declare `each_type` and `differing_scales` from one example, which gets its operands' and its results' type."""

    def declare(example: Example) -> Example:
        @cases(operator, dtype=labels)
        def each_type(g: Graph, dtype: str) -> Value | Sequence[Value]:
            # A power of two keeps the DEQUANTIZE below exact in every runtime.
            type = quantized(dtype, 0.25) if dtype in types.PACKED else g.type(dtype)
            result = example(g, type, type)
            if dtype in types.PACKED and isinstance(result, Value):
                # Runtimes have no common way to hand out 4-bit values.
                return g.op("DEQUANTIZE" if type.quantization else "CAST", result, out="f32")
            return result

        @cases(operator)
        def differing_scales(g: Graph) -> Value | Sequence[Value]:
            return example(g, g.type("qu8"), g.type("qu8", (-1.5, 3)))

        return example

    return declare


def operand(g: Graph, type: Type, shape: Shape) -> Value:
    """Random values. Integers span their whole type, which shows a detour through another."""
    if type.label in types.PACKED or (type.label == "str" and not shape):
        return g.random_constant(type, shape)  # LiteRT's Python interface cannot pass these as inputs.
    between = types.range_of(type.name) if type.label in types.INTEGER else None
    return g.input(type, shape, between)


def special_floats(g: Graph) -> Value:
    """A [2, 3] input of the floats that arithmetic would disturb."""
    return g.input("f32", values=[[float("nan"), float("inf"), -0.0], [1e-45, float("-inf"), 3.4028235e38]])
