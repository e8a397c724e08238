"""TensorFlow's pooling with indices and batch normalization."""

from math import inf, nan
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_recipes.tensor_types import FLOATS
from circle_ref.errors import InvalidModelError

POOL, NORM = "CUSTOM.MaxPoolWithArgmax", "CUSTOM.FusedBatchNormV3"
SHAPES = {"NHWC": (2, 3, 2, 4), "NCHW": (2, 4, 3, 2), "NDHWC": (2, 1, 3, 2, 4), "NCDHW": (2, 4, 1, 3, 2)}


def pool(g: Graph, x: Value, index: str = "i64", **changes: Any) -> list[Value]:
    options = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 3, 1], "padding": "SAME"} | changes
    return g.ops(POOL, x, out=[x.type, index], custom_options=encoded(**options))


@cases(POOL, padding=["SAME", "VALID"], batch_in_index=[False, True], index=["i32", "i64"])
def indices(g: Graph, padding: str, batch_in_index: bool, index: str) -> list[Value]:
    return pool(g, g.input("f32", (2, 5, 7, 3)), index, padding=padding, include_batch_in_index=batch_in_index)


@cases(POOL, dtype=[*FLOATS, "qi8"])
def each_type(g: Graph, dtype: str) -> list[Value]:
    return pool(g, g.input(dtype, (2, 4, 5, 2)))


@cases(POOL, value=[-1.5, -inf])
def first_of_equals(g: Graph, value: float) -> list[Value]:
    return pool(g, g.input("f32", values=np.full((1, 3, 4, 1), value)), strides=[1, 1, 1, 1])


@cases(POOL)
def nan_is_greatest(g: Graph) -> list[Value]:
    return pool(g, g.input("f32", values=np.reshape([1, nan, 5, nan, 2, 3], (1, 3, 2, 1))), padding="VALID")


@cases(POOL, ksize=[(1, 1, 1, 1), (1, 9, 2**31 - 1, 1)])
def window_size(g: Graph, ksize: tuple[int, ...]) -> list[Value]:
    return pool(g, g.input("f32", (1, 3, 4, 2)), ksize=list(ksize))


@cases(POOL)
def empty_batch(g: Graph) -> list[Value]:
    return pool(g, g.input("f32", (0, 3, 4, 2)))


@rejects(POOL, InvalidModelError, "must be [1, height, width, 1]", name=["ksize"], value=[(2, 2), (1, 2**31, 1, 1)])
@rejects(POOL, InvalidModelError, "must be [1, h", name=["strides"], value=[(2, 1, 1, 1), (1, 1, 1, 2), (1, 0, 1, 1)])
@rejects(POOL, InvalidModelError, "must be a list of integers", name=["ksize"], value=[2, (1, 2.5, 2, 1)])
@rejects(POOL, InvalidModelError, "must be SAME or VALID", name=["padding"], value=["EXPLICIT"])
def bad_option(g: Graph, name: str, value: Any) -> list[Value]:
    return pool(g, g.input("f32", (1, 4, 4, 1)), **{name: value})


@rejects(POOL, InvalidModelError, "option ksize is missing")
def no_options(g: Graph) -> list[Value]:
    return g.ops(POOL, g.input("f32", (1, 4, 4, 1)), out=["f32", "i64"])


@rejects(POOL, InvalidModelError, "must have rank 4")
def not_an_image(g: Graph) -> list[Value]:
    return pool(g, g.input("f32", (4, 4, 1)))


def normalize(
    g: Graph, x: Value, outputs: int = 1, sizes: tuple[int, ...] = (4, 4, 4, 4), **options: Any
) -> list[Value]:
    signed = [g.random_constant("f32", (size,)) for size in sizes[:3]]
    variance = g.random_constant("f32", sizes[3:], (0.01, 2))
    return g.ops(NORM, x, *signed, variance, out=["f32"] * outputs, custom_options=encoded(**options))


@cases(NORM, layout=list(SHAPES), training=[False, True])
def layouts(g: Graph, layout: str, training: bool) -> list[Value]:
    return normalize(g, g.input("f32", SHAPES[layout]), data_format=layout, is_training=training, epsilon=0.125)


@cases(NORM, training=[False, True], factor=[1.0, 0.25])
def statistics(g: Graph, training: bool, factor: float) -> list[Value]:
    outputs = 6 if training else 3  # TensorFlow writes the last three only when training.
    return normalize(g, g.input("f32", SHAPES["NHWC"]), outputs, is_training=training, exponential_avg_factor=factor)


@cases(NORM)
def factor_is_read_as_float32(g: Graph) -> list[Value]:
    return normalize(g, g.input("f32", SHAPES["NHWC"], (-1e-4, 1e-4)), 3, exponential_avg_factor=0.9999)


@cases(NORM, shape=[(1, 1, 1, 4), (2, 1, 1, 4), (2, 1, 5, 4)])
def defaults_with_empty_statistics(g: Graph, shape: tuple[int, ...]) -> list[Value]:
    return normalize(g, g.input("f32", shape, (-0.05, 0.05)), 3, sizes=(4, 4, 0, 0))


@rejects(NORM, InvalidModelError, "must have shape [4]", sizes=[(1, 4, 4, 4), (4, 1, 4, 4), (4, 4, 0, 4), (4, 4, 4, 1)])
def channel_count(g: Graph, sizes: tuple[int, ...]) -> list[Value]:
    return normalize(g, g.input("f32", SHAPES["NHWC"]), sizes=sizes, is_training=False)


@rejects(NORM, InvalidModelError, "data_format must be one of", layout=["HWNC"], outputs=[1])
@rejects(NORM, InvalidModelError, "must have rank 5", layout=["NDHWC"], outputs=[1])
@rejects(NORM, InvalidModelError, "1 to 6 outputs", layout=["NHWC"], outputs=[0, 7])
def bad_form(g: Graph, layout: str, outputs: int) -> list[Value]:
    return normalize(g, g.input("f32", SHAPES["NHWC"]), outputs, data_format=layout)
