"""From the bytes of a .circle or .tflite file to a Model."""

from itertools import chain
from pathlib import Path
from typing import Any

from circle_ref.errors import MalformedFileError
from circle_ref.formats.flatbuffer import reader
from circle_ref.formats.opening import refuse_lfs_pointer
from circle_ref.formats.packed_files import archive_at_end
from circle_ref.formats.tables import CIRCLE, CIRCLE_0_0, FORMATS, Format
from circle_ref.model.graph import Buffer, Model, Operator, OperatorCode, Subgraph
from circle_ref.model.options import Options

Record = dict[str, Any]

# Schemas before 0.6 gave these operators' empty tables a tag that now belongs to another table.
_RENUMBERED_OPTIONS = {
    ("UNSORTED_SEGMENT_SUM", "UnsortedSegmentMinOptions"): "UnsortedSegmentSumOptions",
    ("ATAN2", "UnsortedSegmentSumOptions"): "ATan2Options",
}


def read_model(data: bytes | memoryview, path: Path | None = None) -> Model:
    format = _format_of(data)
    model = _model(data, format, path)
    return _model(data, CIRCLE_0_0, path) if format is CIRCLE and _is_of_schema_0_0(model) else model


def _is_of_schema_0_0(model: Model) -> bool:
    """A file does not say which schema wrote it, but this one difference shows."""
    return any(
        operator.name == "INSTANCE_NORM" and operator.options is not None and operator.options.table == "UniqueOptions"
        for subgraph in model.subgraphs
        for operator in subgraph.operators
    )


def _model(data: bytes | memoryview, format: Format, path: Path | None) -> Model:
    record, unknown_fields = reader.read(data, format.model)
    absent = _fill_absent(record, "operator_codes", "subgraphs", "buffers")
    codes = tuple([_operator_code(code, format) for code in record["operator_codes"]])
    record.update(
        operator_codes=codes,
        subgraphs=tuple([_subgraph(subgraph, codes) for subgraph in record["subgraphs"]]),
        buffers=tuple([Buffer(*_one_blob(each["data"], each["appended_data"])) for each in record["buffers"]]),
        version=record["version"] if format.is_circle else 0,
    )
    custom = (operator.custom_options for subgraph in record["subgraphs"] for operator in subgraph.operators)
    packed_files = archive_at_end(data, chain((buffer.data for buffer in record["buffers"]), custom))
    return Model(**record, unknown_fields=unknown_fields, absent=absent, path=path, packed_files=packed_files)


def _format_of(data: bytes | memoryview) -> Format:
    if not data:
        raise MalformedFileError("it is empty")
    refuse_lfs_pointer(data)
    for format in FORMATS.values():
        if data[4:8] == format.identifier:
            return format
    raise MalformedFileError("it is not a Circle or TFLite model: bytes 4 to 7 are neither CIR0 nor TFL3")


def _fill_absent(record: Record, *vectors: str) -> frozenset[str]:
    absent = frozenset(name for name in vectors if record[name] is None)
    record.update(dict.fromkeys(absent, ()))
    return absent


def _operator_code(record: Record, format: Format) -> OperatorCode:
    # Old files have only the byte. TFLite's rule, to take the larger, would turn a negative byte into ADD.
    byte, wide = record["deprecated_builtin_code"], record["builtin_code"]
    name = format.enum("BuiltinOperator").name_of(wide or byte)
    # Circle's runtimes ignore versions, so its writers leave them at 1.
    version, is_open = record["version"], format.is_circle and record["version"] <= 1
    return OperatorCode(name, record["custom_code"], version, stored=(byte, wide), is_version_open=is_open)


def _subgraph(record: Record, codes: tuple[OperatorCode, ...]) -> Subgraph:
    absent = _fill_absent(record, "tensors", "inputs", "outputs", "operators")
    record["operators"] = tuple([_operator(operator, codes) for operator in record["operators"]])
    return Subgraph(**record, absent=absent)


def _operator(record: Record, codes: tuple[OperatorCode, ...]) -> Operator:
    index = record.pop("opcode_index")
    if index >= len(codes):
        raise MalformedFileError(f"an operator uses operator code {index}, but the file lists {len(codes)}")
    code = codes[index]
    first, second = record.pop("builtin_options"), record.pop("builtin_options_2")
    if first is not None and second is not None:
        raise MalformedFileError(f"a {code.name} operator has two option tables, {first.table} and {second.table}")
    options = second if first is None else first
    if options is not None and (code.name, options.table) in _RENUMBERED_OPTIONS:
        options = Options(_RENUMBERED_OPTIONS[code.name, options.table])
    custom, appended = _one_blob(record.pop("custom_options"), record.pop("large_custom_options"))
    custom_options = None if custom is None else bytes(custom)
    return Operator(code, options=options, custom_options=custom_options, custom_options_appended=appended, **record)


def _one_blob(
    inline: bytes | memoryview | None, appended: bytes | memoryview | None
) -> tuple[bytes | memoryview | None, bool]:
    """The data, from whichever place has it, and whether that place is after the flatbuffer."""
    if inline and appended and inline != appended:
        raise MalformedFileError("a table has one set of data inside the flatbuffer and another after it")
    return (inline, False) if inline or appended is None else (appended, True)
