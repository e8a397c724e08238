"""The answer of `identify` in words, and as a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import tomlkit

from circle_conformance.identify.evidence import Evidence
from circle_conformance.identify.fitting import with_rule
from circle_conformance.identify.search import Answer
from circle_conformance.identify.subjects import Subject
from circle_ref import Arithmetic
from circle_ref.inner import Rule, arithmetic_document, frame

_MODES = {
    "ties_up": "ties up",
    "ties_away": "ties away from zero",
    "ties_even": "ties to even",
    "floor": "floor",
    "towards_zero": "towards zero",
}
_SCALES = {
    "float64": "",
    "float32_product": "product of scales in float32",
    "float32_ratio": "ratio of scales rounded to float32",
    "float32": "scales combined in float32",
}
_MULTIPLIER_ROUNDINGS = {
    "ties_away": "",
    "ties_even": "multiplier rounded with ties to even",
    "floor": "multiplier truncated",
    "from_31_bits": "multiplier rounded from 31 bits",
}
_CRUDE = Rule(2, ("floor",))
_LONGEST_REASON = 160


def rule_in_words(rule: Rule) -> str:
    multiplier = rule.multiplier if isinstance(rule.multiplier, str) else f"{rule.multiplier}-bit"
    modes = " then ".join(_MODES[mode] for mode in rule.rounding)
    details = [
        _SCALES[rule.scales],
        _MULTIPLIER_ROUNDINGS[rule.multiplier_rounding],
        rule.saturate_multiplier and "multiplier saturates",
        rule.fraction_bits and f"at most {rule.fraction_bits} bits after the binary point",
        rule.shift_first and "right shift before the multiplication",
        rule.first_shift and f"first rounding drops {rule.first_shift} bits",
        rule.second_shift and f"second rounding drops {rule.second_shift} bits",
        rule.vector_lanes and f"double_rounding after the last whole group of {rule.vector_lanes} channels",
    ]
    start = f"{multiplier} multiplier, {'one rounding' if len(rule.rounding) == 1 else 'two roundings'}, {modes}"
    return "; ".join([start, *(each for each in details if isinstance(each, str) and each)])


def report(answer: Answer) -> list[str]:
    arithmetic = answer.arithmetic
    every = [*(each.subject for each in (*answer.explained, *answer.unexplained)), *answer.left_out]
    found = {each.subject: _finding(each, arithmetic) for each in answer.explained}
    unfit = {each.subject: _misfit(each, arithmetic) for each in answer.unexplained}
    left_out = {subject: " ".join(reason.split())[:_LONGEST_REASON] for subject, reason in answer.left_out.items()}
    probed = {each.subject: found[each.subject] for each in answer.explained if each.subject.form}
    sections = {
        "Rules that were found by probes:": probed,
        "Operators that agree with the answer on sample layers:": {s: t for s, t in found.items() if s not in probed},
        "Operators that fit no rule:": unfit,
        "Operators that were left out, because the runtime refused them or has a known fault:": left_out,
    }
    lines = [line for title, texts in sections.items() if texts for line in (title, *_by_operator(texts, every), "")]
    return [frame.printable(line) for line in (*lines, *_conclusion(answer))]


def _finding(evidence: Evidence, arithmetic: Arithmetic) -> str:
    if not arithmetic.integer_kernels:
        return "dequantize, compute, quantize"
    subject, unlimited = evidence.subject, replace(arithmetic, xnnpack_limits=False)
    uses_rule = subject.has_rule and _matters(evidence, unlimited, with_rule(unlimited, evidence, _CRUDE))
    parts = [rule_in_words(arithmetic.rules[subject.site])] if uses_rule else []
    for key in subject.choices:
        value, usual = getattr(arithmetic, key), getattr(Arithmetic(), key)
        if not parts or (value != usual and _matters(evidence, unlimited, replace(unlimited, **{key: usual}))):
            parts.append(f"{key} = {tomlkit.item(value).as_string()}")
    return "; ".join(parts) or "as in litert"


def _matters(evidence: Evidence, arithmetic: Arithmetic, changed: Arithmetic) -> bool:
    samples = (layer for layer in evidence.answered if layer.seed)
    return any(not np.array_equal(layer.result(arithmetic), layer.result(changed)) for layer in samples)


def _misfit(evidence: Evidence, arithmetic: Arithmetic) -> str:
    errors = np.concatenate([layer.errors(arithmetic).ravel() for layer in evidence.answered])
    text = f"{np.count_nonzero(errors)} of {errors.size} values differ"
    if errors.dtype != bool:
        text += f" by up to {errors.max():.0f} LSB"
    return f"{text} from the nearest answer ({_finding(evidence, arithmetic)})"


def _by_operator(texts: dict[Subject, str], every: Iterable[Subject]) -> Iterator[str]:
    """Types are named unless the text holds for all of an operator's."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for subject, text in texts.items():
        groups[subject.operator, text].append(subject.variant)
    operators = [subject.operator for subject in every]
    for (operator, text), variants in sorted(groups.items(), key=lambda group: operators.index(group[0][0])):
        types = "" if len(variants) == operators.count(operator) > 1 else f" ({', '.join(variants)})"
        yield f"  {operator}{types}: {text}"


def _conclusion(answer: Answer) -> Iterator[str]:
    counts = len(answer.explained), len(answer.unexplained), len(answer.left_out)
    yield "Forms of operators: {} explained, {} fit no rule, {} left out.".format(*counts)
    if answer.explained:
        values = sum(layer.output.size for layer in answer.fresh if layer.output is not None)
        yield f"Checked on {len(answer.fresh)} fresh cases of the explained ones: all {values} values agree."
    layers = [layer for each in (*answer.explained, *answer.unexplained) for layer in each.layers]
    if refused := [layer for layer in layers if layer.refusal]:
        example = " ".join(refused[0].refusal.split())[:_LONGEST_REASON]
        yield f"The runtime gave no result for {len(refused)} of their {len(layers)} cases. The first was {example}"
    if answer.preset:
        yield f"The preset {answer.preset} gives the same results."


def file_text(answer: Answer, name: str, lines: Iterable[str]) -> str:
    """The report stands above the arithmetic as a comment, so that its doubts stay with it."""
    comment = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    return f"{comment}\n{tomlkit.dumps(arithmetic_document(replace(answer.arithmetic, name=name)))}"
