"""An operation's code and options, from a recipe and to one."""

import re
from collections.abc import Iterable
from typing import Any

from circle_ref.errors import UnsupportedError
from circle_ref.formats.flatbuffer.description import Blob, Field, Scalar, Table, Vector
from circle_ref.formats.recipe import custom, dialect
from circle_ref.formats.recipe.messages import read_fields, read_table, read_union, written_fields
from circle_ref.formats.recipe.printing import Fields, quoted
from circle_ref.formats.recipe.scalars import as_message, as_quoted, optional_text, setting
from circle_ref.formats.recipe.syntax import Entry, Message
from circle_ref.formats.tables import BOOL, CIRCLE, INT
from circle_ref.model import schema
from circle_ref.model.graph import Operator, OperatorCode
from circle_ref.model.options import Options

CODE_FIELDS = ("type", "custom_code", "version")
TENSOR_FIELDS = ("input", "output", "intermediates")
_EXACT_OPTIONS = "builtin_options"
_PLAIN_FIELDS = Table(
    "operation",
    dict,
    [
        Field("custom_options", None, Blob()),
        Field("custom_options_format", None, Scalar("int8", CIRCLE.enum("CustomOptionsFormat")), "FLEXBUFFERS"),
        Field("ext_offset", None, BOOL, False),
        Field("mutating_variable_inputs", None, Vector("bool")),
        Field("debug_metadata_index", None, INT, -1),
    ],
)


def read_code(message: Message) -> OperatorCode:
    type_name = as_quoted(message.required("type", "the operation").only, "type")
    name = dialect.operator_named(type_name.text)
    if re.fullmatch(rf"{schema.UNKNOWN}-?[1-9][0-9]{{0,9}}", type_name.text):
        name = type_name.text
    if name is None:
        raise type_name.unknown("operator", type_name.text, map(dialect.type_name, schema.operator_codes()))
    if name == "CUSTOM":
        message.required("custom_code", "the custom operation")
    custom_code, version = optional_text(message, "custom_code", None), setting(message, "version", INT, 1)
    return OperatorCode(name, custom_code, version, is_version_open="version" not in message.entries)


def written_code(code: OperatorCode) -> Fields:
    if schema.enum_number("BuiltinOperator", code.name) is None:
        raise UnsupportedError(f"a recipe cannot hold BuiltinOperator {code.name}")
    fields: Fields = [("type", quoted(dialect.type_name(code.name)))]
    if code.name == "CUSTOM" or code.custom_code is not None:
        fields.append(("custom_code", "null" if code.custom_code is None else quoted(code.custom_code)))
    return fields if code.version == 1 else [*fields, ("version", str(code.version))]


def implied_codes(codes: Iterable[OperatorCode]) -> tuple[OperatorCode, ...]:
    """The table that the chefs make: each code once at its highest version, by number, and custom codes last."""
    highest = {(code.name, code.custom_code): code for code in sorted(codes, key=lambda code: code.version)}
    return tuple(sorted(highest.values(), key=_place_in_table))


def _place_in_table(code: OperatorCode) -> tuple[Any, ...]:
    number = schema.enum_number("BuiltinOperator", code.name) or 0
    return code.name == "CUSTOM", number, code.custom_code is not None, code.custom_code or ""


def read_settings(message: Message, code: OperatorCode) -> dict[str, Any]:
    """The fields of an Operator other than its code and its tensors."""
    custom_code = code.custom_code if code.name == "CUSTOM" else None
    custom_table = custom.MESSAGES.get(custom_code or "")
    own_message = custom_table.name if custom_table else dialect.message_name(code.name)
    builtin = [entry for entry in message.entries.values() if dialect.table_named(entry.name)]
    others = [*CODE_FIELDS, *TENSOR_FIELDS, _EXACT_OPTIONS, *(entry.name for entry in builtin)]
    has_message = custom_table or schema.options_table_of(code.name)
    settings = read_fields(message, _PLAIN_FIELDS, [*others, own_message] if has_message else others)
    custom_message = None
    if custom_table and own_message in message.entries:
        if "custom_options" in message.entries:
            raise message.error(f"the operation has both custom_options and {own_message}")
        custom_message = as_message(message.entries[own_message].only, own_message)
        builtin = [entry for entry in builtin if entry.name != own_message]
    if "custom_options" not in message.entries:
        settings["custom_options"] = custom.implied_options(custom_code, custom_message)
    settings["custom_options_appended"] = settings.pop("ext_offset")
    settings["options"] = _read_options(message, builtin, code.name)
    return settings


def _read_options(message: Message, entries: list[Entry], operator: str) -> Options | None:
    table = schema.options_table_of(operator)
    own = [entry for entry in entries if dialect.table_named(entry.name) == table]
    for entry in entries:
        if entry not in own and as_message(entry.only, entry.name).entries:
            takes = dialect.message_name(operator) if table else "no options"
            raise entry.error(f"{entry.name} does not belong to {dialect.type_name(operator)}, which takes {takes}")
    if len(own) + (_EXACT_OPTIONS in message.entries) > 1:
        raise own[-1].error("the operation has two option messages")
    if _EXACT_OPTIONS in message.entries:
        return _read_exact_options(message.entries[_EXACT_OPTIONS])
    if table is None:
        return None
    given = as_message(own[0].only, own[0].name) if own else Message(message.line)
    options: Options = read_table(given, CIRCLE.options(table))
    return options if dialect.implied_table(operator) or (own and schema.fields_of(table)) else None


def _read_exact_options(entry: Entry) -> Options | None:
    if entry.is_null:
        return None
    return read_union(as_message(entry.only, entry.name), entry.name, schema.option_tables(), CIRCLE.options)


def written_settings(operator: Operator) -> Fields:
    settings = vars(operator) | {"ext_offset": operator.custom_options_appended}
    implied = custom.implied_options(operator.code.custom_code if operator.name == "CUSTOM" else None)
    fields = _written_options(operator.name, operator.options)
    if operator.custom_options == implied:
        settings["custom_options"] = None
    elif operator.custom_options is None:
        fields.append(("custom_options", "null"))
    return fields + written_fields(settings, _PLAIN_FIELDS)


def _written_options(operator: str, options: Options | None) -> Fields:
    if options is None:
        return [(_EXACT_OPTIONS, "null")] if dialect.implied_table(operator) else []
    fields = written_fields(options, CIRCLE.options(options.table))
    if options.table == schema.options_table_of(operator) and schema.fields_of(options.table):
        return [(dialect.message_name(operator), fields)]
    return [] if options.table == dialect.implied_table(operator) else [(_EXACT_OPTIONS, [(options.table, fields)])]
