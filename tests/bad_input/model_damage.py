"""Damage to a model that leaves its file well formed, so that it reaches the checks and the kernels."""

import dataclasses
from dataclasses import replace

import damage
import numpy as np

from circle_ref import affine
from circle_ref.dispatch.lookup import MEANINGLESS
from circle_ref.model import Options, schema, storage, types
from circle_ref.model.graph import BlockwiseQuantization, Buffer, MXQuantization, OperatorCode

_TYPES = sorted(schema.enum_numbers("TensorType"))
_OPERATORS = sorted(set(schema.operator_codes()) - set(MEANINGLESS))
_INT32 = [number for number in damage.INTEGERS if -(2**31) <= number < 2**31]


def of_model(random, model):
    changes = [_option, _option, _shape, _shape, _shape, _values, _values, _type, _scales, _operands, _code, _any_field]
    for _ in range(random.choice([1, 1, 2, 3])):
        model = random.choice([*changes, _everywhere, _everywhere, _everywhere])(random, model)
    return model


def _with(items, at, item):
    return (*items[:at], item, *items[at + 1 :])


def _all(graph, vector):
    return range(len(getattr(graph, vector)))


def _given(graph, vector):
    """The tensors that no operator computes. Only their shapes matter to a run."""
    return sorted(set(_all(graph, vector)) - {index for each in graph.operators for index in each.outputs or ()})


def _change_one(random, model, vector, change, among=_all):
    """Apply `change(item, its subgraph)` to one of the tensors or operators."""
    places = [(number, at) for number, graph in enumerate(model.subgraphs) for at in among(graph, vector)]
    if not places:
        return model
    number, at = random.choice(places)
    graph = model.subgraphs[number]
    items = getattr(graph, vector)
    graph = replace(graph, **{vector: _with(items, at, change(items[at], graph))})
    return replace(model, subgraphs=_with(model.subgraphs, number, graph))


def _integer(random, near=0):
    return random.choice([near + 1, near - 1, 0, random.randint(-3, 6), random.choice(_INT32)])


def _integers(random, old, draw=_integer):
    """A vector with an element changed, dropped or added, or with none."""
    old = tuple(old or ())
    at = random.randrange(len(old) + 1)
    new = draw(random, old[at] if at < len(old) else 1)
    changed, dropped, added = _with(old, at, new), old[:at] + old[at + 1 :], (*old[:at], new, *old[at:])
    return random.choice([changed, changed, changed, dropped, added, old[::-1], ()])


def _option(random, model):
    def change(operator, _):
        if operator.custom_options:
            return replace(operator, custom_options=damage.of_bytes(random, operator.custom_options))
        if not operator.options or random.random() < 0.05:
            return replace(operator, options=None)
        name, old = random.choice(list(operator.options.items()))
        value = _option_value(random, schema.stored_fields_of(operator.options.table)[name], old)
        return replace(operator, options=Options(operator.options.table, **{**operator.options, name: value}))

    return _change_one(random, model, "operators", change)


def _option_value(random, field, old):
    if field.enum:
        name = random.choice(sorted(schema.enum_numbers(field.enum)))
        return [name] * random.randrange(3) if field.is_vector else name
    if field.element == "string":
        return random.choice([None, *damage.TEXTS])
    if field.element == "float32":
        return random.choices(damage.FLOATS, k=random.randrange(4)) if field.is_vector else random.choice(damage.FLOATS)
    if field.element == "bool":
        return [True] * random.randrange(5) if field.is_vector else not old

    def draw(random, near):
        limits = np.iinfo(field.element)
        return min(max(random.choice([_integer(random, near), random.choice(damage.INTEGERS)]), limits.min), limits.max)

    return _integers(random, old, draw) if field.is_vector else draw(random, old)


def _shape(random, model):
    def change(tensor, _):
        shape = _integers(random, tensor.shape)
        return replace(tensor, shape=shape, shape_signature=random.choice([None, None, tensor.shape_signature]))

    return _refilled(_change_one(random, model, "tensors", change, _given if random.random() < 0.9 else _all))


def _everywhere(random, model):
    """The same change to one size, one shape or one type in all tensors, so that they still fit one another."""
    tensors = [tensor for graph in model.subgraphs for tensor in graph.tensors]
    if not tensors:
        return model
    chosen = random.choice(tensors)
    sizes = {random.choice(chosen.shape): random.choice([0, 0, 1, 2, 1000, 2**16])} if chosen.shape else {}
    names = {} if sizes and random.random() < 0.7 else {chosen.type: random.choice(_TYPES)}

    shapes = {chosen.shape: _integers(random, chosen.shape)} if random.random() < 0.3 else {}

    def change(tensor):
        shape = tensor.shape if names else tensor.shape and tuple(sizes.get(size, size) for size in tensor.shape)
        shape = shapes.get(tensor.shape, shape)
        return replace(tensor, shape=shape, type=names.get(tensor.type, tensor.type), shape_signature=None)

    graphs = [replace(graph, tensors=tuple(map(change, graph.tensors))) for graph in model.subgraphs]
    return _refilled(replace(model, subgraphs=tuple(graphs)))


def _type(random, model):
    return _refilled(_change_one(random, model, "tensors", lambda each, _: replace(each, type=random.choice(_TYPES))))


def _is_plain(tensor):
    is_small = min(tensor.shape or (0,)) >= 0 and np.prod([size or 1 for size in tensor.shape or ()], dtype=float) < 1e4
    return is_small and types.label_of_type(tensor.type) in types.NUMBER | types.COMPLEX | types.BOOL


def _refilled(model):
    """Constants that have outgrown their bytes repeat them."""
    buffers = model.buffers
    for tensor in (tensor for graph in model.subgraphs for tensor in graph.tensors):
        if (data := model.data_of(tensor)) and _is_plain(tensor):
            copies = max(-(-storage.byte_count(tensor.type, tensor.shape or ()) // len(data)), 1)
            buffers = _with(buffers, tensor.buffer, Buffer(bytes(data) * copies))
    return replace(model, buffers=buffers)


def _values(random, model):
    """Extreme values in a constant, or in an input, which then becomes a constant."""
    number = random.randrange(len(model.subgraphs))
    graph = model.subgraphs[number]
    given = graph.inputs if number == 0 else ()
    plain = [(at, tensor) for at, tensor in enumerate(graph.tensors) if _is_plain(tensor)]
    candidates = [(at, tensor) for at, tensor in plain if at in given or model.data_of(tensor)]
    if not candidates:
        return model
    at, tensor = random.choice(candidates)
    shape, dtype = tensor.shape or (), types.dtype_of(tensor.type)
    data = bytes(model.data_of(tensor) or b"").ljust(storage.byte_count(tensor.type, shape), b"\0")
    values = np.frombuffer(data, dtype, int(np.prod(shape))).copy()
    extreme = random.choice([_integer(random), random.choice(damage.INTEGERS if dtype.kind in "iu" else damage.FLOATS)])
    start = random.randrange(max(values.size, 1))
    with np.errstate(all="ignore"):
        values[random.choice([slice(None), slice(start, start + 1)])] = np.array(extreme).astype(dtype)
    tensors = _with(graph.tensors, at, replace(tensor, buffer=len(model.buffers)))
    graph = replace(graph, tensors=tensors, inputs=tuple(index for index in graph.inputs if index != at))
    buffers = (*model.buffers, Buffer(values.tobytes()))
    return replace(model, subgraphs=_with(model.subgraphs, number, graph), buffers=buffers)


def _scales(random, model):
    def change(tensor, graph):
        axis = random.randrange(len(tensor.shape or (1,)))
        channels = min(max((tensor.shape or (1,))[axis], 1), 64)
        old, count = tensor.quantization or affine(0.5), len(graph.tensors)
        blockwise = BlockwiseQuantization(random.randrange(count), random.randrange(-1, count), _integer(random))
        choices = [
            None,
            affine(0.25, 1),
            affine([0.25] * channels, random.randrange(2), axis),
            replace(old, scale=(random.choice(damage.FLOATS), *(old.scale or ())[1:])),
            replace(old, scale=(random.choice(damage.FLOATS[5:12]), *(old.scale or ())[1:])),
            replace(old, zero_point=(random.choice(damage.INTEGERS), *(old.zero_point or ())[1:])),
            replace(old, zero_point=_integers(random, old.zero_point)),
            replace(old, quantized_dimension=_integer(random)),
            replace(old, details=random.choice([blockwise, MXQuantization(_integer(random))])),
        ]
        return replace(tensor, quantization=random.choice(choices))

    return _change_one(random, model, "tensors", change)


def _operands(random, model):
    def change(operator, graph):
        side = random.choice(["inputs", "inputs", "inputs", "outputs", "intermediates"])
        indices = _integers(random, getattr(operator, side), lambda *_: random.randrange(-1, len(graph.tensors)))
        return replace(operator, **{side: indices})

    return _change_one(random, model, "operators", change)


def _code(random, model):
    def change(operator, _):
        name = random.choice(_OPERATORS)
        table = schema.options_table_of(name)
        fields = schema.fields_of(table) if table else {}
        kept = {key: value for key, value in (operator.options or {}).items() if key in fields}
        return replace(operator, code=OperatorCode(name), options=Options(table, **kept) if table else None)

    return _change_one(random, model, "operators", change)


def _any_field(random, value):
    """One field anywhere below: sparsity, signatures, a subgraph's inputs, a buffer's number or its bytes."""
    if dataclasses.is_dataclass(value):
        held = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        names = [name for name, each in held.items() if isinstance(each, int | tuple | bytes) and name != "stored"]
        deeper = [name for name in ("subgraphs", "tensors", "sparsity", "dim_metadata") if held.get(name)]
        deeper += [name for name in ("array_segments", "array_indices", "details") if held.get(name)]
        names = [name for name in names if held[name] != ()] + deeper * 5
        if not names:
            return value
        name = random.choice(names)
        return replace(value, **{name: _any_field(random, held[name])})
    if isinstance(value, tuple) and dataclasses.is_dataclass(value[0]):
        at = random.randrange(len(value))
        return _with(value, at, _any_field(random, value[at]))
    if isinstance(value, tuple):
        return _integers(random, value) if isinstance(value[0], int) else value[1:]
    if isinstance(value, bytes):
        return damage.of_bytes(random, value)
    return not value if isinstance(value, bool) else abs(_integer(random, value))
