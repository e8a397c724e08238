"""The public way to give a custom operator a meaning."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from circle_ref.dispatch import EXACT, Accuracy, Array, Node, Operand, TensorSpec
from circle_ref.dispatch.custom_options import call_text, decoded_options, option_bytes
from circle_ref.dispatch.declaration import Kernel
from circle_ref.dispatch.lookup import register
from circle_ref.errors import CircleError, InvalidInputError, InvalidModelError, UnsupportedError, require
from circle_ref.model import Operator, types

F = TypeVar("F", bound=Callable[..., Any])


def custom_kernel(name: str, *, rtol: float = 0.0, atol: float = 0.0) -> Callable[[F], F]:
    """Register a function as the meaning of a `custom_code` or a STABLEHLO_CUSTOM_CALL target, in place of any other.

        @circle_ref.custom_kernel("Scale")
        def scale(x, *, factor=1.0):
            return x * factor

    Operands arrive by position as read-only arrays, dequantized if they have a scale, and as None if absent.
    The remaining parameters get the FlexBuffers options of the same name. The function returns an array, or a tuple
    of them. Floats are rounded or quantized to their output's type, and anything else must have that type.

    A correct runtime's float results may lie `atol + rtol * abs(result)` from this function's.
    """
    if not isinstance(name, str) or not name:
        raise InvalidInputError('custom_kernel needs the operator\'s name, as in @custom_kernel("Name")')
    if not (0 <= rtol < math.inf and 0 <= atol < math.inf):
        raise InvalidInputError(f"rtol and atol must be finite and not negative, but are {rtol} and {atol}")
    tolerance = Accuracy(f"{atol} + {rtol} * |y|", lambda call: atol + rtol * np.abs(call.result))

    def declare(function: F) -> F:
        accuracy = tolerance if rtol or atol else EXACT
        plain = Kernel(f"CUSTOM.{name}", _adapted(name, function), frozenset(), accuracy, source="a registered kernel")
        register(name, [replace(plain, when=_has_encoded_tensor, rule="real"), plain])
        return function

    return declare


def _has_encoded_tensor(node: Node) -> bool:
    """Whether an operand or an output is quantized."""
    return any(spec and spec.is_encoded for spec in (*node["operands"], *node.outputs))


def _adapted(name: str, function: Callable[..., Any]) -> Callable[..., list[Array]]:
    signature, subject = inspect.signature(function), f"the kernel for {name!r}"

    def kernel(*operands: Operand | None, operator: Operator, outputs: tuple[TensorSpec, ...]) -> list[Array]:
        arrays = [_read_only(operand.dequantized) if operand else None for operand in operands]
        try:
            keywords = _keywords(signature, arrays, operator)
            signature.bind(*arrays, **keywords)
        except TypeError as error:
            raise InvalidModelError(f"its operands and options do not fit {subject}: {error}") from None
        try:
            returned = function(*arrays, **keywords)
        except CircleError:
            raise
        except Exception as error:
            raise UnsupportedError(f"{subject} raised {error!r}") from error
        results = returned if isinstance(returned, tuple | list) else [] if returned is None else [returned]
        require(len(results) == len(outputs), f"{subject} gave {len(results)} results for {len(outputs)} outputs")
        return [_stored(result, output, subject) for result, output in zip(results, outputs, strict=True)]

    return kernel


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view


def _keywords(signature: inspect.Signature, arrays: Sequence[Array | None], operator: Operator) -> dict[str, Any]:
    """The options for those parameters that the operands leave unfilled."""
    filled = signature.bind_partial(*arrays).arguments
    unfilled = [each for each in signature.parameters.values() if each.name not in filled]
    named = {each.name for each in unfilled if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
    takes_all = any(each.kind is each.VAR_KEYWORD for each in unfilled)

    raw: dict[str, Any] = {"custom_options": option_bytes(operator)}
    if operator.name == "STABLEHLO_CUSTOM_CALL":
        raw["backend_config"] = call_text(operator, "backend_config")
    options = decoded_options(operator) if takes_all or named - raw.keys() else {}
    keywords = {key: value for key, value in options.items() if key in named or (takes_all and key not in filled)}
    return keywords | {key: raw[key] for key in named & raw.keys()}


def _stored(result: object, output: TensorSpec, subject: str) -> Array:
    require(isinstance(result, np.ndarray | np.generic), f"{subject} gave a {type(result).__name__}, not a NumPy array")
    values = np.array(result, order="C")  # a copy, in case the function keeps and changes its own
    if output.type == "STRING":
        wanted, fits = "bytes", all(isinstance(each, bytes) for each in values.flat)
    elif output.is_encoded or output.label in types.FLOAT:
        wanted, fits = "floats", types.is_float(values.dtype)
    elif output.label in types.COMPLEX:
        wanted, fits = "complex numbers", values.dtype.kind == "c"
    else:
        wanted, fits = str(output.dtype), values.dtype == output.dtype
    require(fits, f"{subject} gave {values.dtype}, but tensor {output.tensor.name!r} needs {wanted}")
    return output.store(values)
