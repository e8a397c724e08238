"""The hybrid form of a recurrent operator, which follows from its float kernel."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from circle_ref.dispatch import Accuracy, Node, kernel
from circle_ref.model.types import FLOAT32
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, is_symmetric

F = TypeVar("F", bound=Callable[..., Any])


def _is_hybrid(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, some weights are int8 with one scale and zero point 0, and
    any `kernel_type` is FULL.
    """
    groups = [each if isinstance(each, tuple) else (each,) for each in node.operands.values()]
    has_int8 = any(spec and is_symmetric(spec.as_hybrid_weights, "qi8") for group in groups for spec in group)
    return has_int8 and node.options.get("kernel_type", "FULL") == "FULL"


def with_hybrid_form(operator: str, accuracy: Accuracy) -> Callable[[F], F]:
    """Declare a kernel that takes the float kernel's operands and options, and `asymmetric_quantize_inputs`."""

    def declare(float_kernel: F) -> F:
        def hybrid(*operands: Any, asymmetric_quantize_inputs: bool, floats: Floats = FLOAT64, **options: Any) -> Any:
            """The float kernel, but each row that meets a matrix of symmetric int8 weights is first quantized.

            That happens anew at every step, for inputs and states alike: to -127..127 by the row's greatest magnitude,
            or with `asymmetric_quantize_inputs` to -128..127 by its range. All other weights are dequantized.
            """
            return float_kernel(*operands, floats=floats.hybrid(asymmetric_quantize_inputs), **options)

        signature = inspect.signature(float_kernel)
        option = inspect.signature(hybrid).parameters["asymmetric_quantize_inputs"]
        hybrid.__dict__["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), option])
        hybrid.__name__, hybrid.__module__ = f"{float_kernel.__name__}_hybrid", float_kernel.__module__
        kernel(operator, types=FLOAT32, accuracy=accuracy, rule="hybrid", when=_is_hybrid)(hybrid)
        return float_kernel

    return declare
