"""From a Model to the bytes of a .circle or .tflite file."""

from typing import Any

from circle_ref.errors import UnsupportedError, require
from circle_ref.formats.flatbuffer import writer
from circle_ref.formats.packed_files import archive_placed
from circle_ref.formats.tables import Format
from circle_ref.model import schema
from circle_ref.model.graph import Model, Operator, OperatorCode, Subgraph
from circle_ref.model.versions import with_needed_versions

Record = dict[str, Any]
_TFLITE_VERSION = 3


def model_pieces(model: Model, format: Format) -> list[writer.Piece]:
    """The file, in pieces that share memory with the model's buffers."""
    require_nothing_unknown(model)
    pieces = _flatbuffer(model if format.is_circle else with_needed_versions(model), format)
    if model.packed_files:
        pieces.append(archive_placed(model.packed_files, sum(memoryview(piece).nbytes for piece in pieces)))
    return pieces


def _flatbuffer(model: Model, format: Format) -> list[writer.Piece]:
    def written(append_all: bool) -> list[writer.Piece]:
        return writer.write(format.model, _model(model, format, append_all), format.identifier, model.misalignment)

    require(model.misalignment % 4 == 0, f"misalignment must be a multiple of 4, not {model.misalignment}")
    try:
        try:
            return written(append_all=False)
        except writer.TooLargeError:
            return written(append_all=True)
    except UnsupportedError as error:
        raise UnsupportedError(f"a .{format.name} file cannot hold {error.message}") from None


def require_nothing_unknown(model: Model) -> None:
    tables = [each.options.table for graph in model.subgraphs for each in graph.operators if each.options is not None]
    unknown = [*model.unknown_fields, *(f"option table {name}" for name in tables if name.startswith(schema.UNKNOWN))]
    if unknown:
        raise UnsupportedError(f"saving would lose {unknown[0]}, which is in no schema known here")


def _model(model: Model, format: Format, append_all: bool) -> Record:
    index_of_code: dict[OperatorCode, int] = {}
    for index, code in enumerate(model.operator_codes):
        index_of_code.setdefault(code, index)
    record = vars(model) | {
        "version": model.version if format.is_circle else _TFLITE_VERSION,
        "operator_codes": [_operator_code(code, format) for code in model.operator_codes],
        "subgraphs": [_subgraph(subgraph, index_of_code, append_all) for subgraph in model.subgraphs],
        "buffers": [
            {"appended_data" if buffer.appended or (append_all and buffer.data) else "data": buffer.data}
            for buffer in model.buffers
        ],
    }
    return _without(model.absent, record)


def _without(absent: frozenset[str], record: Record) -> Record:
    """Leave out the vectors that were absent, unless they have been filled since."""
    return record | {name: None for name in absent if not record[name]}


def _operator_code(code: OperatorCode, format: Format) -> Record:
    number = format.enum("BuiltinOperator").number_of(code.name)
    byte = number if -128 <= number < 127 else 127
    return vars(code) | {"deprecated_builtin_code": byte, "builtin_code": number}


def _subgraph(subgraph: Subgraph, index_of_code: dict[OperatorCode, int], append_all: bool) -> Record:
    operators = [_operator(operator, index_of_code[operator.code], append_all) for operator in subgraph.operators]
    return _without(subgraph.absent, vars(subgraph) | {"operators": operators})


def _operator(operator: Operator, opcode_index: int, append_all: bool) -> Record:
    record = vars(operator) | {"opcode_index": opcode_index}
    if operator.options is not None:
        is_second = operator.options.table in schema.enum_numbers("BuiltinOptions2")
        record["builtin_options_2" if is_second else "builtin_options"] = operator.options
    if operator.custom_options_appended or (append_all and operator.custom_options):
        record["large_custom_options"] = record.pop("custom_options")
    return record
