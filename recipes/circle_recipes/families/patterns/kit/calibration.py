"""The real values of a draft's tensors."""

import math

import numpy as np

from circle_recipes.families.patterns.kit.arithmetic import computed
from circle_recipes.families.patterns.kit.draft import Draft, Tensor
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array
from circle_ref.seeded import Stream


class Calibration:
    """Draws inputs and constants. A result is computed only if something needs its shape or range."""

    def __init__(self, draft: Draft, stream: Stream) -> None:
        self._draft = draft
        self._stream = stream
        self._values: dict[tuple[Tensor, int], Array] = {}

    def values(self, tensor: Tensor, call: int = 0) -> Array:
        if call and tensor.role not in ("input", "result") and not tensor.is_fed:
            return self.values(tensor)
        if (tensor, call) not in self._values:
            if member := tensor.op:
                results = computed(member.name, [self.values(each, call) for each in member.operands], member.options)
                self._values |= {(each, call): values for each, values in zip(member.results, results, strict=True)}
            else:
                self._values[tensor, call] = self._drawn(tensor, call)
        return self._values[tensor, call]

    def range(self, *tensors: Tensor) -> Range:
        """Over all calls, and rounded outwards, so that the last bits of a platform's arithmetic cannot change it."""
        arrays = [self.values(tensor, call) for tensor in tensors for call in range(len(self._draft.growth))]
        return -_rounded_up(-min(each.min() for each in arrays)), _rounded_up(max(each.max() for each in arrays))

    def _drawn(self, tensor: Tensor, call: int) -> Array:
        if callable(tensor.values):
            return np.asarray(tensor.values(self._shape_beside(tensor, call)))
        if tensor.values is not None and tensor.shape == ():
            return np.asarray(tensor.values)
        shape = self._shape(tensor, call)
        if tensor.values is not None:
            return np.broadcast_to(tensor.values, shape)
        values = self._stream.uniform(shape, *self._between(tensor, shape))
        if tensor.has_both_signs:
            values.flat[::2] *= -1
        if tensor.is_sparse:
            values[self._stream.uniform(shape) < 0.75] = 0
        return values

    def _between(self, tensor: Tensor, shape: Shape) -> Range:
        if tensor.between:
            return tensor.between
        if tensor.role == "weights":
            limit = math.sqrt(4 * shape[tensor.channel_axis] / math.prod(shape))
            return -limit, limit
        assert tensor.beside
        return tensor.beside.between or self.range(tensor.beside)

    def _shape_beside(self, tensor: Tensor, call: int) -> Shape:
        assert tensor.beside
        return self.values(tensor.beside, call).shape

    def _shape(self, tensor: Tensor, call: int) -> Shape:
        if callable(tensor.shape):
            return tensor.shape(self._shape_beside(tensor, call))
        growth = self._draft.growth[call] if tensor.role == "input" else 0
        return tuple(
            self._shape_beside(tensor, call)[size] if size < 0 else size + growth * (axis in self._draft.dynamic_axes)
            for axis, size in enumerate(tensor.shape)
        )


def _rounded_up(limit: float) -> float:
    """To two digits. The odd factor keeps round numbers, such as 6, away from the places where the result jumps."""
    return float(f"{limit * 1.0517:.2g}") if limit > 1e-9 else 0.0
