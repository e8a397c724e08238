"""RUN_MODEL."""

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_ref.errors import InvalidInputError, InvalidModelError, UnsupportedError
from circle_ref.model.graph import Shape

_SHAPE = (2, 3)


def _save(g: Graph, name: str, callee: Graph, *outputs: Value) -> str:
    callee.returns(*outputs)
    g.files[name] = callee.builder.build()
    return name


def _subtracting(g: Graph, name: str = "callee.circle") -> str:
    callee = Graph(g.stream)
    x, y = callee.input("f32", _SHAPE), callee.input("f32", _SHAPE)
    return _save(g, name, callee, callee.op("SUB", x, y, out_shape=_SHAPE))


def _run(g: Graph, location: str, signature: str | None = None) -> Value:
    return g.op("RUN_MODEL", g.input("f32", _SHAPE), g.input("f32", _SHAPE), location=location, signature=signature)


def _forwarding(g: Graph, name: str, location: str) -> str:
    callee = Graph(g.stream)
    return _save(g, name, callee, _run(callee, location))


@cases("RUN_MODEL", name={"circle": "callee.circle", "tflite": "callee.tflite", "subfolder": "parts/callee.circle"})
def once(g: Graph, name: str) -> Value:
    return _run(g, _subtracting(g, name))


@cases("RUN_MODEL")
def one_callee_twice(g: Graph) -> Value:
    first = _run(g, _subtracting(g))
    return g.op("RUN_MODEL", g.input("f32", _SHAPE), first, location="callee.circle")


@cases("RUN_MODEL")
def relative_to_each_caller(g: Graph) -> Value:
    _subtracting(g, "parts/inner.circle")
    return _run(g, _forwarding(g, "parts/outer.circle", "inner.circle"))


@cases("RUN_MODEL", key={"empty": "", "other": "other"})
def signature(g: Graph, key: str) -> Value:
    """The signature lists its inputs in the opposite order to its subgraph."""
    callee = Graph(g.stream)
    other = callee.subgraph()
    x, y = other.input("f32", _SHAPE), other.input("f32", _SHAPE)
    difference = other.op("SUB", x, y)
    other.returns(difference)
    other.signature("other", {"y": y, "x": x}, {"difference": difference})
    product = callee.op("MUL", callee.input("f32", _SHAPE), callee.input("f32", _SHAPE))
    return _run(g, _save(g, "callee.circle", callee, product), key)


@cases("RUN_MODEL")
def two_results_of_dynamic_size(g: Graph) -> list[Value]:
    callee = Graph(g.stream)
    x = callee.input("i32", (1,), dynamic=[0])
    location = _save(g, "callee.circle", callee, callee.op("LESS", x, callee.constant(0), out="bool"), x)
    return g.ops("RUN_MODEL", g.input("i32", (5,)), out=["bool", "i32"], location=location)


@cases("RUN_MODEL")
def differing_scales(g: Graph) -> Value:
    callee = Graph(g.stream)
    x = callee.input(quantized("qi8", 0.03, 5), _SHAPE)
    location = _save(g, "callee.circle", callee, callee.op("REVERSE_V2", x, callee.constant([1])))
    return g.op("RUN_MODEL", g.input("qi8", _SHAPE), out_range=3, location=location)


@cases("RUN_MODEL")
def callee_keeps_state(g: Graph) -> Value:
    callee = Graph(g.stream)
    x, state = callee.input("f32", _SHAPE), callee.tensor("f32", (2, 4), is_variable=True)
    weights = [callee.weights("f32", shape) for shape in [(4, 3), (4, 4), (4,)]]
    location = _save(g, "callee.circle", callee, callee.op("RNN", x, *weights, state))
    y = g.op("RUN_MODEL", g.input("f32", _SHAPE), location=location)
    for reset in (False, False, True):
        g.call(reset=reset)
    return y


@rejects("RUN_MODEL", InvalidModelError, "in a cycle", length=[1, 2, 4])
def cycle(g: Graph, length: int) -> Value:
    for link in range(length):
        _forwarding(g, f"link{link}.circle", f"./link{(link + 1) % length}.circle")
    return _run(g, "link0.circle")


@rejects("RUN_MODEL", InvalidModelError, "is not a file name", location={"empty": "", "nul": "a\0.circle"})
@rejects("RUN_MODEL", InvalidModelError, "is not a file", location={"missing": "other.circle", "folder": "."})
@rejects("RUN_MODEL", InvalidModelError, "must be relative", location={"absolute": "/callee.circle"})
@rejects("RUN_MODEL", InvalidModelError, "leads out of", location={"parent": "../callee.circle"})
@rejects("RUN_MODEL", UnsupportedError, "list of files", location={"list": "callee.circle;callee.circle"})
@rejects("RUN_MODEL", UnsupportedError, "NPU binary", location={"tvn": "callee.tvn", "capitals": "CALLEE.TVN"})
def bad_location(g: Graph, location: str) -> Value:
    _subtracting(g)
    return _run(g, location)


@rejects("RUN_MODEL", InvalidModelError, "'parts/outer.circle', subgraph 0")
def callee_leaves_its_folder(g: Graph) -> Value:
    """The error names the file in which it arose."""
    return _run(g, _forwarding(g, "parts/outer.circle", f"../{_subtracting(g)}"))


@rejects("RUN_MODEL", InvalidInputError, "has no folder")
def model_in_memory(g: Graph) -> Value:
    return _run(g, "callee.circle")


@rejects("RUN_MODEL", InvalidInputError, "no signature 'other'")
def unknown_signature(g: Graph) -> Value:
    return _run(g, _subtracting(g), "other")


@rejects("RUN_MODEL", InvalidModelError, "the callee takes 2 inputs", count=[1, 3])
def input_count(g: Graph, count: int) -> Value:
    return g.op("RUN_MODEL", *(g.input("f32", _SHAPE) for _ in range(count)), location=_subtracting(g))


@rejects("RUN_MODEL", InvalidModelError, "input 1 must have shape [2, 3]", shape=[(1, 3), (3,)])
def input_shape(g: Graph, shape: Shape) -> Value:
    return g.op("RUN_MODEL", g.input("f32", _SHAPE), g.input("f32", shape), location=_subtracting(g))


@rejects("RUN_MODEL", InvalidModelError, "cannot pass INT32 values as FLOAT32")
def input_type(g: Graph) -> Value:
    return g.op("RUN_MODEL", g.input("f32", _SHAPE), g.input("i32", _SHAPE), location=_subtracting(g))


@rejects("RUN_MODEL", InvalidModelError, "gives 1 results but has 2 outputs")
def output_count(g: Graph) -> list[Value]:
    inputs = g.input("f32", _SHAPE), g.input("f32", _SHAPE)
    return g.ops("RUN_MODEL", *inputs, out=["f32", "f32"], location=_subtracting(g))
