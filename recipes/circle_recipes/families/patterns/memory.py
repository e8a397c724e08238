"""Graphs in which tensors can share memory, but only as long as nothing reads the older one again."""

from collections.abc import Callable
from functools import partial

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op, ops
from circle_ref.model.graph import Shape

Step = Callable[[Tensor], Tensor]
_IN_PLACE: dict[str, Step] = {
    "add": lambda x: x + w.like(x),
    "sub_from": lambda x: w.like(x) - x,
    "mul": lambda x: x * w.factors(x),
    "relu": w.relu,
    "logistic": lambda x: op("LOGISTIC", x),
    "tanh": lambda x: op("TANH", x),
    "softmax": lambda x: op("SOFTMAX", x, beta=1.0),
}
_VIEWS: dict[str, Step] = {
    "reshape": lambda x: w.reshape(x, (-1, 2, 3)),
    "expand_dims": lambda x: op("EXPAND_DIMS", x, w.indices(1)),
    "squeeze": lambda x: op("SQUEEZE", x, squeeze_dims=[1]),
    "slice": lambda x: w.crop(x, (1, 0, 0), (2, 1, 6)),
    "split": lambda x: w.split(x, 2, 0)[1],
}


def _computed(*shape: int) -> Tensor:
    x = w.tensor(*(shape or (4, 1, 6)), between=(-2, 2))
    return x + w.like(x, (-1, 1))


@pattern("reader output", qi8="reader", without="reader_of_1 output_of_1", each=_IN_PLACE)
def in_place_step(step: Step) -> Tensor:
    """An operator that can overwrite its operand, between two others."""
    y = step(_computed())
    return y - w.like(y)


@pattern("reader output second_call", qi8="reader", each={"reshape": _VIEWS["reshape"]})
@pattern("reader output", each={name: view for name, view in _VIEWS.items() if name != "reshape"})
def view_then_in_place(view: Step) -> Tensor:
    """A tensor that shares memory with another, and an operator that can overwrite it."""
    y = view(_computed())
    y = y * w.factors(y)
    return y - w.like(y)


@pattern("resized", qi8="", each={name: _VIEWS[name] for name in ("reshape", "expand_dims", "squeeze")})
def view_outlives_source(view: Step) -> Tensor:
    """A view that is read after its source has been overwritten, or freed and reused."""
    source = _computed()
    early = view(source)
    late = view(op("TANH", w.relu(source * w.factors(source)) - w.like(source)))
    return early - late


@pattern("second_call", qi8="")
def view_of_view() -> Tensor:
    """A chain of views whose source must live as long as the last of them."""
    y = w.reshape(op("EXPAND_DIMS", w.reshape(_computed(), (6, 4)), w.indices(0)), (4, 6))
    return y + w.dense(w.relu(w.dense(w.tensor(4, 6), units=6)), units=6)


@pattern("", qi8="")
def view_of_a_view_in_place() -> list[Tensor]:
    """An operator that must not overwrite a view of a view, because the first view is read later."""
    first = w.reshape(_computed(), (2, 12))
    y = w.reshape(first, (6, 4)) + w.tensor(6, 4)
    return [w.relu(y), first * w.like(first)]


@pattern("second_call", qi8="", forms={"of_constant": {"is_constant": True}})
def view_of_input(is_constant: bool = False) -> list[Tensor]:
    """A view of memory that the model does not own, and an operator that must not overwrite it."""
    x = w.constant(4, 6) if is_constant else w.tensor(4, 6)
    y = w.reshape(x, (6, 4)) + w.tensor(6, 4)
    return [w.relu(y), x * w.like(x)]


@pattern("second_call", qi8="second_call")
def constant_as_first_operand() -> Tensor:
    """A constant with the result's shape, which must not be overwritten."""
    return w.relu(w.constant(4, 1, 6) - _computed())


_SMALLER: Forms = {
    "column": {"shape": (4, 1)},
    "scalar": {"shape": (1,)},
    "both_stretch": {"shape": (4, 1), "other": (1, 4)},
    "same_size": {"shape": (1, 4, 4)},
}


@pattern("swapped", forms=_SMALLER, each={"add": "ADD", "mul": "MUL"})
def in_place_broadcast_name(name: str, shape: Shape = (1, 4), other: Shape = (4, 4)) -> Tensor:
    """An operand that is smaller than the result, and so cannot hold it."""
    y = op(name, _computed(*shape), _computed(*other))
    return y - w.like(y)


_NOT_IN_PLACE: dict[str, Step] = {
    "transpose": lambda x: w.transpose(x, (0, 2, 1, 3)),
    "conv": partial(w.conv, channels=-1, padding="SAME"),
    "pointwise_conv": partial(w.conv, channels=-1, size=1),
    "depthwise": partial(w.depthwise, padding="SAME"),
    "average_pool": partial(w.average_pool, size=3, padding="SAME"),
    "dense": partial(w.dense, units=-1, keep_num_dims=True),
    "gather": lambda x: op("GATHER", x, w.indices([2, 0, 3, 1]), axis=1),
}


@pattern("", each=_NOT_IN_PLACE)
def same_size_step(step: Step) -> Tensor:
    """An operator whose result has the size of its operand, but which cannot work in place."""
    y = step(_computed(1, 4, 4, 3))
    return y - w.like(y)


@pattern("output", forms={"int16": {"label": "qi16"}})
def changing_widths(label: str = "qi8") -> Tensor:
    """Elementwise operators whose results are wider than their operands, and so cannot replace them."""
    x = w.matrix(w.NARROW)
    x.label = label
    y = op("DEQUANTIZE", x + w.like(x), out="f32")
    return y - w.like(y)


_BLOCK = "activation output swapped second_call resized resized_image"


@pattern(_BLOCK, qi8="second_call resized", qu8="", qi16="", without="relu_on_3")
def residual_block() -> Tensor:
    """A tensor that must survive two convolutions, for the ADD after them."""
    x = w.conv(w.small_image(), size=1)
    return w.relu(x + w.conv(w.conv(x, padding="SAME"), padding="SAME"))


@pattern("resized resized_image", qi8="second_call", qu8="", qi16="")
def inverted_residual_block() -> Tensor:
    """MobileNetV2's block, whose inner tensors are larger than its ends."""
    x = w.conv(w.small_image(), size=1)
    wide = w.fusing("RELU6", w.depthwise(w.fusing("RELU6", w.conv(x, 12, size=1)), padding="SAME"))
    return x + w.conv(wide, size=1)


@pattern("swapped resized", qi8="", qi16="")
def squeeze_and_excite() -> Tensor:
    """A tensor that is scaled by a small function of itself."""
    x = w.conv(w.small_image(w.NARROW), size=1)
    return x * op("LOGISTIC", w.conv(w.fusing("RELU", w.conv(w.mean(x, (1, 2)), 6, size=1)), size=1))


@pattern("output second_call resized_image", qi8="", qu8="")
def inception_block() -> Tensor:
    """Branches of unequal length, which may write straight into their CONCATENATION."""
    x = w.conv(w.small_image(), size=1)
    return w.concat(w.conv(x, 2, size=1), w.conv(w.conv(x, 5, size=1), 3, padding="SAME"), w.max_pool(x, 3, "SAME"))


@pattern("second_call", qi8="")
def u_net() -> Tensor:
    """Skip connections that nest, so that the first tensor lives longest."""
    top = w.conv(w.tensor(1, 4, 4, 2), 2, padding="SAME")
    middle = w.conv(w.max_pool(top, stride=2), 5, padding="SAME")
    bottom = w.tconv(w.conv(w.max_pool(middle, stride=2), 7, size=1), padding="SAME")
    return w.conv(w.concat(top, w.tconv(w.concat(middle, bottom), padding="SAME")), 2, size=1)


@pattern("resized", qi8="")
def dense_block() -> Tensor:
    """Each layer reads all earlier ones, so many tensors of odd sizes live at once."""
    layers = [w.dense(w.tensor(3, 5), units=3)]
    for units in (7, 1, 5, 2):
        layers.append(w.dense(w.concat(*layers) if layers[1:] else layers[0], units))
    return w.concat(*layers[::-1])


@pattern("resized", qi8="")
def early_outputs() -> list[Tensor]:
    """Outputs that are ready early, and must survive the layers after them."""
    first = w.dense(units=7)
    hidden = w.dense(w.dense(first, units=9), units=3)
    return [w.relu(first), w.dense(hidden, units=2), w.dense(w.dense(w.dense(hidden, units=11), units=7))]


@pattern("second_call", qi8="")
def late_input() -> Tensor:
    """An input that is first read at the end, and must survive the layers before."""
    return w.dense(w.dense(w.dense(units=9), units=4)) + w.tensor(6, 4)


@pattern("second_call", qi8="", forms={"last_is_used": {"used": 2}}, each={"split": "SPLIT", "unpack": "UNPACK"})
def unused_parts_of_name(name: str, used: int = 0) -> Tensor:
    """Results that nothing reads are still written, and must not land on a tensor that is in use."""
    kept, source = _computed(4, 6), _computed(3, 4, 6)
    parts = w.split(source, 3, 0) if name == "SPLIT" else ops(name, 3, source, num=3, axis=0)
    return w.relu(kept * parts[used]) - kept


@pattern("reader output", qi8="reader", forms={"one_operand_twice": {"repeats": True}})
def concat_then_in_place(repeats: bool = False) -> Tensor:
    """A CONCATENATION along the first axis, whose operands may live inside its result."""
    first = _computed(2, 6)
    y = w.concat(first, first if repeats else _computed(3, 6), axis=0)
    return w.relu(y * w.factors(y))


@pattern("", qi8="")
def two_concats() -> list[Tensor]:
    """A tensor in two CONCATENATIONs, which can live inside only one."""
    both = _computed(2, 6)
    return [w.relu(w.concat(both, _computed(1, 6), axis=0)), w.relu(w.concat(_computed(3, 6), both, axis=0))]


@pattern("resized", qi8="")
def gated_feed_forward() -> Tensor:
    """A transformer's SwiGLU block with its residual, between RESHAPEs."""
    x = w.reshape(_computed(2, 12), (-1, 6))
    gate = w.dense(x, 9, bias=False)
    return w.reshape(x + w.dense(gate * op("LOGISTIC", gate) * w.dense(x, 9, bias=False), 6, bias=False), (-1, 12))
