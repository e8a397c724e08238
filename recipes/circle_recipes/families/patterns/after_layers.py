"""Operators after a convolution, a dense layer or a pool, which are folded into it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Draft, Tensor, op
from circle_ref.model.graph import Shape

Layer = Callable[[], Tensor]
_LAYERS: dict[str, Layer] = {"conv": w.conv, "depthwise": w.depthwise, "tconv": w.tconv, "dense": w.dense}
_FOLDED = "activation output reader shared fed swapped broadcast widening window layer"


@pattern(f"{_FOLDED} higher_rank", qi8="activation", qi16="", each={"conv": w.conv, "dense": w.dense})
@pattern("activation reader shared broadcast layer", qi8="", each={"depthwise": w.depthwise})
@pattern(
    "activation clamps output reader shared broadcast", qi8="", each={"unbiased_tconv": partial(w.tconv, bias=False)}
)
@pattern("activation", each={"tconv": w.tconv})
def layer_add(layer: Layer) -> Tensor:
    """A layer, and an ADD that can join its bias."""
    y = layer()
    return y + w.shifts(y)


@pattern(f"{_FOLDED} higher_rank", qi8="activation", each={"conv": w.conv, "dense": w.dense})
@pattern("activation layer", each={"depthwise": w.depthwise, "tconv": w.tconv})
def layer_mul(layer: Layer) -> Tensor:
    """A layer, and a MUL that can join its weights and bias."""
    y = layer()
    return y * w.factors(y)


@pattern("activation swapped", each={name: _LAYERS[name] for name in ("conv", "dense")})
def layer_sub(layer: Layer) -> Tensor:
    """A layer, and a SUB that can join its bias."""
    y = layer()
    return y - w.shifts(y)


@pattern("swapped", each={name: _LAYERS[name] for name in ("conv", "dense")})
def layer_div(layer: Layer) -> Tensor:
    """A layer, and a DIV that can join its weights and bias."""
    y = layer()
    return y / w.factors(y)


@pattern(f"{_FOLDED} clamps", each={"conv": w.conv})
@pattern("activation reader shared broadcast window layer", each={"depthwise": w.depthwise, "tconv": w.tconv})
@pattern("activation broadcast", each={"dense": w.dense})
def layer_batch_norm(layer: Layer) -> Tensor:
    """A layer, and batch normalization as a MUL and an ADD."""
    return w.batch_norm(layer())


@pattern("activation", each={"max_pool": w.max_pool, "average_pool": w.average_pool})
def pool_mul(pool: Layer) -> Tensor:
    """A pool, and a MUL with factors of both signs."""
    y = pool()
    return y * w.factors(y)


def _binary(name: str) -> Tensor:
    x = w.matrix()
    return op(name, x, w.like(x, w.POSITIVE if name in ("MUL", "DIV") else w.WIDE))


def _product() -> Tensor:
    return w.matmul(w.tensor(2, 3, 4), w.tensor(2, 4, 5, between=(-1, 1)))


_PRODUCERS: dict[str, Layer] = {
    **_LAYERS,
    "max_pool": lambda: w.max_pool(w.image((-14, 8))),
    "average_pool": w.average_pool,
    **{name.lower(): partial(_binary, name) for name in ("ADD", "SUB", "MUL")},
    "concat": lambda: w.concat(w.matrix(), w.matrix()),
    "matmul": _product,
}


def _small(y: Tensor) -> Tensor:
    """Narrows the inputs and the bias, so that y lies mostly between -1 and 1."""
    for each in Draft([y]).tensors("input", "bias"):
        each.between = (-1.25, 1.25) if each.role == "input" else (0.1, 0.4)
    return y


def _only(*names: str) -> dict[str, Layer]:
    return {name: _PRODUCERS[name] for name in names}


@pattern("clamps output reader", qi8="same_scale", qu8="", each=_only("conv", "depthwise", "dense", "add"))
@pattern("clamps reader", qi8="same_scale", each=_only("tconv", "average_pool", "sub", "mul"))
@pattern("reader", qi8="", each=_only("max_pool", "concat", "matmul"))
@pattern("", each={"div": partial(_binary, "DIV"), "mean": lambda: w.mean(w.image(), [1])})
def producer_relu(producer: Layer) -> Tensor:
    """A RELU that can become a fused activation."""
    return w.relu(producer())


@pattern("activation clamps output", qi8="activation same_scale output", qi16="", each=_only("conv", "add"))
@pattern("activation", qi8="", each=_only("depthwise", "tconv", "dense", "max_pool"))
def producer_relu6(producer: Layer) -> Tensor:
    """A RELU6 that can become a fused activation."""
    return op("RELU6", producer())


@pattern("activation clamps", qi8="activation", each=_only("conv", "add"))
def producer_relu1(producer: Layer) -> Tensor:
    """A RELU_N1_TO_1 that can become a fused activation."""
    return op("RELU_N1_TO_1", _small(producer()))


@pattern("", qi8="", each=_only("conv", "dense", "add"))
def producer_tanh(producer: Layer) -> Tensor:
    """A TANH, which the schema can fuse but most kernels cannot."""
    return op("TANH", _small(producer()))


_LIMITS = {"below_zero": {"low": -5, "high": -1}, "above_zero": {"low": 1, "high": 5}}


@pattern("activation", qi8="", forms=_LIMITS, each=_only("conv", "add"))
def producer_clip(producer: Layer, low: float = -2, high: float = 7) -> Tensor:
    """MAXIMUM and MINIMUM with numbers, which can narrow the range of a fused activation."""
    return op("MINIMUM", op("MAXIMUM", producer(), low), high)


@pattern("", forms={"below_zero": {"name": "MINIMUM", "limit": -1}, "above_six": {"limit": 7}})
def conv_relu6_limit(name: str = "MAXIMUM", limit: float = 2) -> Tensor:
    """A fused RELU6, and a limit that may lie outside its range. An input is added, so the output always varies."""
    y = op(name, w.fusing("RELU6", w.conv()), limit)
    return y + w.like(y, w.NARROW)


@pattern("activation", qi8="", each=_only("conv", "dense"))
def producer_prelu(producer: Layer) -> Tensor:
    """A PRELU, which some back ends fuse as an activation."""
    y = producer()
    return op("PRELU", y, w.factors(y))


@pattern("activation", qi8="", each=_only("conv"))
def producer_leaky_relu(producer: Layer) -> Tensor:
    """A LEAKY_RELU, which some back ends fuse as an activation."""
    return op("LEAKY_RELU", producer(), alpha=0.2)


@pattern("broadcast")
def matmul_mul() -> Tensor:
    """A product with constant weights, which can become a dense layer, and a MUL."""
    y = w.matmul(w.tensor(2, 3, 4), w.constant(4, 4, between=(-1, 1)))
    return y * w.factors(y)


_CROPS: Forms = {
    "same_as_padding": {"begin": (0, 0, 0, 0), "size": (1, 6, 4, 4)},
    "centre": {"begin": (0, 1, 1, 0), "size": (1, 5, 3, 4)},
    "corner": {"begin": (0, 0, 0, 0), "size": (1, 4, 3, 4)},
    "channels": {"begin": (0, 0, 0, 1), "size": (1, 7, 5, 2)},
    "to_the_end": {"begin": (0, 1, 1, 0), "size": (-1, -1, -1, -1)},
    "padded": {"begin": (0, 0, 0, 0), "size": (1, 2, 1, 4), "padding": "SAME", "stride": 1},
    "padded_centre": {"begin": (0, 1, 1, 0), "size": (1, 2, 1, 4), "padding": "SAME", "stride": 1},
}


@pattern("activation reader", forms=_CROPS)
def tconv_slice(begin: Shape = (0, 1, 1, 0), size: Shape = (1, 5, 3, 3), **window: Any) -> Tensor:
    """A transposed convolution, and a SLICE that can become its padding."""
    return w.crop(w.tconv(**window), begin, size)


@pattern("activation reader layer", qi8="")
def parallel_dense_add() -> Tensor:
    """The sum of two dense layers on one input, which is one layer with the sum of their weights."""
    x = w.matrix()
    return w.dense(x) + w.dense(x)


@pattern("activation", qi8="")
def parallel_conv_concat() -> Tensor:
    """Two convolutions of one input, joined, which are one convolution with more channels."""
    x = w.image()
    return w.concat(w.conv(x), w.conv(x, 2))


@pattern("activation output", qi8="")
def dense_dense() -> Tensor:
    """Two dense layers in a row, whose weights can be multiplied. The first has the 16 rows that get shuffled."""
    return w.dense(w.dense(units=16))


@pattern("activation", qi8="")
def conv_max_pool() -> Tensor:
    """A convolution and a pool, which NPUs run as one step."""
    return w.max_pool(w.conv(), padding="SAME", stride=2)


@pattern("activation", forms={"unequal_blocks": {"block": (1, 2)}, "cropped": {"crops": ((1, 1), (0, 0))}})
def space_to_batch_conv(block: Shape = (2, 2), crops: Any = ((0, 0), (0, 0))) -> Tensor:
    """How TensorFlow spells a dilated convolution."""
    x = w.tensor(1, 6, 4, 3)
    y = w.conv(x)
    assert y.op
    y.op.operands[0] = op("SPACE_TO_BATCH_ND", x, w.indices(block), w.indices([[2, 2], [2, 2]]))
    return op("BATCH_TO_SPACE_ND", y, w.indices(block), w.indices(crops))


@pattern("second_call", forms={"one_is_asymmetric": {"asymmetric_quantize_inputs": True}})
def parallel_hybrid_dense(**options: bool) -> list[Tensor]:
    """Two dense layers with int8 weights on one float input, which a runtime may quantize only once."""
    x = w.matrix()
    layers = [w.dense(x), w.dense(x, 3, **options)]
    for weights in Draft(layers).tensors("weights"):
        weights.label = "qi8"
    return layers
