"""Which tensor of a float model each tensor of its quantized form stands for. Their names often differ."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from circle_conformance.equivalence.interface import counterparts
from circle_ref.inner import entry_point
from circle_ref.model import Model, types
from circle_ref.model.parts import Flow
from circle_ref.model.types import Array

CONVERSIONS = ("QUANTIZE", "DEQUANTIZE")
_CLAMPS = ("RELU", "RELU6", "RELU_N1_TO_1")
_FURTHEST = 8
"""The most operators of the float model that one quantized operator is taken to have fused."""
_LEAST_LIKENESS = 0.97
"""The squared cosine from which values alone show a match."""


class Twins:
    """Matches follow both graphs from their inputs. Values decide between tensors that the structure leaves open."""

    def __init__(self, floats: Model, quantized: Model, signature: str | None) -> None:
        ours, theirs = entry_point(floats, signature), entry_point(quantized, signature)
        self._float, self._quantized = Flow(floats.subgraphs[ours.subgraph]), Flow(quantized.subgraphs[theirs.subgraph])
        sources = counterparts(theirs.input_names, ours.input_names)
        self.of = {index: ours.inputs[at] for index, at in zip(theirs.inputs, sources, strict=True)}
        """By the index in the quantized model, the index in the float model."""
        self._anchors = {index: {twin} for index, twin in self.of.items()}
        """For each quantized tensor, its twin, or else the twins of the nearest tensors before it that have one."""
        self._readers: dict[int, list[int]] = defaultdict(list)
        for position in range(len(self._float.graph.operators)):
            for index in self._float.operands(position):
                self._readers[index].append(position)

    def match(self, index: int, values: Array, truth: Mapping[int, Array]) -> None:
        """Call it in the order of running, with what the tensor's operator gives on the float model's own values."""
        position = self._quantized.producers[index]
        operator, operands = self._quantized.graph.operators[position].name, self._quantized.operands(position)
        anchors = {anchor for operand in operands for anchor in self._anchors.get(operand, ())}
        if operator in CONVERSIONS and operands[0] in self.of:
            self.of[index] = self.of[operands[0]]
        elif types.is_float(values.dtype):
            scores, name = {}, self._quantized.graph.tensors[index].name
            for candidate, distance in self._after(anchors):
                if truth[candidate].shape == values.shape and types.is_float(truth[candidate].dtype):
                    is_same_step = self._is_step(operator, candidate, distance)
                    has_same_name = bool(name) and self._float.graph.tensors[candidate].name == name
                    likeness = _likeness(values, truth[candidate])
                    if is_same_step or has_same_name or likeness >= _LEAST_LIKENESS:
                        # The share of the power that stays unexplained, which each other sign of a match lowers.
                        scores[candidate] = (1.0001 - likeness) / 4 ** (is_same_step + has_same_name)
            if scores:
                self.of[index] = min(scores, key=scores.__getitem__)
        self._anchors[index] = {self.of[index]} if index in self.of else anchors

    def _is_step(self, operator: str, index: int, distance: int) -> bool:
        """Whether that one operator gives the float tensor, with or without an activation that may have been fused."""
        position = self._float.producers.get(index)
        name = None if position is None else self._float.graph.operators[position].name
        if position is not None and name in _CLAMPS and distance == 2:
            return self._is_step(operator, self._float.operands(position)[0], 1)
        return distance == 1 and name == operator

    def _after(self, anchors: set[int]) -> Iterator[tuple[int, int]]:
        """The unmatched float tensors that follow from the anchors, each with the number of operators between."""
        seen, front = set(self.of.values()), anchors
        for distance in range(1, _FURTHEST + 1):
            front = set(self._float.results(at for index in front for at in self._readers[index])) - seen
            seen |= front
            yield from ((index, distance) for index in sorted(front))


def _likeness(values: Array, others: Array) -> float:
    """The squared cosine, which a wrong scale does not change."""
    first, second = (np.nan_to_num(each.astype(np.float64).ravel(), posinf=0, neginf=0) for each in (values, others))
    power = (first @ first) * (second @ second)
    return float(np.maximum(first @ second, 0) ** 2 / power) if power else 0.0
