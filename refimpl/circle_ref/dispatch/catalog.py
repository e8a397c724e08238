"""What is known about each operator code, gathered from the kernels' declarations."""

import inspect
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from circle_ref.dispatch.declaration import Kernel, Parameter, all_kernels
from circle_ref.dispatch.lookup import DISPATCHING, MEANINGLESS
from circle_ref.model import schema

EVIDENCE = Path(__file__).with_name("evidence.json")
"""Generated from the cases: how many each operator has and who confirmed them, its refusals, and an example."""


@cache
def _evidence() -> dict[str, Any]:
    return json.loads(EVIDENCE.read_text("utf-8"))


def definitions_under(name: str) -> list[str]:
    """The names that kernels are declared under: the operator's own, or for a dispatching code those it leads to."""
    return sorted(each for each in all_kernels() if name in (each, each.partition(".")[0]))


def summary(name: str) -> dict[str, Any]:
    definitions = definitions_under(name)
    kernels = [kernel for each in definitions for kernel in all_kernels()[each]]
    evidence = [_evidence().get(each, {}) for each in definitions]
    cases, confirmed, equivalent = (
        sum(each.get(key, 0) for each in evidence) for key in ("cases", "confirmed", "equivalent")
    )
    return {
        "name": name,
        "code": schema.operator_codes()[name.partition(".")[0]],
        "executable": bool(kernels) or name in DISPATCHING,
        "refused_because": None if kernels else MEANINGLESS.get(name),
        "types": sorted({label for kernel in kernels for label in kernel.types}),
        "sources": list(dict.fromkeys(kernel.source for kernel in kernels)),
        "cases": cases,
        "confirmed_cases": confirmed,
        "equivalent_cases": equivalent,
        "unconfirmed_cases": cases - confirmed - equivalent,
        "confirmed_by": sorted({runtime for each in evidence for runtime in each.get("confirmed_by", ())}),
    }


def summaries() -> list[dict[str, Any]]:
    codes = schema.operator_codes()
    return [summary(name) for name in sorted(codes, key=codes.__getitem__)]


def specification(name: str) -> str:
    """One operator's entry in the reference, as Markdown."""
    return "\n\n".join(_paragraphs(name, summary(name)))


def _paragraphs(name: str, facts: dict[str, Any]) -> Iterator[str]:
    yield f"## {name}"
    if not facts["executable"]:
        yield f"Code {facts['code']}. Refused: {facts['refused_because'] or 'it has no kernel'}."
        return
    yield (
        f"Code {facts['code']}. Of {facts['cases']} cases, {facts['confirmed_cases']} are confirmed by another"
        f" project's runtime ({', '.join(facts['confirmed_by']) or 'none'}), {facts['equivalent_cases']} only by an"
        f" equivalent graph of ours, and {facts['unconfirmed_cases']} by nothing."
    )
    if name in DISPATCHING:
        known = ", ".join(each.partition(".")[2] for each in definitions_under(name)) or "none"
        yield f"Runs the kernel that is registered under the operator's own name for it. Registered: {known}."
        return
    kernels, table = all_kernels()[name], schema.options_table_of(name)
    if table and schema.fields_of(table):
        ignored = {option: reason for kernel in kernels for option, reason in kernel.ignores.items()}
        yield f"Options ({table}):"
        yield "\n".join(
            f"- `{field.name}`: {field.enum or field.element}{' list' * field.is_vector}"
            + (f", default {field.default}" if field.default is not None else "")
            + (f". No effect: {ignored[field.name].rstrip('.')}." if field.name in ignored else "")
            for field in schema.fields_of(table).values()
        )
    for kernel in sorted(
        kernels, key=lambda kernel: kernel.is_special
    ):  # The general one says what the operator means.
        yield from _form(kernel)
    yield from _from_cases(_evidence().get(name, {}))


def _from_cases(evidence: dict[str, Any]) -> Iterator[str]:
    if refusals := evidence.get("refusals"):
        yield "### Constraints"
        yield "Each line is the error for a model that breaks one constraint."
        yield "\n".join(["```text", *refusals, "```"])
    if example := evidence.get("example"):
        yield "### Example"
        yield f"From the case `{example['case']}`, with floats rounded to four digits:"
        yield "\n".join(["```text", *example["lines"], "```"])


def _form(kernel: Kernel) -> Iterator[str]:
    yield f"### {kernel.function.__name__}({', '.join(map(_operand, kernel.operands))})"
    yield inspect.getdoc(kernel.function) or ""
    labels = ", ".join(sorted(kernel.types)) or "any"
    stands_in = kernel.computes_on_reals and kernel.rule is None
    approximation = kernel.accuracy.approximation
    yield "\n".join(
        [
            f"- Types: {labels}" + ("; other quantized types through real numbers" if stands_in else ""),
            *([f"- Applies when {kernel.applies_when}"] if kernel.applies_when else []),
            *([f"- Rule: {kernel.rule}"] if kernel.rule else []),
            f"- Tolerance: `{kernel.accuracy.description}`",
            *([f"- Quantized, before rounding: {approximation.description}"] if approximation else []),
            f"- Source: {kernel.source}",
        ]
    )


def _operand(parameter: Parameter) -> str:
    return parameter.name + ("..." if parameter.is_variadic else "?" if parameter.is_optional else "")
