"""Joining a package's models into one: their main subgraphs run one after another in a new subgraph 0."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from circle_ref.errors import InvalidModelError, UnsupportedError, require
from circle_ref.formats.nnpackage.manifest import Manifest, Port
from circle_ref.model import BlockwiseQuantization, Buffer, Model, Operator, Options, Subgraph, Tensor
from circle_ref.model.blockwise import with_unset_zero_points_removed
from circle_ref.model.graph import ABSENT, MultiAxisQuantization
from circle_ref.model.options import names_subgraphs
from circle_ref.model.types import is_quantized


def link(models: Sequence[Model], manifest: Manifest) -> Model:
    """One model that computes what the connected models do. Their signatures and metadata are dropped."""
    _check_ports(models, manifest)
    linker = _Linker()
    for number in _running_order(len(models), manifest):
        fed = {to.position: linker.outputs[source] for source, to in manifest.connections if to.model == number}
        linker.add(number, models[number], fed)
    main = Subgraph(
        tuple(linker.tensors),
        tuple(linker.operators),
        inputs=tuple(linker.inputs[port] for port in manifest.inputs),
        outputs=tuple(linker.outputs[port] for port in manifest.outputs),
        name="main",
    )
    # RUN_MODEL looks for its callee beside the model, which has a meaning only if all of them share a folder.
    folders = {model.path and model.path.parent for model in models}
    return Model(
        (main, *linker.subgraphs),
        tuple(linker.buffers),
        unknown_fields=tuple(field for model in models for field in model.unknown_fields),
        path=models[0].path if len(folders) == 1 else None,
    )


class _Linker:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.operators: list[Operator] = []
        self.subgraphs: list[Subgraph] = []  # all but the main one
        self.buffers = [Buffer()]
        self.inputs: dict[Port, int] = {}
        self.outputs: dict[Port, int] = {}
        self._table_ids: dict[Hashable, int] = {}

    def add(self, number: int, model: Model, fed: dict[int, int]) -> None:
        """Append a model. `fed` gives, by input position, the tensor that takes that input's place."""
        if model.external_buffers:
            raise UnsupportedError(f"model {number} keeps its constants in other files")
        main, *others = self._renumbered(number, model)
        new_index = {main.inputs[position]: index for position, index in fed.items()}
        kept = [index for index in range(len(main.tensors)) if index not in new_index]
        new_index |= {index: len(self.tensors) + offset for offset, index in enumerate(kept)}

        def moved(index: int) -> int:
            require(index == ABSENT or index in new_index, f"model {number} has no tensor {index}")
            return new_index.get(index, ABSENT)

        taken = {tensor.name for tensor in self.tensors if tensor.name}
        for index in kept:
            tensor = _with_moved_scales(with_unset_zero_points_removed(main.tensors[index], main), moved)
            self.tensors.append(replace(tensor, name=f"{number}:{tensor.name}") if tensor.name in taken else tensor)
        self.operators += [_with_moved_operands(operator, moved) for operator in main.operators]
        self.inputs |= {Port(number, position): moved(index) for position, index in enumerate(main.inputs)}
        self.outputs |= {Port(number, position): moved(index) for position, index in enumerate(main.outputs)}
        self.subgraphs += others
        self.buffers += model.buffers

    def _renumbered(self, number: int, model: Model) -> list[Subgraph]:
        """The model's subgraphs, referring to buffers and to each other by their places in the joined model."""

        def with_moved_buffer(tensor: Tensor) -> Tensor:
            require(tensor.buffer < max(len(model.buffers), 1), f"model {number} has no buffer {tensor.buffer}")
            return replace(tensor, buffer=len(self.buffers) + tensor.buffer if model.data_of(tensor) else 0)

        def with_moved_options(operator: Operator) -> Operator:
            options = operator.options and self._renumbered_options(number, model, operator.options)
            return replace(operator, options=options, debug_metadata_index=-1)

        return [
            replace(
                subgraph,
                tensors=tuple(map(with_moved_buffer, subgraph.tensors)),
                operators=tuple(map(with_moved_options, subgraph.operators)),
                debug_metadata_index=-1,
            )
            for subgraph in model.subgraphs
        ]

    def _renumbered_options(self, number: int, model: Model, options: Options) -> Options:
        def moved(index: int) -> int:
            require(0 < index < len(model.subgraphs), f"model {number} of a package cannot call its subgraph {index}")
            return len(self.subgraphs) + index

        values = dict(options)
        for name, value in options.items():
            if value is not None and names_subgraphs(name):
                values[name] = tuple(map(moved, value)) if isinstance(value, tuple) else moved(value)
        # Each model has variables and hash tables of its own, even where two use the same name.
        if options.table == "VarHandleOptions":
            values["container"] = f"{number}:{options['container'] or ''}"
        if options.table == "HashtableOptions":
            values["table_id"] = self._table_ids.setdefault((number, options["table_id"]), len(self._table_ids))
        return Options(options.table, **values)


def _with_moved_operands(operator: Operator, moved: Callable[[int], int]) -> Operator:
    return replace(
        operator,
        inputs=operator.inputs and tuple(map(moved, operator.inputs)),
        outputs=operator.outputs and tuple(map(moved, operator.outputs)),
        intermediates=operator.intermediates and tuple(map(moved, operator.intermediates)),
    )


def _with_moved_scales(tensor: Tensor, moved: Callable[[int], int]) -> Tensor:
    quantization = tensor.quantization
    if quantization is None or not isinstance(quantization.details, BlockwiseQuantization | MultiAxisQuantization):
        return tensor
    details = quantization.details
    details = replace(details, scales=moved(details.scales), zero_points=moved(details.zero_points))
    return replace(tensor, quantization=replace(quantization, details=details))


def _running_order(count: int, manifest: Manifest) -> list[int]:
    sorter = TopologicalSorter[int](dict.fromkeys(range(count), ()))
    for source, to in manifest.connections:
        sorter.add(to.model, source.model)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise InvalidModelError(f'"model-connect" has a cycle through the models {error.args[1]}') from None


def _check_ports(models: Sequence[Model], manifest: Manifest) -> None:
    inputs: dict[Port, Tensor] = {}
    outputs: dict[Port, Tensor] = {}
    for number, model in enumerate(models):
        require(model.subgraphs, f"model {number} has no subgraph")
        main = model.subgraphs[0]
        for index in (*main.inputs, *main.outputs):
            require(0 <= index < len(main.tensors), f"model {number} has no tensor {index}")
        require(len(set(main.inputs)) == len(main.inputs), f"model {number} lists one tensor as two inputs")
        inputs |= {Port(number, position): tensor for position, tensor in enumerate(model.inputs)}
        outputs |= {Port(number, position): tensor for position, tensor in enumerate(model.outputs)}

    require(manifest.outputs, 'connected models need "pkg-outputs"')
    for port in [*manifest.outputs, *(source for source, _ in manifest.connections)]:
        require(port in outputs, f"the manifest names the output {port}, which no model has")
    fed = set()
    for port in [*manifest.inputs, *(to for _, to in manifest.connections)]:
        require(port in inputs, f"the manifest names the input {port}, which no model has")
        require(port not in fed, f"the manifest feeds the input {port} twice")
        fed.add(port)
    for port in inputs:
        require(port in fed, f'the input {port} is in neither "pkg-inputs" nor "model-connect"')
    for source, to in manifest.connections:
        _check_connection(outputs[source], inputs[to], f"output {source} and input {to} are connected")


def _check_connection(source: Tensor, target: Tensor, connected: str) -> None:
    if source.type != target.type:
        raise UnsupportedError(f"{connected}, but their types are {source.type} and {target.type}")
    if _scaling(source) != _scaling(target):
        raise UnsupportedError(f"{connected}, but their scales or zero points differ")
    given, wanted = source.declared_shape, target.declared_shape
    if given and wanted:
        fits = len(given) == len(wanted) and all(a == b or -1 in (a, b) for a, b in zip(given, wanted, strict=True))
        require(fits, f"{connected}, but their shapes are {list(given)} and {list(wanted)}")


def _scaling(tensor: Tensor) -> object:
    if tensor.quantization is None or not is_quantized(tensor):
        return None
    scale, zero_point = tensor.quantization.scale or (), tensor.quantization.zero_point
    axis = tensor.quantization.quantized_dimension if len(scale) > 1 else None
    return scale, zero_point or (0,) * len(scale), axis
