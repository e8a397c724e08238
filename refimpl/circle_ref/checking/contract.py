"""Quantized operators that lie outside the quantization contract, where runtimes compute something else."""

from collections.abc import Iterator, Mapping

from circle_ref.dispatch.binding import BoundKernel
from circle_ref.dispatch.choosing import KernelChoice, choose
from circle_ref.dispatch.lookup import kernels_of
from circle_ref.errors import CircleError
from circle_ref.formats.arithmetics import PRESETS, load_arithmetic
from circle_ref.model import Model
from circle_ref.model.findings import Finding, Place

_CONSEQUENCE = "so it is dequantized, computed and quantized here, and a runtime may give other values or refuse it"


def contract_warnings(model: Model, number: int, kernels: Mapping[int, BoundKernel]) -> Iterator[Finding]:
    for position, kernel in kernels.items():
        if reason := _why_outside(kernel.choice):
            yield Place(model, number, position).warning("quantization-contract", f"{reason}, {_CONSEQUENCE}")


def _why_outside(choice: KernelChoice) -> str | None:
    main = choice.main
    if choice.rule != "real" or main is None or not choice.kernel.types or _has_a_rule_in_any_arithmetic(choice):
        return None
    kernels = kernels_of(choice.node.operator)
    # A kernel that declares the rule "real" is a lookup. It dequantizes by definition only if it gives floats.
    moved = [main, choice.node.output] if choice.kernel.rule else choice.moved
    if moved and all(spec.is_quantized for spec in moved):
        return "it only moves values, but its tensors do not share one scale and zero point"
    if not main.is_quantized:
        weights = [spec for _, spec in choice.inputs if spec and spec.is_quantized]
        is_outside = weights and any(kernel.rule == "hybrid" for kernel in kernels)
        return f"its {weights[0].label} weights are not in a form that the hybrid kernels take" if is_outside else None
    if any(kernel.rule in ("litert", "luci") and main.label in kernel.types for kernel in kernels):
        return f"its scales, zero points, types or options are not those that its {main.label} kernels take"
    return None if main.label in choice.kernel.types else f"it has no integer kernel for {main.label}"


def _has_a_rule_in_any_arithmetic(choice: KernelChoice) -> bool:
    node, inputs = choice.node, [spec for _, spec in choice.inputs]
    presets = map(load_arithmetic, PRESETS)
    try:
        return any(choose(node.operator, inputs, node.outputs, each).rule != "real" for each in presets)
    except CircleError:
        return False
