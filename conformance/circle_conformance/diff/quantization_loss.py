"""Where quantization hurts: each layer of a quantized model against its twin in the float model."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from circle_conformance.cases.running import interpreter_for, run_calls
from circle_conformance.diff.twins import CONVERSIONS, Twins
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.equivalence.interface import stands_for_reals, translated
from circle_recipes.graph import Call, Case
from circle_ref import Interpreter
from circle_ref.inner import Event, Progress, TensorSpec, entry_point
from circle_ref.model import Model
from circle_ref.model.findings import Place
from circle_ref.model.parts import Flow
from circle_ref.model.types import Array

Values = dict[int, Array]
"""Real numbers by tensor."""
_SHOWN = 10


@dataclass
class Loss:
    """Totals over all samples."""

    signal: float = 0
    noise: float = 0
    power: float = 0
    product: float = 0
    clipped: int = 0
    count: int = 0

    def add(self, got: Array, true: Array, spec: TensorSpec) -> None:
        if got.shape != true.shape:
            return
        is_finite = np.isfinite(true) & np.isfinite(got)
        self.clipped += int(_is_clipped(got, true, spec).sum())
        self.count += true.size
        got, true = got[is_finite].astype(np.float64), true[is_finite].astype(np.float64)
        self.signal += true @ true
        self.power += got @ got
        self.product += got @ true
        self.noise += (got - true) @ (got - true)

    @property
    def sqnr(self) -> float:
        """In dB."""
        if not self.noise:
            return math.inf
        return 10 * math.log10(self.signal / self.noise) if self.signal else -math.inf

    @property
    def cosine(self) -> float:
        lengths = math.sqrt(self.signal) * math.sqrt(self.power)
        return float(self.product / lengths if lengths else not self.noise)

    @property
    def clipped_share(self) -> float:
        return self.clipped / (self.count or 1)

    @property
    def figures(self) -> tuple[str, str, str]:
        return f"{self.sqnr:.1f}", f"{self.cosine:.5f}", f"{self.clipped_share:.2%}"


def _is_clipped(got: Array, true: Array, spec: TensorSpec) -> Array:
    """At an end of the type's range, and over 1 LSB from the float value. The zero of a ReLU is not clipped."""
    if not spec.is_quantized:
        return np.zeros(got.shape, bool)
    scale, zero_point = spec.affine_map(got.shape)
    low, high = (scale * (end - zero_point) for end in spec.limits)
    at_an_end = (got < low + 1.5 * scale) | (got > high - scale / 2)  # A symmetric range stops 1 LSB short.
    is_beyond = (true < low) | (true > high)
    return np.asarray(at_an_end & (np.abs(got - true) > scale) & (is_beyond | (np.abs(got) > 1.5 * scale)))


@dataclass
class Layer:
    place: str
    name: str
    alone: Loss = field(default_factory=Loss)
    """The quantized operator against the float one, both on the float model's values as their tensors can hold them."""
    accumulated: Loss = field(default_factory=Loss)
    """The two models against each other at this tensor."""


def is_quantized(model: Model) -> bool:
    return any(TensorSpec(tensor).is_encoded for graph in model.subgraphs for tensor in graph.tensors)


class QuantizationLoss:
    def __init__(self, floats: Case, quantized: Model, calls: Sequence[Call], criteria: Criteria) -> None:
        signature = calls[0].signature
        ours, theirs = entry_point(floats.model, signature), entry_point(quantized, signature)
        self._model, self._subgraph, self._flow = quantized, theirs.subgraph, Flow(quantized.subgraphs[theirs.subgraph])
        self._specs = [TensorSpec(tensor) for tensor in self._flow.graph.tensors]
        self._twins, self._layers, self.samples = Twins(floats.model, quantized, signature), dict[int, Layer](), 0
        with (
            interpreter_for(floats, None) as self._float,
            interpreter_for(replace(floats, model=quantized), None) as self._quantized,
            Progress("samples", len(calls)) as progress,
            np.errstate(all="ignore"),
        ):
            for call in calls:
                self._add(call, translated(call, ours, theirs, criteria))
                self.samples += 1
                progress.advance()

    def _add(self, call: Call, quantized_call: Call) -> None:
        twins, truth = self._twins.of, _values(self._float, call)
        accumulated = _values(self._quantized, quantized_call)

        def true_values(index: int, values: Array) -> Array | None:
            if not self.samples:
                self._twins.match(index, values, truth)
            return truth[twins[index]] if index in twins and not self._converts(index) else None

        alone = _values(self._quantized, quantized_call, true_values)
        # The float operators get what the quantized ones got, so that no layer is blamed for the scale of its input.
        held: Values = {}
        before: Values = {}
        for index, twin in twins.items():
            spec = self._specs[index]
            if self._converts(index):
                before[index], held[twin] = held[twin], alone[index]
            elif stands_for_reals(spec):
                held[twin] = spec.dequantize(spec.store(np.nan_to_num(truth[twin])))
        inputs = zip(entry_point(self._float.model, call.signature).inputs, call.inputs, strict=True)
        held_call = replace(call, inputs=tuple(held.get(at, each).astype(each.dtype) for at, each in inputs))
        float_alone = _values(self._float, held_call, lambda index, _: held.get(index))
        for index, twin in twins.items():
            spec, is_input = self._specs[index], index not in self._flow.producers
            if spec.is_encoded or not (is_input or self._converts(index)):
                layer = self._layers.setdefault(index, Layer(self._place_of(index), spec.tensor.name or ""))
                layer.alone.add(alone[index], before.get(index, (truth if is_input else float_alone)[twin]), spec)
                layer.accumulated.add(accumulated[index], truth[twin], spec)

    def _converts(self, index: int) -> bool:
        """Whether the tensor only holds another tensor's numbers in a new type."""
        position = self._flow.producers.get(index)
        if position is None or self._flow.graph.operators[position].name not in CONVERSIONS:
            return False
        return self._flow.operands(position)[0] in self._twins.of

    def _place_of(self, index: int) -> str:
        if index not in self._flow.producers:
            return f"input {self._flow.graph.inputs.index(index)}"
        return str(Place(self._model, self._subgraph, self._flow.producers[index])).partition(", ")[2]

    @property
    def layers(self) -> list[Layer]:
        """In the order of running."""
        return list(self._layers.values())

    @property
    def ranked(self) -> list[Layer]:
        return sorted(self.layers, key=lambda layer: layer.alone.sqnr)

    @property
    def table(self) -> Iterator[str]:
        worst = self.ranked[:_SHOWN]
        width, figures = max((len(layer.place) for layer in worst), default=0), "{:>8} {:>8} {:>8}"
        headings = figures.format("SQNR dB", "cosine", "clipped")
        yield f"{'':{width + 5}} {'alone':^26}  {'accumulated':^26}".rstrip()
        yield f"rank {'layer':{width}} {headings}  {headings}  tensor"
        for rank, layer in enumerate(worst, 1):
            both = "  ".join(figures.format(*loss.figures) for loss in (layer.alone, layer.accumulated))
            name = layer.name if len(layer.name) <= 40 else f"...{layer.name[-37:]}"
            yield f"{rank:4} {layer.place:{width}} {both}  {name}"

    @property
    def summary(self) -> Iterator[str]:
        for worst in self.ranked[:1]:
            yield f"Of {len(self._layers)} layers, {worst.place} loses the most by itself. Samples: {self.samples}."
        computed = self._flow.downstream(self._flow.graph.inputs) & self._flow.producers.keys()
        numbers = sorted(at for at in computed - self._twins.of.keys() if stands_for_reals(self._specs[at]))
        if numbers:
            example = self._place_of(numbers[0])
            yield f"{len(numbers)} layers, such as {example}, have no float twin. Each counts with the layer after it."


def _values(
    interpreter: Interpreter, call: Call, replacement: Callable[[int, Array], Array | None] = lambda *_: None
) -> Values:
    """Of the inputs and of all that the operators give. The run goes on with the replacement where there is one."""
    model, entry = interpreter.model, entry_point(interpreter.model, call.signature)

    def real(spec: TensorSpec, values: Array) -> Array:
        return spec.dequantize(values) if stands_for_reals(spec) else values

    found = dict(zip(entry.inputs, map(real, map(TensorSpec, entry.input_tensors), call.inputs), strict=True))

    def note(event: Event) -> None:
        if event.place.model is model and event.place.subgraph == entry.subgraph:
            for at, (index, spec) in enumerate(zip(event.operator.outputs or (), event.output_specs, strict=True)):
                found[index] = real(spec, event.outputs[at])
                if (other := replacement(index, found[index])) is not None:
                    event.outputs[at] = spec.store(np.nan_to_num(other))

    run_calls(interpreter, Case("sample", model, (replace(call, reset=True),)), note)
    return found
