"""An operator's option table."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from circle_ref.errors import InvalidModelError, require
from circle_ref.model import schema


class Options(Mapping[str, Any]):
    """Every field of one table under its schema name, with the schema's default where none is given.

    Enums are names, vectors are tuples (`bytes` for bytes), floats are rounded to float32, and an
    absent vector or string is None. A table that the schema does not know has no fields.
    A deprecated or TFLite-only field is listed only when it holds data.
    """

    __slots__ = ("_values", "table")

    def __init__(self, table: str, /, **values: Any) -> None:
        known = table in schema.option_tables()
        require(known or table.startswith(schema.UNKNOWN), f"the schema has no option table {table}")
        fields = schema.stored_fields_of(table) if known else {}
        for name in sorted(values.keys() - fields.keys()):
            raise InvalidModelError(f"{table} has no field {name}; it has {', '.join(fields) or 'none'}")
        self.table = table
        self._values = {
            name: _normalized(field, values[name]) if name in values else field.default
            for name, field in fields.items()
            if name in schema.fields_of(table) or values.get(name, field.default) != field.default
        }

    def changed(self) -> dict[str, Any]:
        """The fields that differ from the schema's defaults."""
        return {name: value for name, value in self.items() if repr(value) != repr(self._default(name))}

    def _default(self, name: str) -> Any:
        return schema.stored_fields_of(self.table)[name].default

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Options({', '.join([repr(self.table), *(f'{k}={v!r}' for k, v in self.changed().items())])})"

    # Comparing the text makes NaN equal to itself and keeps -0.0 apart from 0.0.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


def names_subgraphs(field: str) -> bool:
    """Whether an option holds the index of a subgraph, or several."""
    return "subgraph" in field or field == "called_computations"


def _normalized(field: schema.Field, value: Any) -> Any:
    try:
        if value is None and field.default is None:
            return None
        if field.is_vector:
            return bytes(value) if field.element == "uint8" else tuple(_scalar(field, each) for each in value)
        return _scalar(field, value)
    except (TypeError, ValueError, OverflowError):
        wanted = ", ".join(schema.enum_numbers(field.enum)) if field.enum else field.element
        shape = "a list of" if field.is_vector else "one of" if field.enum else "of type"
        raise InvalidModelError(f"option {field.name} must be {shape} {wanted}, not {value!r}") from None


def _scalar(field: schema.Field, value: Any) -> Any:
    if field.enum or field.element == "string":
        # TFLite has tensor types that Circle's schema lacks.
        is_open = field.enum in (None, "TensorType")
        if not isinstance(value, str) or not (is_open or schema.enum_number(field.enum or "", value) is not None):
            raise ValueError(value)
        return value
    if field.element == "float32":
        with np.errstate(over="ignore"):
            return float(np.float32(value))
    if field.element == "bool":
        return (False, True)[(False, True).index(value)]
    return int(np.dtype(field.element).type(operator.index(value)))
