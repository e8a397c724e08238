"""The operators, types and options that a profile may name."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from circle_conformance.profiles.files import known, words
from circle_ref import MalformedFileError
from circle_ref.inner import KernelChoice
from circle_ref.model import schema, types

ANY = "any"
"""In place of an operator's types."""
NONE = "none"
"""In place of an operator's types, to take an inherited operator away."""

_WEIGHTS_AT = {
    **dict.fromkeys(["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"], 1),
    **dict.fromkeys(["SVDF", "RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"], 1),
    **dict.fromkeys(["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"], 2),
}


def operators() -> Collection[str]:
    return schema.operator_codes()


def operator(name: str) -> str:
    """What follows a dot is a custom operator's own name, which may be any."""
    builtin, dot, _ = name.partition(".")
    known(builtin, ("CUSTOM", "STABLEHLO_CUSTOM_CALL") if dot else operators(), "operator")
    return name


@cache
def all_labels() -> dict[str, str]:
    """Each label in the schema's order, with the schema's name for its type."""
    names = [name for name in (*schema.enum_numbers("TensorType"), *schema.TFLITE_ONLY_TYPES) if types.has_values(name)]
    plain = {types.label_of_type(name): name for name in names}
    return plain | {f"q{label}": name for label, name in plain.items() if types.is_integer(name)}


def label(word: str) -> str:
    if meant := [each for each, name in all_labels().items() if name == word.upper() and word not in all_labels()]:
        raise MalformedFileError(f"there is no type {word!r}; write {' or, if quantized, '.join(meant)}")
    return known(word, all_labels(), "type")


def labels(value: Any, key: str) -> frozenset[str]:
    return frozenset(map(label, words(value, key)))


def forms(value: Any, key: str) -> tuple[str, ...]:
    given = words(value, key)
    if given in ((ANY,), (NONE,)):
        return given
    if any(form.count("+") > 1 for form in given):
        raise MalformedFileError(f"{key} may join only two types with +")
    pairs = [[label(word) for word in form.split("+")] for form in given]
    return tuple("+".join(pair if key == "QUANTIZE" else dict.fromkeys(pair)) for pair in pairs)


def form_of(choice: KernelChoice) -> str:
    """The type of the main operand. A "+" adds that of weights of another type, or that of QUANTIZE's result."""
    if choice.main is None:
        return ANY
    name = choice.node.operator.name
    if name == "QUANTIZE":
        return "+".join(spec.label for spec in (choice.inputs[0][1], choice.node.output) if spec)
    weights = choice.inputs[_WEIGHTS_AT[name]][1] if name in _WEIGHTS_AT else None
    if weights is None or weights.label == choice.main.label:
        return choice.main.label
    return f"{choice.main.label}+{weights.label}"


def option_fields(names: Collection[str] | None) -> list[schema.Field]:
    """The options of these operators, or of all, that hold one value."""
    tables = schema.option_tables() if names is None else filter(None, map(schema.options_table_of, sorted(names)))
    return [field for table in tables for field in schema.fields_of(table).values() if not field.is_vector]


def option_values(given: Mapping[str, Any], names: Collection[str] | None) -> dict[str, list[Any]]:
    """For each option, the values as a model holds them."""
    fields, values = option_fields(names), {}
    for name, value in given.items():
        known(name, {field.name for field in fields}, "option")
        named = [field for field in fields if field.name == name]
        values[name] = [_option_value(named, each) for each in (value if isinstance(value, list) else [value])]
    return values


def _option_value(fields: list[schema.Field], value: Any) -> Any:
    field = fields[0]
    if field.enum:
        return known(value, {name for each in fields for name in schema.enum_numbers(each.enum or "")}, field.name)
    kinds = {"string": (str,), "bool": (bool,), "float32": (int, float)}.get(field.element, (int,))
    if type(value) not in kinds:
        raise MalformedFileError(f"the option {field.name} is of type {field.element}, and cannot be {value!r}")
    return float(np.float32(value)) if field.element == "float32" else value
