"""Two models on the same inputs, such as before and after an optimizer or a quantizer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from circle_conformance.compare import errors, mismatch
from circle_conformance.diff.rows import Row, largest_error
from circle_conformance.reference import Reference
from circle_recipes import Call, Case
from circle_ref.errors import InvalidInputError
from circle_ref.execution.entry import Entry, entry_point
from circle_ref.kernels.operands import Operand, Spec
from circle_ref.model import Model, Signature, Tensor, TensorMap, types
from circle_ref.model.types import Array
from circle_ref.validation.findings import Place


@dataclass(frozen=True)
class _Computed:
    place: str
    operand: Operand
    bound: Array


def models_compared(
    first: Model, second: Model, call: Call, arithmetic: str, tolerance: float
) -> tuple[list[Row], list[Row]]:
    """The outputs, and then every computed tensor whose name stands once in each model."""
    entries = entry_point(first, call.signature), entry_point(second, call.signature)
    if len({(len(entry.inputs), len(entry.outputs)) for entry in entries}) > 1:
        raise InvalidInputError("the two models must have as many inputs, and as many outputs, as each other")
    sources = _counterparts(entries[1].input_names, entries[0].input_names)
    inputs = [
        _converted(call.inputs[at], entries[0].input_tensors[at], tensor)
        for at, tensor in zip(sources, entries[1].input_tensors, strict=True)
    ]
    ours = _all_computed(first, entries[0], call, arithmetic)
    theirs = _all_computed(second, entries[1], Call(tuple(inputs), call.signature), arithmetic)
    outputs = [
        _row(
            f"output {at}",
            entries[0].output_names[at],
            ours[entries[0].outputs[at]],
            theirs[entries[1].outputs[other]],
            tolerance,
        )
        for at, other in enumerate(_counterparts(entries[0].output_names, entries[1].output_names))
    ]
    named, named_there = _by_name(ours), _by_name(theirs)
    return outputs, [
        _row(each.place, name, each, named_there[name], tolerance)
        for name, each in named.items()
        if name in named_there
    ]


def _counterparts(names: Sequence[str], others: Sequence[str]) -> list[int]:
    """Where each name stands among the others if both sides use the same names, and otherwise its own position."""
    is_by_name = len(set(names)) == len(names) and set(names) == set(others)
    return [others.index(name) if is_by_name else at for at, name in enumerate(names)]


def _converted(values: Array, source: Tensor, target: Tensor) -> Array:
    ours, theirs = Spec(source), Spec(target)
    is_real = all(spec.is_encoded or spec.label in types.FLOAT for spec in (ours, theirs))
    return theirs.store(Operand(ours, values).real) if is_real and not ours.stores_like(theirs) else values


def _all_computed(model: Model, entry: Entry, call: Call, arithmetic: str) -> dict[int, _Computed]:
    """Each tensor that the entry's operators write, with its error bound, found by making them all outputs."""
    graph = model.subgraphs[entry.subgraph]
    places = {
        index: str(Place(model, entry.subgraph, at))
        for at, op in enumerate(graph.operators)
        for index in op.outputs or ()
    }
    indices = tuple(dict.fromkeys([*places, *entry.outputs]))
    maps = [tuple(TensorMap(str(index), index) for index in side) for side in (entry.inputs, indices)]
    opened = replace(model, signature_defs=(Signature("all", entry.subgraph, maps[0], maps[1]),))
    reference = Reference(Case("model", opened, (Call(call.inputs, "all"),)), arithmetic)
    return {
        index: _Computed(places.get(index, ""), Operand(Spec(graph.tensors[index]), values), bound)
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
    steps = [
        float(each.operand.spec.scales.max(initial=0)) if each.operand.spec.is_quantized else 0
        for each in (ours, theirs)
    ]
    bound = ours.bound * (steps[0] or 1) + theirs.bound * (steps[1] or 1) + tolerance
    problem, error = mismatch(got, expected, lambda: bound), errors(got, expected)
    size = (
        largest_error([got], [expected], [bound])
        if not any(steps)
        else (float(error.max(initial=0)) / max(steps), "steps")
    )
    return Row(place, name, "wrong" if problem else "passed", problem or "", *size)
