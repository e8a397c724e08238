"""The features of a case that may cause a failure, each in the words that a report uses for it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from circle_conformance.levels.declaring import RULES

OPERATOR, TYPE, TRAIT, DETAIL, NAME = range(5)
"""The sorts of feature. The earlier ones are the likelier causes."""

_ORDINALS = ("first", "second", "third", "fourth")
_RULES_OF_VALUES = {
    "not_finite": "NaN or infinity",
    "extreme_scale": "an extreme scale",
    "integer_at_its_limit": "the least integer",
    "moves_between_scales": "differing scales",
}
_BY_REASON = {RULES[name].reason: words for name, words in _RULES_OF_VALUES.items()}


class Feature(NamedTuple):
    sort: int
    words: str


def features_of(case: Mapping[str, Any]) -> list[frozenset[Feature]]:
    """For each operator of a case in a run's record: its features, with those of the whole case."""
    shared = set(_of_case(case))
    if not (case["model"] and case["model"]["operators"]):
        return [frozenset({Feature(OPERATOR, case["operator"]), Feature(TYPE, case["type"]), *shared})]
    return list(dict.fromkeys(frozenset({*shared, *_of_operator(each)}) for each in case["model"]["operators"]))


def _of_case(case: Mapping[str, Any]) -> Iterator[Feature]:
    name, _, settings = case["id"].partition("/")[2].partition("/")
    yield Feature(NAME, f"the recipe {name}")
    yield from (Feature(NAME, each) for each in settings.split(",") if "=" in each)
    if case["level_reason"] in _BY_REASON:
        yield Feature(TRAIT, _BY_REASON[case["level_reason"]])
    if case["model"] and case["model"]["calls"] > 1:
        yield Feature(TRAIT, "several calls")
    if case["model"] and case["model"]["operator_count"] > 1:
        yield Feature(DETAIL, "other operators in the model")


def _of_operator(operator: Mapping[str, Any]) -> Iterator[Feature]:
    inputs, outputs = operator["inputs"], operator["outputs"]
    computed = [each for each in inputs if each and "constant" not in each.get("traits", ())]
    main = [*computed[:1], *outputs[:1]]
    yield Feature(OPERATOR, operator["name"])
    yield from (Feature(TYPE, each["type"]) for each in main)
    if any(each["type"].startswith("q") for each in main):
        yield Feature(TYPE, "quantized types")
    yield from _of_options(operator["options"])
    yield from _of_operands(inputs)
    yield from _of_shapes([each["shape"] for each in (*inputs, *outputs) if each])
    for side, tensors in ("input", computed), ("output", outputs):
        if tensors:
            yield from _of_main_shape(side, tensors[0]["shape"])
    if len(inputs) == 2 and all(inputs) and outputs and _broadcasts(*(each["shape"] for each in (*inputs, outputs[0]))):
        yield Feature(TRAIT, "broadcasting")


def _of_options(options: Mapping[str, Any]) -> Iterator[Feature]:
    if options.get("fused_activation_function", "NONE") != "NONE":
        yield Feature(TRAIT, "a fused activation")
    for word in "stride", "dilation":
        sizes = {value for name, value in options.items() if name.startswith(word) and isinstance(value, int)}
        if max(sizes, default=1) > 1:
            yield Feature(TRAIT, f"a {word} above 1")
        if len(sizes) > 1:
            yield Feature(TRAIT, f"unequal {word}s")
    for name, value in options.items():
        is_number = type(value) in (int, float)
        yield Feature(DETAIL if is_number or value in ("NONE", False) else TRAIT, f"{name}={value}")
        if is_number and not 0 <= value <= 1:
            yield Feature(TRAIT, f"a negative {name}" if value < 0 else f"{name} above 1")


def _of_operands(inputs: Sequence[Mapping[str, Any] | None]) -> Iterator[Feature]:
    for at, ordinal in enumerate(_ORDINALS):
        if (operand := inputs[at] if at < len(inputs) else None) is None:
            yield Feature(DETAIL, f"no {ordinal} operand")
            continue
        traits = operand.get("traits", ())
        for trait in (*traits, *([] if "constant" in traits else ["computed"])):
            yield Feature(DETAIL, f"{'an' if trait == 'asymmetric' else 'a'} {trait} {ordinal} operand")
        if at:
            yield Feature(TRAIT, f"a {ordinal} operand of type {operand['type']}")
    if len(inputs) > 1 and inputs[1] and len(shape := inputs[1]["shape"]) == 4:
        yield Feature(DETAIL, f"a second operand of {shape[1]}x{shape[2]} positions")


def _of_shapes(shapes: Sequence[Sequence[int]]) -> Iterator[Feature]:
    rank, size = max(map(len, shapes), default=0), max(map(math.prod, shapes), default=0)
    if any(0 in shape for shape in shapes):
        yield Feature(TRAIT, "an empty tensor")
    yield from (Feature(TRAIT, f"a rank above {most}") for most in range(2, rank))
    yield from (Feature(DETAIL, f"more than {most} elements") for most in (2**8, 2**12, 2**16) if size > most)


def _of_main_shape(side: str, shape: Sequence[int]) -> Iterator[Feature]:
    yield Feature(DETAIL, f"an {side} of rank {len(shape)}")
    if len(shape) > 1 and shape[0] > 1:
        yield Feature(DETAIL, f"an {side} batch above 1")
    channels = shape[-1] if shape else 0
    for width in (2**power for power in range(1, 11) if channels > 2**power):
        yield Feature(TRAIT, f"more than {width} {side} channels")
        if width <= 32 and channels % width:
            yield Feature(TRAIT, f"{side} channels left over after a multiple of {width}")


def _broadcasts(first: Sequence[int], second: Sequence[int], result: Sequence[int]) -> bool:
    def fits(shape: Sequence[int]) -> bool:
        pairs = zip(reversed(shape), reversed(result), strict=False)
        return len(shape) <= len(result) and all(size in (1, whole) for size, whole in pairs)

    return first != second and fits(first) and fits(second)


def phrase(features: Sequence[Feature]) -> str:
    """Such as "CONV_2D in qi8 with a fused activation"."""
    operators, types, others = (
        [each.words for each in sorted(features) if min(each.sort, TRAIT) == sort] for sort in (OPERATOR, TYPE, TRAIT)
    )
    parts = [", ".join(operators) or "Operators"]
    parts += [f"{word} {' and '.join(words)}" for word, words in (("in", types), ("with", others)) if words]
    return " ".join(parts)
