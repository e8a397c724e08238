"""Normalizations, reductions and attention, spelled out in simple operators."""

from typing import Any

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op
from circle_ref.model.graph import Shape

_IMAGE = (2, 3, 2, 4)
_HEIGHT_AND_WIDTH = (1, 2)


def _with_epsilon(x: Tensor) -> Tensor:
    """It is large enough to show if it is lost or moved."""
    return x + w.fixed([0.03125])


def _input(shape: Shape) -> Tensor:
    return w.tensor(*shape, between=w.NARROW)


def _scale_and_shift(x: Tensor, axes: Shape, has_gamma: bool = True, beta: Tensor | None = None) -> Tensor:
    """TensorFlow's form: x * s + (beta - mean * s)."""
    mean = w.mean(x, axes)
    scale = op("RSQRT", _with_epsilon(w.mean(op("SQUARED_DIFFERENCE", x, mean), axes)))
    scale = scale * w.factors(x) if has_gamma else scale
    return x * scale + ((beta or w.shifts(x)) - mean * scale)


def _affine(y: Tensor) -> Tensor:
    return y * w.factors(y) + w.shifts(y)


_NCHW: Forms = {"nchw": {"axes": (2, 3), "shape": (2, 3, 3, 3)}, "negative_axes": {"axes": (-3, -2)}}


@pattern("activation shared swapped broadcast axes", qi8="", forms=_NCHW)
def instance_norm(axes: Shape = _HEIGHT_AND_WIDTH, shape: Shape = _IMAGE) -> Tensor:
    """Instance normalization as TensorFlow writes it."""
    return _scale_and_shift(_input(shape), axes)


@pattern("")
def instance_norm_without_gamma() -> Tensor:
    """Instance normalization as TensorFlow writes it when the scale is 1."""
    return _scale_and_shift(_input(_IMAGE), _HEIGHT_AND_WIDTH, has_gamma=False)


@pattern("", forms={"beta_for_each_element": {"beta": (1, 3, 5)}})
def instance_norm_1d(beta: Shape = (1, 3, 1)) -> Tensor:
    """Instance normalization of [batch, channels, length]."""
    return _scale_and_shift(_input((2, 3, 5)), (2,), has_gamma=False, beta=w.constant(*beta))


@pattern("numbers axes")
def instance_norm_by_pow() -> Tensor:
    """Instance normalization that divides by a POW of the variance."""
    x = _input(_IMAGE)
    mean = w.mean(x, _HEIGHT_AND_WIDTH)
    variance = w.mean(op("SQUARED_DIFFERENCE", x, mean), _HEIGHT_AND_WIDTH)
    return _affine((x - mean) / op("POW", _with_epsilon(variance), 0.5))


@pattern("activation swapped axes", forms={"without_gamma_and_beta": {"is_affine": False}}, without="swapped_3")
def instance_norm_by_deviation(is_affine: bool = True) -> Tensor:
    """Instance normalization that adds epsilon after the root, which INSTANCE_NORM does not."""
    x = _input(_IMAGE)
    variance = w.mean(op("SQUARE", x - w.mean(x, _HEIGHT_AND_WIDTH)), _HEIGHT_AND_WIDTH)
    y = (x - w.mean(x, _HEIGHT_AND_WIDTH)) / _with_epsilon(op("SQRT", variance))
    return _affine(y) if is_affine else y


@pattern("", forms={"one_group": {"axes": (1, 2, 3, 4)}})
def group_norm(axes: Shape = (1, 2, 4)) -> Tensor:
    """Keras's group normalization with one channel in each group, which is instance normalization."""
    x = w.reshape(_input(_IMAGE), (*_IMAGE, 1))
    mean = w.mean(x, axes)
    scale = op("RSQRT", _with_epsilon(w.mean(op("SQUARE", x - mean), axes))) * w.constant(1, 1, 1, 4, 1)
    return w.reshape(x * scale + (-mean * scale + w.constant(1, 1, 1, 4, 1)), _IMAGE)


@pattern("axes", qi8="", forms={"rank_4": {"shape": _IMAGE}})
def layer_norm(shape: Shape = (2, 3, 8)) -> Tensor:
    """Layer normalization as TensorFlow writes it."""
    return _scale_and_shift(_input(shape), (len(shape) - 1,))


@pattern("reader swapped axes")
def layer_norm_centred() -> Tensor:
    """Layer normalization as PyTorch's exporters write it."""
    x = _input((2, 3, 8))
    centred = x - w.mean(x, [-1])
    return _affine(centred * op("RSQRT", _with_epsilon(w.mean(centred * centred, [-1]))))


_RMS: Forms = {
    "rank_2": {"shape": (3, 8)},
    "rank_3": {"shape": (2, 3, 8)},
    "two_axes": {"axes": (2, 3)},
    "dropped_axis": {"shape": (1, 4, 4), "keep_dims": False},
    "epsilon_for_each_channel": {"epsilon": (0.1, 0.5, 1, 2)},
}


@pattern("activation output swapped axes read_later", qi8="", forms=_RMS)
def rms_norm(shape: Shape = _IMAGE, axes: Shape = (-1,), keep_dims: bool = True, epsilon: Any = (0.03125,)) -> Tensor:
    """RMS normalization without a scale."""
    x = _input(shape)
    return x * op("RSQRT", w.mean(x * x, axes, keep_dims) + w.fixed(epsilon))


@pattern("numbers axes")
def rms_norm_by_sum() -> Tensor:
    """RMS normalization with a scale, and with the mean as a SUM and a MUL."""
    x = _input((2, 3, 8))
    return x * op("RSQRT", _with_epsilon(w.reduce("SUM", op("SQUARE", x), [-1]) * 0.125)) * w.factors(x)


@pattern("activation reader broadcast", forms={"other_gamma": {"gamma": 1.5}})
def rms_norm_operator_mul(gamma: float = 1) -> Tensor:
    """RMS_NORM with a scale of 1, and a MUL that can become its scale."""
    y = op("RMS_NORM", _input(_IMAGE), w.fixed([gamma]), epsilon=0.03125)
    return y * w.factors(y)


@pattern("axes", forms={"with_floor": {"floor": 9}})
def l2_norm(floor: float = 0) -> Tensor:
    """What L2_NORMALIZATION computes, if the axis is the last."""
    x = _input((3, 5))
    squares = w.reduce("SUM", op("SQUARE", x), [-1])
    return x * op("RSQRT", op("MAXIMUM", squares, floor) if floor else squares)


@pattern("activation axes swapped", without="relu_on_1")
def softmax() -> Tensor:
    """What SOFTMAX computes, if the axis is the last."""
    x = w.tensor(2, 3, 5, between=w.NARROW)
    powers = op("EXP", x - w.reduce("REDUCE_MAX", x, [-1]))
    return powers / w.reduce("SUM", powers, [-1])


@pattern("", forms={"beta": {"beta": 0.5}})
def softmax_log(beta: float = 1) -> Tensor:
    """What LOG_SOFTMAX computes, if beta is 1."""
    return op("LOG", op("SOFTMAX", w.matrix(w.NARROW), beta=beta))


@pattern("activation broadcast", qi8="")
def mul_softmax() -> Tensor:
    """A MUL that can become the beta of SOFTMAX, if it is a positive scalar."""
    x = w.matrix(w.NARROW)
    return op("SOFTMAX", x * w.factors(x), beta=1.0)


_MEANS: Forms = {
    "kept": {"second": (2,), "keeps": (True, True)},
    "kept_same_axis": {"keeps": (True, True)},
    "first_kept": {"second": (2,), "keeps": (True, False)},
    "second_kept": {"keeps": (False, True)},
    "negative_axes": {"first": (-3,), "second": (-2,)},
    "descending": {"first": (2,), "second": (1,)},
}


@pattern("output shared", qi8="", forms=_MEANS)
def mean_mean(first: Shape = (1,), second: Shape = (1,), keeps: tuple[bool, bool] = (False, False)) -> Tensor:
    """Two MEANs that can be one. The result is flattened, so that its shape does not reveal a wrong axis."""
    y = w.mean(w.mean(w.tensor(3, 3, 3, 3), first, keeps[0]), second, keeps[1])
    return w.reshape(y, [-1])


_TRANSPOSED_MEANS: Forms = {
    "kept": {"keep_dims": True},
    "negative_axes": {"axes": (-2, -1)},
    "one_negative_axis": {"axes": (3, -2), "order": w.TO_NHWC},
    "rest_is_reordered": {"axes": (2,)},
    "descending": {"axes": (3, 2)},
}


@pattern("output shared", qi8="", forms=_TRANSPOSED_MEANS)
def transpose_mean(axes: Shape = (2, 3), keep_dims: bool = False, order: Shape = w.TO_NCHW) -> Tensor:
    """A TRANSPOSE that can join the axes of a MEAN, if the other axes keep their order."""
    return w.mean(w.transpose(w.tensor(3, 3, 3, 3), order), axes, keep_dims)


@pattern("activation numbers reader resized", each={"mul": "MUL", "div": "DIV"})
def sum_name(name: str) -> Tensor:
    """A SUM and a scaling that are a MEAN, if the number fits the axis."""
    return op(name, w.reduce("SUM", w.tensor(4, 9), [0]), 0.25 if name == "MUL" else 4)


@pattern("reader", each={"sum": "SUM", "mean": "MEAN"})
def square_name(name: str) -> Tensor:
    """A square and a reduction, which some runtimes have as one kernel."""
    x = w.matrix()
    return w.reduce(name, x * x, [1], keep_dims=False)


_ROTATIONS: Forms = {
    "other_half_negated": {"begins": (0, 2)},
    "same_half_twice": {"begins": (2, 2)},
    "interleaved": {"begins": (1, 0), "stride": 2},
    "another_input": {"rotates_x": False},
}


@pattern("activation swapped", forms=_ROTATIONS)
def rope(begins: Shape = (2, 0), stride: int = 1, rotates_x: bool = True) -> Tensor:
    """Rotary position embedding, as in GPT-NeoX."""
    x = w.tensor(1, 2, 3, 4)
    source = x if rotates_x else w.like(x)
    first, second = (
        w.strided_slice(source, (0, 0, 0, at), (1, 2, 3, min(at + 2 * stride, 4)), (1, 1, 1, stride)) for at in begins
    )
    cosines, sines = (w.constant(1, 1, 3, 4, between=(-1, 1)) for _ in range(2))
    return x * cosines + w.concat(-first, second, axis=3) * sines


_HEADS: Forms = {
    "shared_keys": {"key_heads": 1},
    "one_query": {"queries": 1},
    "mask_for_each_key": {"mask": (1, 1, 1, 5)},
    "beta": {"beta": 0.5},
}


@pattern("activation output numbers", qi8="", qi16="", forms=_HEADS)
def attention(key_heads: int = 2, queries: int = 3, mask: Shape = (), beta: float = 1) -> Tensor:
    """Scaled dot-product attention with a mask."""
    query = w.tensor(1, 2, queries, 4, between=(-1.5, 1.5))
    key, value = (w.tensor(1, key_heads, 5, 4, between=(-1.5, 1.5)) for _ in range(2))
    scores = w.matmul(query, w.transpose(key, (0, 1, 3, 2))) * 0.5
    masked = scores + w.constant(*(mask or (1, 1, queries, 5)), between=(-2, 1))
    return w.matmul(op("SOFTMAX", masked, beta=beta), value)
