"""Operator codes, enums and option tables.

Codes and enums are read off Samsung's generated bindings, and the fields of option tables from option_fields.txt.
The bindings do not say which table an operator takes, so that is stated here.
"""

import importlib.util
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

_VERSION = "v0_10"

# Every other operator's table has the operator's own name.
_OPERATORS_OF_TABLE = {
    "BatchMatMulOptions": "BATCH_MATMUL",
    "Conv3DOptions": "CONV_3D_TRANSPOSE",
    "L2NormOptions": "L2_NORMALIZATION",
    "MaximumMinimumOptions": "MAXIMUM MINIMUM",
    "Pool2DOptions": "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
    "RandomOptions": "MULTINOMIAL RANDOM_STANDARD_NORMAL RANDOM_UNIFORM",
    "ReducerOptions": "MEAN SUM REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD",
    "SequenceRNNOptions": "UNIDIRECTIONAL_SEQUENCE_RNN",
}

OPTION_UNIONS = ("BuiltinOptions", "BuiltinOptions2")
UNKNOWN = "UNKNOWN_"
"""Prefix of the name given to a number that the schema does not list, as in UNKNOWN_250."""


@dataclass(frozen=True)
class Field:
    name: str
    slot: int
    element: str
    """A NumPy type name such as "int32", or "string" for text."""
    is_vector: bool
    enum: str | None
    default: Any


# Fields that files can hold but the bindings lack: two that are deprecated, and one that only TFLite has.
_RARE_FIELDS = {
    "ResizeBilinearOptions": {
        "new_height": Field("new_height", 0, "int32", False, None, 0),
        "new_width": Field("new_width", 1, "int32", False, None, 0),
    },
    "FullyConnectedOptions": {"quant_spec": Field("quant_spec", 5, "uint8", True, None, None)},
}
TFLITE_ONLY_OPTIONS = frozenset({"quant_spec"})
TFLITE_ONLY_TYPES = {"INT2": 19, "FLOAT8_E4M3FN": 21, "FLOAT8_E5M2": 22}


@cache
def _binding(name: str) -> ModuleType:
    """One generated module. Importing it through its package would load all 200, which takes as long as NumPy."""
    package = importlib.util.find_spec("circle_schema")
    assert package and package.origin, "the package circle-schema is not installed"
    path = Path(package.origin).parent / _VERSION / "circle" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"circle_schema.{_VERSION}.circle.{name}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def enum_numbers(enum: str) -> dict[str, int]:
    """The members of an enum or union, by name."""
    members = vars(getattr(_binding(enum), enum))
    return {name: number for name, number in members.items() if not name.startswith("_")}


def enum_number(enum: str, name: str) -> int | None:
    """The number of a name, or None for a name that is not one of this enum."""
    if re.fullmatch(rf"{UNKNOWN}-?\d+", name):
        return int(name.removeprefix(UNKNOWN))
    return enum_numbers(enum).get(name)


def operator_codes() -> dict[str, int]:
    return enum_numbers("BuiltinOperator")


@cache
def option_tables() -> tuple[str, ...]:
    return tuple(table for union in OPTION_UNIONS for table in enum_numbers(union) if table != "NONE")


@cache
def options_table_of(operator: str) -> str | None:
    """The table that holds this operator's options, if it has one."""
    for table, operators in _OPERATORS_OF_TABLE.items():
        if operator in operators.split():
            return table
    wanted = operator.replace("_", "").lower() + "options"
    return next((table for table in option_tables() if table.lower() == wanted), None)


def fields_of(table: str) -> dict[str, Field]:
    """The fields of an option table, by their schema names, in slot order."""
    return _all_fields().get(table, {})


@cache
def stored_fields_of(table: str) -> dict[str, Field]:
    """`fields_of`, and the rare fields that `Options` lists only when they hold data."""
    return fields_of(table) | _RARE_FIELDS.get(table, {})


@cache
def _all_fields() -> dict[str, dict[str, Field]]:
    tables: dict[str, dict[str, Field]] = {}
    for line in Path(__file__).with_name("option_fields.txt").read_text().splitlines():
        if not line.startswith("#"):
            table, slot, name, type, enum, default = line.split()
            field = Field(name, int(slot), type.strip("[]"), "[" in type, enum.strip("-") or None, json.loads(default))
            tables.setdefault(table, {})[name] = field
    return tables
