"""The tables of the schema as frozen dataclasses, with the schema's field names.

An enum is held by its name, such as "FLOAT32" or "CONV_2D", because Circle and TFLite number some
of them differently. None is a vector or string that the file leaves out; an empty one stays empty.
"""

from array import array
from dataclasses import dataclass, field
from pathlib import Path

from circle_ref.errors import InvalidInputError
from circle_ref.model.options import Options

Shape = tuple[int, ...]
ABSENT = -1
"""The tensor index of an optional operand that is not given."""


@dataclass(frozen=True)
class CustomQuantization:
    custom: bytes | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "custom", self.custom and bytes(self.custom))  # A view could not be pickled.


@dataclass(frozen=True)
class MXQuantization:
    axis: int = 0


@dataclass(frozen=True)
class BlockwiseQuantization:
    """Scales and zero points for each block of the last axis, held in two other tensors."""

    scales: int = 0
    zero_points: int = 0
    block_size: int = 0
    block_shape: Shape | None = None
    """TFLite only."""


@dataclass(frozen=True)
class MultiAxisQuantization:
    """TFLite only. Scales and zero points along several axes, held in two other tensors."""

    scales: int = 0
    zero_points: int = 0
    block_size: int = 0
    quantized_dimensions: tuple[int, ...] | None = None


@dataclass(frozen=True, eq=False)
class Quantization:
    """real = scale * (stored - zero_point), for the whole tensor or along `quantized_dimension`."""

    scale: tuple[float, ...] | None = None
    zero_point: tuple[int, ...] | None = None
    quantized_dimension: int = 0
    min: tuple[float, ...] | None = None
    max: tuple[float, ...] | None = None
    details: CustomQuantization | MXQuantization | BlockwiseQuantization | MultiAxisQuantization | None = None

    # Comparing the text of float32 values makes NaN equal to itself and keeps -0.0 apart from 0.0.
    def _identity(self) -> tuple[object, ...]:
        texts = [None if floats is None else repr(array("f", floats)) for floats in (self.scale, self.min, self.max)]
        return (*texts, self.zero_point, self.quantized_dimension, self.details)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantization) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


@dataclass(frozen=True)
class IndexVector:
    values: tuple[int, ...] | None = None
    table: str = "Int32Vector"


@dataclass(frozen=True)
class DimensionMetadata:
    format: str = "DENSE"
    dense_size: int = 0
    array_segments: IndexVector | None = None
    array_indices: IndexVector | None = None


@dataclass(frozen=True)
class Sparsity:
    traversal_order: tuple[int, ...] | None = None
    block_map: tuple[int, ...] | None = None
    dim_metadata: tuple[DimensionMetadata, ...] | None = None


@dataclass(frozen=True)
class VariantSubType:
    shape: Shape | None = None
    type: str = "FLOAT32"
    has_rank: bool = False


@dataclass(frozen=True)
class Tensor:
    name: str | None = None
    type: str = "FLOAT32"
    shape: Shape | None = None
    buffer: int = 0
    quantization: Quantization | None = None
    is_variable: bool = False
    sparsity: Sparsity | None = None
    shape_signature: Shape | None = None
    has_rank: bool = False
    variant_tensors: tuple[VariantSubType, ...] | None = None
    compression_type: str = "NONE"
    external_buffer: int = 0
    """TFLite only. If not 0, the id of the `ExternalBuffer` that holds this constant's data."""

    @property
    def declared_shape(self) -> Shape | None:
        """The shape with -1 for each dynamic size, or None if the file states none."""
        return self.shape_signature or self.shape


@dataclass(frozen=True)
class OperatorCode:
    name: str
    custom_code: str | None = None
    version: int = 1
    stored: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    """`deprecated_builtin_code` and `builtin_code` as the file had them. Runtimes read some pairs differently."""
    is_version_open: bool = field(default=False, compare=False, repr=False)
    """Whether nobody chose the version, so that a .tflite file states the one that the operators need."""


@dataclass(frozen=True)
class Operator:
    code: OperatorCode
    inputs: tuple[int, ...] | None = ()
    outputs: tuple[int, ...] | None = ()
    options: Options | None = None
    """The table in either `builtin_options` or `builtin_options_2`."""
    custom_options: bytes | None = None
    custom_options_format: str = "FLEXBUFFERS"
    custom_options_appended: bool = field(default=False, compare=False)
    """Whether `custom_options` is stored after the flatbuffer."""
    mutating_variable_inputs: tuple[bool, ...] | None = None
    intermediates: tuple[int, ...] | None = None
    debug_metadata_index: int = -1

    @property
    def name(self) -> str:
        return self.code.name


@dataclass(frozen=True)
class Subgraph:
    tensors: tuple[Tensor, ...] = ()
    operators: tuple[Operator, ...] = ()
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()
    name: str | None = None
    data_format: str = "CHANNELS_LAST"
    debug_metadata_index: int = -1
    absent: frozenset[str] = frozenset()
    """Which of the four vectors above the file leaves out. They read as empty."""

    def __repr__(self) -> str:
        return f"<Subgraph {self.name!r:.60}: {len(self.operators)} operators, {len(self.tensors)} tensors>"


@dataclass(frozen=True)
class Buffer:
    data: bytes | memoryview | None = None
    appended: bool = field(default=False, compare=False)
    """Whether the data is stored after the flatbuffer, as it must be beyond 2 GB."""

    def __repr__(self) -> str:
        return f"<Buffer of {len(self.data or b'')} bytes>"

    def __reduce__(self) -> tuple[object, ...]:
        """A view of a file can be neither pickled nor copied, but its bytes can."""
        return Buffer, (None if self.data is None else bytes(self.data), self.appended)


@dataclass(frozen=True)
class ExternalBufferGroup:
    name: str | None = None


@dataclass(frozen=True)
class ExternalBuffer:
    """TFLite only. Data in another file, which its group names."""

    id: int = 0
    group: int = 0
    offset: int = 0
    length: int = 0
    packing: str | None = None


@dataclass(frozen=True)
class Metadata:
    name: str | None = None
    buffer: int = 0


@dataclass(frozen=True)
class TensorMap:
    name: str | None = None
    tensor_index: int = 0


@dataclass(frozen=True)
class Signature:
    signature_key: str | None = None
    subgraph_index: int = 0
    inputs: tuple[TensorMap, ...] | None = ()
    outputs: tuple[TensorMap, ...] | None = ()
    deprecated_tag: str | None = None


@dataclass(frozen=True)
class Model:
    subgraphs: tuple[Subgraph, ...] = ()
    buffers: tuple[Buffer, ...] = (Buffer(),)
    operator_codes: tuple[OperatorCode, ...] = ()
    """The file's table, in its order and with its unused entries. Any code that it lacks is added."""
    description: str | None = None
    metadata: tuple[Metadata, ...] | None = None
    metadata_buffer: tuple[int, ...] | None = None
    signature_defs: tuple[Signature, ...] | None = None
    external_buffer_groups: tuple[ExternalBufferGroup, ...] | None = None
    external_buffers: tuple[ExternalBuffer, ...] | None = None
    unknown_fields: tuple[str, ...] = ()
    """What the file holds that no schema known here describes. Such a model can be neither run nor saved."""
    absent: frozenset[str] = frozenset()
    """Which of the first three vectors the file leaves out. They read as empty."""
    version: int = field(default=0, compare=False)
    """A Circle file's `version`, which means nothing. A TFLite file is always written with 3."""
    path: Path | None = field(default=None, compare=False)
    """The file that the model was loaded from. RUN_MODEL looks for its callee beside it."""
    packed_files: bytes | None = field(default=None, compare=False)
    """The zip archive at the end of the file, with the associated files of TFLite's metadata."""
    misalignment: int = field(default=0, compare=False)
    """Write each constant this many bytes past a multiple of 16, as older converters do. Loading gives 0."""

    def __repr__(self) -> str:
        operators = sum(len(subgraph.operators) for subgraph in self.subgraphs)
        size = sum(len(buffer.data or b"") for buffer in self.buffers)
        name = f" {self.path.name!r:.60}" if self.path else ""
        return f"<Model{name}: {len(self.subgraphs)} subgraphs, {operators} operators, {size} bytes of constants>"

    def __post_init__(self) -> None:
        listed = set(self.operator_codes)
        used = dict.fromkeys(operator.code for subgraph in self.subgraphs for operator in subgraph.operators)
        missing = [code for code in used if code not in listed]
        object.__setattr__(self, "operator_codes", (*self.operator_codes, *missing))

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """The input tensors of subgraph 0."""
        main = self.subgraphs[0]
        return tuple(main.tensors[index] for index in main.inputs)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        """The output tensors of subgraph 0."""
        main = self.subgraphs[0]
        return tuple(main.tensors[index] for index in main.outputs)

    def data_of(self, tensor: Tensor) -> bytes | memoryview | None:
        """The bytes of a constant, or None for a tensor that has none."""
        data = self.buffers[tensor.buffer].data if tensor.buffer < len(self.buffers) else None
        return data or None


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InvalidInputError(f"expected a Model, as circle_ref.load gives, not {type(model).__name__}")
