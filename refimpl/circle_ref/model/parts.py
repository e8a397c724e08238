"""Some operators of a subgraph as a model of their own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from circle_ref.model import storage
from circle_ref.model.blockwise import with_unset_zero_points_removed
from circle_ref.model.graph import ABSENT, BlockwiseQuantization, Buffer, Model, Operator, Shape, Subgraph, Tensor
from circle_ref.model.options import names_subgraphs
from circle_ref.model.types import Array


@dataclass(frozen=True)
class Part:
    """Operators by their positions in a subgraph, and the tensors by which they are entered and left."""

    operators: tuple[int, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class Flow:
    """Which operator of a subgraph computes which tensor."""

    def __init__(self, graph: Subgraph) -> None:
        self.graph = graph
        self.producers = {index: at for at, operator in enumerate(graph.operators) for index in operator.outputs or ()}

    def operands(self, position: int) -> list[int]:
        return [index for index in self.graph.operators[position].inputs or () if index != ABSENT]

    def results(self, positions: Iterable[int]) -> list[int]:
        return [index for at in positions for index in self.graph.operators[at].outputs or ()]

    def downstream(self, sources: Iterable[int]) -> set[int]:
        """These tensors, and all that depend on one of them."""
        reached = set(sources)
        for position in range(len(self.graph.operators)):
            if not reached.isdisjoint(self.operands(position)):
                reached.update(self.results([position]))
        return reached

    def part(self, outputs: Sequence[int], given: Collection[int], also: Iterable[int] = ()) -> Part:
        """What computes the outputs from the given tensors, and from the subgraph's inputs where those are too few."""
        positions, inputs = set(also), set()
        waiting = [index for at in positions for index in self.operands(at)]
        for index in outputs:
            if index in self.producers:
                positions.add(self.producers[index])
                waiting += self.operands(self.producers[index])
            else:
                waiting.append(index)
        while waiting:
            index = waiting.pop()
            if index in given or index in self.graph.inputs:
                inputs.add(index)
            elif index in self.producers and self.producers[index] not in positions:
                positions.add(self.producers[index])
                waiting += self.operands(self.producers[index])
        operators = tuple(sorted(positions))
        inputs -= set(self.results(operators))
        in_order = dict.fromkeys([*(index for at in operators for index in self.operands(at)), *outputs])
        return Part(operators, tuple(index for index in in_order if index in inputs), tuple(outputs))

    def part_of(self, kept: Collection[int]) -> Part:
        """These operators, and those that compute their constants, such as dequantized weights."""
        graph, results = self.graph, self.results(sorted(kept))
        read_inside = {index for at in kept for index in self.operands(at)}
        read_outside = {index for at in range(len(graph.operators)) if at not in kept for index in self.operands(at)}
        outputs = [at for at in results if at in read_outside or at in graph.outputs or at not in read_inside]
        variables = [index for index, tensor in enumerate(graph.tensors) if tensor.is_variable]
        given = self.downstream([*graph.inputs, *variables]) - {*results, *variables}
        return self.with_state(self.part(outputs, given, also=kept), given)

    def with_state(self, part: Part, given: Collection[int]) -> Part:
        """Operators that fill or update a resource have no results, so a part that reads it would lose them."""
        resources = self.resources(part.operators)
        writers = [
            position
            for position, operator in enumerate(self.graph.operators)
            if resources and not operator.outputs and resources.issuperset(self.operands(position)[:1])
        ]
        return self.part(part.outputs, given, also=[*part.operators, *writers])

    def resources(self, positions: Iterable[int]) -> set[int]:
        return {index for index in self.results(positions) if self.graph.tensors[index].type == "RESOURCE"}


def model_of(
    model: Model,
    subgraph: int,
    part: Part,
    shapes: Mapping[int, Shape] | None = None,
    constants: Mapping[int, Array] | None = None,
) -> Model:
    """It holds only the tensors and constants that the part uses.

    A tensor in `shapes` is declared with exactly that shape, and one in `constants` becomes a constant.
    """
    source = model.subgraphs[subgraph]
    copy = _Copy(model, source, shapes or {}, constants or {})
    inputs = copy.tensors_of(part.inputs)
    operators = tuple(copy.operator(source.operators[at]) for at in part.operators)
    outputs = copy.tensors_of(part.outputs)
    graphs = [Subgraph(tuple(copy.tensors), operators, inputs, outputs, "main", source.data_format)]
    if any(names_subgraphs(name) for operator in operators for name in operator.options or ()):
        graphs += [replace(each, tensors=tuple(map(copy.with_data, each.tensors))) for each in model.subgraphs[1:]]
    return Model(tuple(graphs), tuple(copy.buffers), path=model.path)


class _Copy:
    """Tensors and buffers copied into a new model, each once."""

    def __init__(
        self, model: Model, source: Subgraph, shapes: Mapping[int, Shape], constants: Mapping[int, Array]
    ) -> None:
        self.tensors: list[Tensor] = []
        self.buffers = [Buffer()]
        self._model, self._source, self._shapes, self._constants = model, source, shapes, constants
        self._tensor_indices = {ABSENT: ABSENT}
        self._buffer_indices: dict[int, int] = {}

    def operator(self, operator: Operator) -> Operator:
        inputs, outputs = self.tensors_of(operator.inputs or ()), self.tensors_of(operator.outputs or ())
        intermediates = operator.intermediates and self.tensors_of(operator.intermediates)
        return replace(operator, inputs=inputs, outputs=outputs, intermediates=intermediates, debug_metadata_index=-1)

    def tensors_of(self, indices: Iterable[int]) -> tuple[int, ...]:
        return tuple(map(self._tensor, indices))

    def with_data(self, tensor: Tensor) -> Tensor:
        if self._model.data_of(tensor) is None:
            return replace(tensor, buffer=0)
        if tensor.buffer not in self._buffer_indices:
            self._buffer_indices[tensor.buffer] = self._added(self._model.buffers[tensor.buffer].data)
        return replace(tensor, buffer=self._buffer_indices[tensor.buffer])

    def _added(self, data: bytes | memoryview | None) -> int:
        self.buffers.append(Buffer(data))
        return len(self.buffers) - 1

    def _tensor(self, index: int) -> int:
        if index not in self._tensor_indices:
            tensor = self._with_its_scales(with_unset_zero_points_removed(self._source.tensors[index], self._source))
            if index in self._constants:
                values = self._constants[index]
                buffer = self._added(storage.encode(tensor.type, values))
                tensor = replace(tensor, shape=values.shape, shape_signature=None, buffer=buffer)
            elif index in self._shapes:
                tensor = replace(tensor, shape=self._shapes[index], shape_signature=None, buffer=0)
            else:
                tensor = self.with_data(tensor)
            self._tensor_indices[index] = len(self.tensors)
            self.tensors.append(tensor)
        return self._tensor_indices[index]

    def _with_its_scales(self, tensor: Tensor) -> Tensor:
        quantization = tensor.quantization
        if not (quantization and isinstance(details := quantization.details, BlockwiseQuantization)):
            return tensor
        scales, zero_points = self.tensors_of([details.scales, max(details.zero_points, ABSENT)])
        details = replace(details, scales=scales, zero_points=zero_points)
        return replace(tensor, quantization=replace(quantization, details=details))
