"""The tables of the Circle and TFLite schemas, slot by slot. Every difference between the two is stated here."""

from functools import cache, cached_property, partial

from circle_ref.formats.flatbuffer.description import (
    AppendedBlob,
    Blob,
    Child,
    Children,
    Enum,
    Field,
    Kind,
    Scalar,
    String,
    Table,
    Union,
    Vector,
)
from circle_ref.model import graph, schema
from circle_ref.model.options import Options

BOOL, INT, UINT, ULONG = Scalar("bool"), Scalar("int32"), Scalar("uint32"), Scalar("uint64")
INTS, FLOATS, STRING = Vector("int32"), Vector("float32"), String()

_FIRST_CIRCLE_ONLY_OPTIONS = 200  # Circle numbers its own option tables down from 254.
_INDEX_ELEMENTS = {"Int32Vector": "int32", "Uint16Vector": "uint16", "Uint8Vector": "uint8"}


def _tflite_numbers(enum: str) -> dict[str, int]:
    if enum == "QuantizationDetails":
        return {"NONE": 0, "CustomQuantization": 1, "BlockwiseQuantization": 2, "MultiAxisQuantization": 3}
    # Circle gives negative numbers to its own operators and types.
    numbers = {name: number for name, number in schema.enum_numbers(enum).items() if number >= 0}
    if enum == "TensorType":
        return numbers | {"UINT4": 20} | schema.TFLITE_ONLY_TYPES
    if enum == "BuiltinOptions":
        return {name: number for name, number in numbers.items() if number < _FIRST_CIRCLE_ONLY_OPTIONS}
    numbers.pop("SHUFFLED16x1FLOAT32", None)
    return numbers


class Format:
    """One of the two schemas. Tables that the model classes hold in another form are read as dicts."""

    def __init__(self, name: str, identifier: bytes) -> None:
        self.name = name
        self.identifier = identifier
        self.is_circle = name == "circle"
        self.enum = cache(self._enum)
        self.options = cache(self._options)
        self.details = cache(self._details)
        self.tensor_type = self._byte_enum("TensorType")

    def _enum(self, name: str) -> Enum:
        return Enum(name, schema.enum_numbers(name) if self.is_circle else _tflite_numbers(name))

    def _slot(self, *, circle: int | None = None, tflite: int | None = None) -> int | None:
        return circle if self.is_circle else tflite

    def _byte_enum(self, name: str) -> Scalar:
        return Scalar("int8", self.enum(name))

    @cached_property
    def model(self) -> Table:
        operator_code = [
            Field("deprecated_builtin_code", 0, Scalar("int8"), 0),
            Field("custom_code", 1, STRING),
            Field("version", 2, INT, 1),
            Field("builtin_code", 3, INT, 0),
        ]
        buffer = [Field("data", 0, Blob()), Field("appended_data", 1, AppendedBlob())]
        metadata = [Field("name", 0, STRING), Field("buffer", 1, UINT, 0)]
        group = Table("ExternalBufferGroup", graph.ExternalBufferGroup, [Field("name", 0, STRING)])
        external = [
            Field("id", 0, UINT, 0),
            Field("group", 1, UINT, 0),
            Field("offset", 2, ULONG, 0),
            Field("length", 3, ULONG, 0),
            Field("packing", 4, STRING),
        ]
        external_table = Table("ExternalBuffer", graph.ExternalBuffer, external)
        fields = [
            Field("version", 0, UINT, 0),
            Field("operator_codes", 1, Children(Table("OperatorCode", dict, operator_code))),
            Field("subgraphs", 2, Children(self.subgraph)),
            Field("description", 3, STRING),
            Field("buffers", 4, Children(Table("Buffer", dict, buffer))),
            Field("metadata_buffer", 5, INTS),
            Field("metadata", 6, Children(Table("Metadata", graph.Metadata, metadata))),
            Field("signature_defs", 7, Children(self._signature())),
            Field("external_buffer_groups", self._slot(tflite=8), Children(group)),
            Field("external_buffers", self._slot(tflite=9), Children(external_table)),
        ]
        return Table("Model", dict, fields)

    def _signature(self) -> Table:
        tensor_map = Table("TensorMap", graph.TensorMap, [Field("name", 0, STRING), Field("tensor_index", 1, UINT, 0)])
        fields = [
            Field("inputs", 0, Children(tensor_map)),
            Field("outputs", 1, Children(tensor_map)),
            Field("signature_key", 2, STRING),
            Field("deprecated_tag", 3, STRING),
            Field("subgraph_index", 4, UINT, 0),
        ]
        return Table("SignatureDef", graph.Signature, fields)

    @cached_property
    def subgraph(self) -> Table:
        data_format = self._byte_enum("DataFormat")
        fields = [
            Field("tensors", 0, Children(self.tensor)),
            Field("inputs", 1, INTS),
            Field("outputs", 2, INTS),
            Field("operators", 3, Children(self._operator())),
            Field("name", 4, STRING),
            Field("data_format", self._slot(circle=5), data_format, "CHANNELS_LAST"),
            Field("debug_metadata_index", self._slot(circle=6, tflite=5), INT, -1),
        ]
        return Table("SubGraph", dict, fields)

    def _operator(self) -> Table:
        fields = [
            Field("opcode_index", 0, UINT, 0),
            Field("inputs", 1, INTS),
            Field("outputs", 2, INTS),
            Field("builtin_options", 3, Union(self.enum("BuiltinOptions"), self.options)),
            Field("custom_options", 5, Blob()),
            Field("custom_options_format", 6, self._byte_enum("CustomOptionsFormat"), "FLEXBUFFERS"),
            Field("mutating_variable_inputs", 7, Vector("bool")),
            Field("intermediates", 8, INTS),
            Field("large_custom_options", 9, AppendedBlob()),
            Field("builtin_options_2", 11, Union(self.enum("BuiltinOptions2"), self.options)),
            Field("debug_metadata_index", 13, INT, -1),
        ]
        return Table("Operator", dict, fields)

    def _options(self, name: str) -> Table:
        fields = () if name.startswith(schema.UNKNOWN) else schema.stored_fields_of(name).values()
        return Table(name, partial(Options, name), map(self._option, fields))

    def _option(self, field: schema.Field) -> Field:
        enum = self.enum(field.enum) if field.enum else None
        kind: Kind = Scalar(field.element, enum)
        if field.element == "string":
            kind = STRING
        elif field.is_vector:
            kind = Blob() if field.element == "uint8" else Vector(field.element, enum)
        is_lacking = self.is_circle and field.name in schema.TFLITE_ONLY_OPTIONS
        return Field(field.name, None if is_lacking else field.slot, kind, field.default)

    @cached_property
    def tensor(self) -> Table:
        tensor_type = self.tensor_type
        variant = [Field("shape", 0, INTS), Field("type", 1, tensor_type, "FLOAT32"), Field("has_rank", 2, BOOL, False)]
        fields = [
            Field("shape", 0, INTS),
            Field("type", 1, tensor_type, "FLOAT32"),
            Field("buffer", 2, UINT, 0),
            Field("name", 3, STRING),
            Field("quantization", 4, Child(self._quantization())),
            Field("is_variable", 5, BOOL, False),
            Field("sparsity", 6, Child(self._sparsity())),
            Field("shape_signature", 7, INTS),
            Field("has_rank", 8, BOOL, False),
            Field("variant_tensors", 9, Children(Table("VariantSubType", graph.VariantSubType, variant))),
            Field("compression_type", self._slot(circle=10), self._byte_enum("CompressionType"), "NONE"),
            Field("external_buffer", self._slot(tflite=10), UINT, 0),
        ]
        return Table("Tensor", graph.Tensor, fields)

    def _quantization(self) -> Table:
        fields = [
            Field("min", 0, FLOATS),
            Field("max", 1, FLOATS),
            Field("scale", 2, FLOATS),
            Field("zero_point", 3, Vector("int64")),
            Field("details", 4, Union(self.enum("QuantizationDetails"), self.details)),
            Field("quantized_dimension", 6, INT, 0),
        ]
        return Table("QuantizationParameters", graph.Quantization, fields)

    def _details(self, name: str) -> Table:
        blocks = [Field("scales", 0, INT, 0), Field("zero_points", 1, INT, 0), Field("block_size", 2, INT, 0)]
        fields = {
            "CustomQuantization": [Field("custom", 0, Blob())],
            "MXQuantization": [Field("axis", 0, INT, 0)],
            "BlockwiseQuantization": [*blocks, Field("block_shape", self._slot(tflite=3), INTS)],
            "MultiAxisQuantization": [*blocks, Field("quantized_dimensions", 3, INTS)],
        }
        return Table(name, getattr(graph, name), fields[name]) if name in fields else _undescribed(name)

    def _sparsity(self) -> Table:
        index_vector = Union(self.enum("SparseIndexVector"), _index_vector)
        dimension = [
            Field("format", 0, self._byte_enum("DimensionType"), "DENSE"),
            Field("dense_size", 1, INT, 0),
            Field("array_segments", 2, index_vector),
            Field("array_indices", 4, index_vector),
        ]
        fields = [
            Field("traversal_order", 0, INTS),
            Field("block_map", 1, INTS),
            Field("dim_metadata", 2, Children(Table("DimensionMetadata", graph.DimensionMetadata, dimension))),
        ]
        return Table("SparsityParameters", graph.Sparsity, fields)


@cache
def _index_vector(name: str) -> Table:
    if name not in _INDEX_ELEMENTS:
        return _undescribed(name)
    return Table(name, partial(graph.IndexVector, table=name), [Field("values", 0, Vector(_INDEX_ELEMENTS[name]))])


def _undescribed(name: str) -> Table:
    """A union member that the model classes have no place for."""
    return Table(name, lambda: None, ())


class _FirstCircleFormat(Format):
    """Schema 0.0, in which InstanceNormOptions had the tag that UniqueOptions has now."""

    def _enum(self, name: str) -> Enum:
        numbers = dict(schema.enum_numbers(name))
        if name == "BuiltinOptions":
            numbers["InstanceNormOptions"] = numbers.pop("UniqueOptions")
        return Enum(name, numbers)


CIRCLE = Format("circle", b"CIR0")
CIRCLE_0_0 = _FirstCircleFormat("circle", b"CIR0")
TFLITE = Format("tflite", b"TFL3")
FORMATS = {"circle": CIRCLE, "tflite": TFLITE}
