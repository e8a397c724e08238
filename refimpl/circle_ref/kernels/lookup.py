"""From an operator in a file to the name of its definition, its kernels and its option values."""

from collections.abc import Mapping
from typing import Any

from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.kernels.declaration import Kernel, all_kernels
from circle_ref.model import Operator, Options, schema

MEANINGLESS = {
    "DELEGATE": "it stands for a part of a graph that a runtime has handed to a delegate, not for a computation",
    "PLACEHOLDER_FOR_GREATER_OP_CODES": "it is an escape value that points to the wide code field, not an operator",
    "CONCAT_EMBEDDINGS": "no runtime has a kernel for it, and the schema does not say what its operands are",
}
"""The codes that are refused, and why."""

DISPATCHING = ("CUSTOM", "STABLEHLO_CUSTOM_CALL")
"""The codes whose meaning is looked up under a name that the operator carries."""


def definition_name(operator: Operator) -> str:
    if operator.name == "CUSTOM":
        return f"CUSTOM.{operator.code.custom_code or ''}"
    if operator.name == "STABLEHLO_CUSTOM_CALL":
        return f"STABLEHLO_CUSTOM_CALL.{(operator.options or {}).get('call_target_name') or ''}"
    return operator.name


def kernels_of(operator: Operator) -> list[Kernel]:
    return all_kernels().get(definition_name(operator), [])


def why_not_executable(operator: Operator) -> str:
    if operator.name in DISPATCHING:
        return f"{definition_name(operator)!r} (register a kernel with circle_ref.custom_kernel)"
    return f"{operator.name} ({MEANINGLESS[operator.name]})" if operator.name in MEANINGLESS else operator.name


def options_of(operator: Operator) -> Mapping[str, Any]:
    """The operator's options. A missing table means the schema's defaults."""
    table, options = schema.options_table_of(operator.name), operator.options
    if options is not None and options.table.startswith(schema.UNKNOWN):
        raise UnsupportedError(f"its option table {options.table} is not in the schema")
    if table is None or not schema.fields_of(table):
        return {}  # Tags of empty tables have shifted between schemas, and nothing depends on them.
    if options is None:
        return Options(table)
    if options.table != table:
        raise InvalidModelError(f"its options must be {table}, not {options.table}")
    for name, field in schema.fields_of(table).items():
        if field.enum and str(options[name]).startswith(schema.UNKNOWN):
            raise UnsupportedError(f"option {name} has the value {options[name]}, which is not in the schema")
    return options
