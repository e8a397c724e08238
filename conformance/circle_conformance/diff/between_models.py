"""Two models on the same inputs, such as before and after an optimizer or a quantizer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from circle_conformance.cases.reference import Reference
from circle_conformance.diff.rows import Row, largest_error
from circle_conformance.judging.compare import errors, mismatch
from circle_recipes.graph import Call, Case
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import ArithmeticSource, Entry, Operand, TensorSpec, entry_point
from circle_ref.model import Model, Signature, Tensor, TensorMap, types
from circle_ref.model.findings import Place
from circle_ref.model.types import Array


@dataclass(frozen=True)
class _Computed:
    place: str
    operand: Operand
    bound: Array


def models_compared(
    first: Model, second: Model, call: Call, arithmetic: ArithmeticSource, tolerance: float
) -> tuple[list[Row], list[Row]]:
    """The outputs, and then every computed tensor whose name stands once in each model."""
    entry, other_entry = entry_point(first, call.signature), entry_point(second, call.signature)
    if (len(entry.inputs), len(entry.outputs)) != (len(other_entry.inputs), len(other_entry.outputs)):
        raise InvalidInputError("the two models must have as many inputs, and as many outputs, as each other")
    if not entry.outputs:
        raise InvalidInputError("the models have no outputs to compare")
    sources = _counterparts(other_entry.input_names, entry.input_names)
    inputs = [
        _converted(call.inputs[at], entry.input_tensors[at], tensor)
        for at, tensor in zip(sources, other_entry.input_tensors, strict=True)
    ]
    ours = _all_computed(first, entry, call, arithmetic)
    try:
        theirs = _all_computed(second, other_entry, Call(tuple(inputs), call.signature), arithmetic)
    except CircleError as error:
        error.place = f"the second model, {error.place}".removesuffix(", ")
        raise
    outputs, tensors = [], []
    for at, other_at in enumerate(_counterparts(entry.output_names, other_entry.output_names)):
        output, other_output = ours[entry.outputs[at]], theirs[other_entry.outputs[other_at]]
        outputs.append(_row(f"output {at}", entry.output_names[at], output, other_output, tolerance))
    named_there = _by_name(theirs)
    for name, computed in _by_name(ours).items():
        if name in named_there:
            tensors.append(_row(computed.place, name, computed, named_there[name], tolerance))
    return outputs, tensors


def _counterparts(names: Sequence[str], others: Sequence[str]) -> list[int]:
    """Where each name stands among the others if both sides use the same names, and otherwise its own position."""
    is_by_name = len(set(names)) == len(names) and set(names) == set(others)
    return [others.index(name) if is_by_name else at for at, name in enumerate(names)]


def _converted(values: Array, source: Tensor, target: Tensor) -> Array:
    ours, theirs = TensorSpec(source), TensorSpec(target)
    is_real = all(spec.is_encoded or spec.label in types.FLOAT for spec in (ours, theirs))
    return theirs.store(Operand(ours, values).real) if is_real and not ours.stores_like(theirs) else values


def _all_computed(model: Model, entry: Entry, call: Call, arithmetic: ArithmeticSource) -> dict[int, _Computed]:
    """Each tensor that the entry's operators write, with its error bound, found by making them all outputs."""
    graph = model.subgraphs[entry.subgraph]
    places = {
        index: str(Place(model, entry.subgraph, at))
        for at, op in enumerate(graph.operators)
        for index in op.outputs or ()
    }
    indices = tuple(dict.fromkeys([*places, *entry.outputs]))
    inputs = tuple(TensorMap(name, index) for name, index in zip(entry.input_names, entry.inputs, strict=True))
    outputs = tuple(TensorMap(str(index), index) for index in indices)
    opened = replace(model, signature_defs=(Signature("all", entry.subgraph, inputs, outputs),))
    reference = Reference(Case("model", opened, (replace(call, signature="all"),)), arithmetic)
    return {
        index: _Computed(places.get(index, ""), Operand(TensorSpec(graph.tensors[index]), values), bound)
        for index, values, bound in zip(indices, reference.outputs[0], reference.bounds()[0], strict=True)
    }


def _by_name(computed: dict[int, _Computed]) -> dict[str, _Computed]:
    names = [each.operand.spec.tensor.name for each in computed.values()]
    counts = Counter(names)
    return {
        name: each
        for name, each in zip(names, computed.values(), strict=True)
        if name and counts[name] == 1 and each.place
    }


def _row(place: str, name: str, ours: _Computed, theirs: _Computed, tolerance: float) -> Row:
    """Quantized values are compared as the real numbers that they stand for."""
    expected, got = ours.operand.real, theirs.operand.real
    if (expected.dtype, expected.shape) != (got.dtype, got.shape):
        return Row(place, name, "wrong", mismatch(got, expected, lambda: 0) or "")
    our_step, their_step = _step(ours.operand.spec), _step(theirs.operand.spec)
    bound = ours.bound * (our_step or 1) + theirs.bound * (their_step or 1) + tolerance
    problem = mismatch(got, expected, lambda: bound)
    if step := max(our_step, their_step):
        error, unit = float(errors(got, expected).max(initial=0)) / step, "steps"
    else:
        error, unit = largest_error([got], [expected], [bound])
    return Row(place, name, "wrong" if problem else "passed", problem or "", error, unit)


def _step(spec: TensorSpec) -> float:
    """The largest scale of a quantized tensor, and 0 for any other."""
    return float(spec.scales.max(initial=0)) if spec.is_quantized else 0
