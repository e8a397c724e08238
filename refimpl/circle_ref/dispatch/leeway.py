"""What a correct runtime may give for one call of a kernel, in place of our result."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from circle_ref.dispatch.accuracy import DEVIATIONS, KernelCall, is_small
from circle_ref.dispatch.binding import BoundKernel
from circle_ref.errors import CircleError
from circle_ref.model import types
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand

_SHORT_MULTIPLIER = 2.0**-15
"""The relative error of a multiplier that is rounded to 15 bits."""


class Leeway:
    """For one result. Where `unit` is given, it is that of a narrower type, in which the result is computed."""

    def __init__(self, kernel: BoundKernel, inputs: Sequence[Operand | None], position: int, result: Array) -> None:
        self._kernel, self._inputs, self._position, self._result = kernel, inputs, position, result
        self.spec = kernel.choice.node.outputs[position]
        self.is_float = self.spec.label in types.FLOAT | types.COMPLEX

    def _call(self, kernel: BoundKernel, unit: float | None = None) -> KernelCall:
        return kernel.call_of(self._inputs, self._position, self._result, unit)

    def _given_by(self, kernel: BoundKernel) -> Array:
        return kernel(self._inputs)[0][self._position]

    def bound(self, unit: float | None = None) -> Array | None:
        """The worst error of a float result. None if it must be exact."""
        return self._bound_of(self._computing_in(unit), unit)

    def unspecified(self) -> Array | None:
        """The elements that may hold anything, if there are such."""
        measure = self._kernel.choice.kernel.accuracy.unspecified
        return measure(self._call(self._kernel, unit=1)) if measure else None

    def _computing_in(self, unit: float | None) -> BoundKernel:
        """In a narrow type, a hybrid operator errs most if it dequantizes its weights and adds floats."""
        return (self._kernel.under("real") if unit and self._hybrid else None) or self._kernel

    def _bound_of(self, kernel: BoundKernel, unit: float | None) -> Array | None:
        bound = kernel.choice.kernel.accuracy.bound
        if bound is None or not self.is_float:
            return None
        call, noise = self._call(kernel, unit), kernel.choice.kernel.accuracy.noise
        error = _finite(bound(call))
        if unit and noise:  # With so few bits, the worst case of a long sum would accept anything.
            error = np.minimum(error, DEVIATIONS * _finite(noise(call)))
        # Runtimes may flush subnormal results to zero.
        return np.broadcast_to(error + types.precision_of(self.spec.dtype)[1], self._result.shape)

    def noise(self, unit: float | None = None) -> Array | None:
        """The standard deviation of a float result's typical error. None if it has none."""
        kernel = self._computing_in(unit)
        if (noise := kernel.choice.kernel.accuracy.noise) and self.is_float:
            return _finite(noise(self._call(kernel, unit)))
        bound = self.bound(unit)
        return None if bound is None else bound / DEVIATIONS

    def systematic_error(self, unit: float | None = None) -> Array | None:
        """The bound, where a correct kernel can be that far off in all elements at once."""
        return self.bound(unit) if self._kernel.choice.kernel.accuracy.is_systematic else None

    @property
    def is_requantized(self) -> bool:
        return self.spec.is_quantized and self._kernel.choice.rule != "plain"

    @property
    def is_approximated(self) -> bool:
        """Whether integer kernels of this operator do more than requantize an exact value."""
        real = self._kernel.under("real")
        return real is None or real.choice.kernel.accuracy.approximation is not None

    def real_valued(self) -> tuple[Array, Array]:
        """A requantized result before it is rounded or saturated, and the error that it may then have. Both in LSB."""
        real = self._kernel.under("real")
        with suppress(CircleError):
            if real and real.gives_numbers(self._position):
                call = real.call_of(self._exact_inputs(), self._position, None, 2.0**-24)
                scale, zero_point = self.spec.affine_map(self._result.shape)
                steps = np.nan_to_num(call.result / scale, nan=0.0, posinf=2.0**70, neginf=-(2.0**70))
                return steps + zero_point, self._approximation(real, call, steps + zero_point) + self._short(steps)
        return self._result.astype(np.float64), np.asarray(0.25)  # There is only the integer form: allow 1 LSB.

    def _short(self, steps: Array) -> Array:
        low, high = self.spec.limits
        return _SHORT_MULTIPLIER * np.minimum(np.abs(steps), float(high - low))

    def _approximation(self, real: BoundKernel, call: KernelCall, centre: Array) -> Array:
        approximation = real.choice.kernel.accuracy.approximation
        if approximation is None:
            return np.zeros(())
        if approximation.steps:
            return np.nan_to_num(approximation.steps(call), nan=np.inf, posinf=np.inf)
        known = [
            self._result,
            *(self._given_by(each) for each in map(self._kernel.under, ("litert", "tflite-micro")) if each),
        ]
        return np.asarray(1 + 2 * max(np.abs(each - centre.clip(*self.spec.limits)).max(initial=0) for each in known))

    def _exact_inputs(self) -> list[Operand | None]:
        """Operands that dequantize to float64. An integer kernel's bias has the accumulator's scale."""
        choice = self._kernel.choice
        exact: list[Operand | None] = []
        for (parameter, _), operand in zip(choice.inputs, self._inputs, strict=False):
            if operand and operand.spec.is_quantized and is_small(operand.values.size):
                scale = operand.spec.affine_map(operand.shape)[0]
                if parameter.name == "bias" and choice.rule != "real" and "weights" in choice.node.operands:
                    scale = choice.node["x"].scale * choice.node["weights"].scales
                exact.append(_standing_for(operand, scale * operand.centered))
            else:
                exact.append(operand)
        return exact

    def state_error(self, position: int, state: Array) -> float:
        """In LSB, the furthest that the presets are from our new value of a quantized state operand."""
        kernels = filter(None, map(self._kernel.under, ("real", "litert", "tflite-micro")))
        others = (kernel(self._inputs)[1].get(position, state) for kernel in kernels)
        return max((float(np.abs(each - state.astype(np.float64)).max(initial=0)) for each in others), default=0)

    def in_arithmetic(self, preset: str) -> Array | None:
        """The result in another arithmetic. None if no arithmetic bears on it, or if that one has no result."""
        other = self._kernel.under(preset) if self._kernel.choice.rule != "plain" else None
        with suppress(CircleError):
            return self._given_by(other) if other else None
        return None

    @cached_property
    def _hybrid(self) -> BoundKernel | None:
        has_integers = any(each and each.spec.is_quantized for each in self._inputs)
        kernel = self._kernel.under("litert") if has_integers and self.is_float else None
        return kernel if kernel and kernel.choice.rule == "hybrid" else None

    def hybrid_forms(self, unit: float | None = None) -> Iterator[tuple[Array, Array]]:
        """Where a float input meets integer weights: each correct result, with its bound.

        The weights may be dequantized, or the input quantized, symmetrically or not.
        """
        real = self._kernel.under("real") if self._hybrid else None
        if not (self._hybrid and real):
            return
        call = real.call_of(self._inputs, self._position, None, unit)
        bound = self._bound_of(real, unit)
        assert bound is not None
        yield call.result, bound
        if quantized_inputs := real.choice.kernel.accuracy.quantized_inputs:
            own = self._bound_of(self._hybrid, None) if self._is_blockwise else None
            float_error = 2 * bound if own is None else np.maximum(bound, own)
            yield from ((result, float_error + doubt) for result, doubt in quantized_inputs(call))
            return
        for is_asymmetric in (False, True):
            if kernel := self._kernel.under("litert", asymmetric_quantize_inputs=is_asymmetric):
                yield self._given_by(kernel), np.asarray(self._bound_of(kernel, unit))

    @property
    def _is_blockwise(self) -> bool:
        return any(each and each.spec.is_blockwise for each in self._inputs)

    def hybrid_noise(self) -> Array | None:
        """The standard deviation of what quantizing a float input adds to the result. None if none is quantized."""
        if not self._hybrid:
            return None
        if input_noise := self._hybrid.choice.kernel.accuracy.input_noise:
            return _finite(input_noise(self._call(self._hybrid)))
        real = self._kernel.under("real") or self._hybrid
        difference = _finite(self._given_by(self._hybrid) - self._given_by(real))
        return np.sqrt(np.square(difference, dtype=np.float64).sum() / max(difference.size, 1))

    def for_inputs(self, inputs: Sequence[Operand | None]) -> Array | None:
        """The result for other operands. None for a kernel that cannot be called again, or that refuses them."""
        if self._kernel.choice.calls_subgraphs:
            return None
        with suppress(CircleError):
            result = self._kernel(inputs)[0][self._position]
            return result if result.shape == self._result.shape else None
        return None


def _standing_for(operand: Operand, numbers: Array) -> Operand:
    copy = Operand(operand.spec, operand.values)
    copy.derived("dequantized", lambda: np.asarray(numbers))
    return copy


def _finite(errors: Array) -> Array:
    return np.asarray(errors if np.isfinite(errors).all() else np.nan_to_num(errors, nan=0.0, posinf=0.0, neginf=0.0))
