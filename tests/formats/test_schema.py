"""The schema has changed without a new version number, so what we know of it is pinned in schema.txt."""

import inspect
import re
from pathlib import Path

import pytest
from circle_schema import circle

from circle_ref.formats.flatbuffer.description import Child, Children, Union
from circle_ref.formats.tables import CIRCLE, TFLITE
from circle_ref.model import schema


def listing():
    for enum in ("BuiltinOperator", "TensorType", "QuantizationDetails"):
        for name, number in schema.enum_numbers(enum).items():
            yield f"{enum} {number} {name}"
    for union in schema.OPTION_UNIONS:
        for table, tag in list(schema.enum_numbers(union).items())[1:]:
            yield f"{union} {tag} {table}"


def test_codes_types_and_option_tags_are_the_pinned_ones():
    assert (len(schema.operator_codes()), len(schema.option_tables())) == (218, 157)
    assert list(listing()) == (Path(__file__).parent / "schema.txt").read_text().splitlines()


def generated_fields(table):
    """Each field as the source of the bindings writes it: slot, name, element type and default."""
    source = inspect.getsource(getattr(circle, table))
    writers = rf"def {table}Add(\w+)\(.*\s+builder.Prepend(\w+)Slot\((\d+), .*, (\S+)\)"
    for accessor, element, slot, default in re.findall(writers, source):
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", accessor).lower()
        if element != "UOffsetTRelative":
            yield int(slot), name, element.lower(), float(default)
        elif vector := re.search(rf"def {accessor}AsNumpy\(.*?number_types\.(\w+)Flags, o\)", source, re.S):
            yield int(slot), name, [vector[1].lower()], None
        else:
            yield int(slot), name, "string", None


def test_the_option_fields_are_those_of_the_bindings():
    for table in schema.option_tables():
        ours = [
            (
                field.slot,
                field.name,
                [field.element] if field.is_vector else field.element,
                schema.enum_numbers(field.enum).get(field.default) if field.enum else field.default,
            )
            for field in schema.fields_of(table).values()
        ]
        assert ours == list(generated_fields(table)), table


def tables_under(table):
    yield table
    for field in table.field_at.values():
        if isinstance(field.kind, Child | Children):
            yield from tables_under(field.kind.table)
        elif isinstance(field.kind, Union):
            yield from (field.kind.table_named(name) for name in field.kind.tags.numbers if name != "NONE")


def slot_count(start_function):
    return int(re.search(r"StartObject\((\d+)\)", inspect.getsource(start_function))[1])


def test_every_slot_of_every_circle_table_is_described():
    for table in tables_under(CIRCLE.model):
        start = getattr(getattr(circle, table.name), f"{table.name}Start")
        assert table.slots == set(range(slot_count(start))), table.name


def test_every_slot_and_name_of_litert_is_described():
    litert = pytest.importorskip("ai_edge_litert.schema_py_generated")
    for table in tables_under(TFLITE.model):
        assert table.slots == set(range(slot_count(getattr(litert, f"{table.name}Start")))), table.name
    classes = {name: vars(value) for name, value in vars(litert).items() if isinstance(value, type)}
    enums = {name: members for name, members in classes.items() if "Init" not in members and "Pack" not in members}
    assert len(enums) > 15
    for name, members in enums.items():
        assert TFLITE.enum(name).numbers == {key: value for key, value in members.items() if key[0] != "_"}, name
