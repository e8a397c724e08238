"""A schema table as a recipe message, and back, from the same descriptions that the binary formats use."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from circle_ref.formats.flatbuffer.description import (
    Blob,
    Child,
    Children,
    Field,
    Scalar,
    String,
    Table,
    Union,
    Vector,
    member_name,
)
from circle_ref.formats.recipe import dialect
from circle_ref.formats.recipe.printing import Fields, Repeated, quoted
from circle_ref.formats.recipe.scalars import as_message, as_quoted, as_scalar, members_of, scalar_text, to_float32
from circle_ref.formats.recipe.syntax import Entry, Message, Word
from circle_ref.formats.tables import CIRCLE, INT
from circle_ref.model.graph import IndexVector

_INDEX_VECTOR = CIRCLE.enum("SparseIndexVector")
_NO_INDEX_VECTOR = "SparseIdxVecType_NONE"


def _recipe_default(table: Table, field: Field) -> Any:
    default = dialect.RECIPE_DEFAULTS.get(table.name, {}).get(field.name, field.default)
    return to_float32(default) if isinstance(default, float) else default


def _recipe_name(field: Field) -> str:
    return dialect.RECIPE_FIELD_NAMES.get(field.name, field.name)


def read_table(message: Message, table: Table) -> Any:
    return table.make(**read_fields(message, table))


def read_fields(message: Message, table: Table, others: Collection[str] = (), title: str = "") -> dict[str, Any]:
    """Every field of the table. The message may also have the `others`, which are left to the caller."""
    fields = {name: field for field in table.fields for name in (field.name, _recipe_name(field))}
    message.allow([*fields, *others], title or table.name)
    given: dict[str, Any] = {}
    for entry in message.entries.values():
        if entry.name in fields:
            field = fields[entry.name]
            if field.name in given:
                raise entry.error(f"{field.name} and {_recipe_name(field)} are one field, and both are given")
            given[field.name] = _read_field(entry, field)
    return {field.name: _recipe_default(table, field) for field in table.fields} | given


def _read_field(entry: Entry, field: Field) -> Any:
    kind, name = field.kind, entry.name
    if isinstance(kind, Scalar):
        return as_scalar(entry.only, name, kind)
    if entry.is_null:
        return None
    if isinstance(kind, Vector):
        values = entry.values
        if field.name in dialect.DIM_VECTORS and any(isinstance(value, Message) for value in values):
            wrapper = as_message(entry.only, name)
            wrapper.allow(["dim"], name)
            values = wrapper.values("dim")
        return tuple(as_scalar(value, name, Scalar(kind.element, kind.enum)) for value in values)
    if isinstance(kind, Children):
        return tuple(read_table(as_message(value, name), kind.table) for value in entry.values)
    if isinstance(kind, Child):
        return read_table(as_message(entry.only, name), kind.table)
    if isinstance(kind, Union):
        message = as_message(entry.only, name)
        if kind.tags is _INDEX_VECTOR:
            return _read_index_vector(message, name)
        return read_union(message, name, [each for each in members_of(kind.tags) if each != "NONE"], kind.table_named)
    string = as_quoted(entry.only, name)
    return string.text if isinstance(kind, String) else string.data


def read_union(message: Message, name: str, members: Collection[str], table_named: Callable[[str], Table]) -> Any:
    """A message that holds one table under the table's own name."""
    message.allow(members, name)
    if len(message.entries) != 1:
        raise message.error(f"{name} takes exactly one table")
    (entry,) = message.entries.values()
    return read_table(as_message(entry.only, entry.name), table_named(entry.name))


def _read_index_vector(message: Message, name: str) -> IndexVector | None:
    message.allow(["dim", "type"], name)
    tables = {type_name: table for table, type_name in dialect.INDEX_VECTOR_TYPES.items()}
    type_name = message.entries["type"].only if "type" in message.entries else Word(message.line, _NO_INDEX_VECTOR)
    if not isinstance(type_name, Word):
        raise type_name.error("type takes a name without quotes or braces")
    if type_name.text == _NO_INDEX_VECTOR:
        if message.values("dim"):
            raise message.error(f"{name} has values, so it needs a type: one of {', '.join(tables)}")
        return None
    if type_name.text not in tables:
        raise type_name.unknown("index type", type_name.text, tables)
    table = tables[type_name.text]
    element = Scalar(table.removesuffix("Vector").lower())
    values = tuple(as_scalar(value, name, element) for value in message.values("dim"))
    return IndexVector(None if message.is_null("dim") else values, table)


def written_fields(source: Any, table: Table) -> Fields:
    """The fields that differ from the recipe's defaults, and, for the reader's sake, those unlike the schema's."""
    values = source if isinstance(source, Mapping) else vars(source)
    fields: Fields = []
    for field in table.fields:
        value, default = values.get(field.name, field.default), _recipe_default(table, field)
        if isinstance(field.kind, Scalar):
            text = scalar_text(value, field.kind)
            if not text == scalar_text(default, field.kind) == scalar_text(field.default, field.kind):
                fields.append((_recipe_name(field), text))
        elif value != default:
            fields += _written_field(_recipe_name(field), field, value)
    return fields


def _written_field(name: str, field: Field, value: Any) -> Fields:
    kind = field.kind
    if value is None:
        return [(name, "null")]
    if isinstance(kind, String | Blob):
        return [(name, quoted(value))]
    if isinstance(kind, Vector):
        texts = Repeated([scalar_text(each, Scalar(kind.element, kind.enum)) for each in value])
        return [(name, ([("dim", texts)] if value else []) if field.name in dialect.DIM_VECTORS else texts)]
    if isinstance(kind, Children):
        return [(name, written_fields(each, kind.table)) for each in value] or [(name, Repeated([]))]
    if isinstance(kind, Child):
        return [(name, written_fields(value, kind.table))]
    if isinstance(value, IndexVector):
        dims = "null" if value.values is None else Repeated([scalar_text(each, INT) for each in value.values])
        return [(name, [("dim", dims), ("type", dialect.INDEX_VECTOR_TYPES[value.table])])]
    assert isinstance(kind, Union)
    member = member_name(value)
    return [(name, [(member, written_fields(value, kind.table_named(member)))])]
