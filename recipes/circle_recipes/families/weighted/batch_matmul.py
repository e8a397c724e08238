"""BATCH_MATMUL."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.weighted.layers import Form, forms
from circle_recipes.families.weighted.rounding import NEARLY_HALF
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape

OP = "BATCH_MATMUL"
BOTH = [False, True]


def _product(
    g: Graph, form: Form, adjoint_lhs: bool = False, adjoint_rhs: bool = False, asymmetric: bool = False
) -> Value:
    x = g.input(form.x, (2, 7, 3) if adjoint_lhs else (2, 3, 7))
    axis = (1 if adjoint_rhs else 2) if form.per_channel else None
    weights = g.weights(form.weights, (2, 5, 7) if adjoint_rhs else (2, 7, 5), axis=axis)
    options: dict[str, Any] = {
        "adjoint_lhs": adjoint_lhs,
        "adjoint_rhs": adjoint_rhs,
        "asymmetric_quantize_inputs": asymmetric,
    }
    return g.op(OP, x, weights, out_range=5, **options)


@cases(OP, form=forms("f32", "qi8", "qi16", "qi16-qi8", "f32-qi8", "f32-qi8-c"), lhs=BOTH, rhs=BOTH)
def adjoints(g: Graph, form: Form, lhs: bool, rhs: bool) -> Value:
    return _product(g, form, lhs, rhs)


@cases(OP, form=forms("f32-qi8", "f32-qi8-c"), lhs=BOTH)
def hybrid_asymmetric(g: Graph, form: Form, lhs: bool) -> Value:
    return _product(g, form, adjoint_lhs=lhs, asymmetric=True)


@cases(OP)
def hybrid_two_batch_axes(g: Graph) -> Value:
    return g.op(OP, g.input("f32", (3, 2, 2, 7)), g.weights("qi8", (3, 2, 7, 4)))


@cases(OP, form=forms("f16", "bf16", "f64", "f32-f16"))
def other_floats(g: Graph, form: Form) -> Value:
    return _product(g, form)


@cases(OP, form=forms("qi8-c", "qi16-qi8-c"), rhs=BOTH)
def per_column_scales(g: Graph, form: Form, rhs: bool) -> Value:
    return _product(g, form, adjoint_rhs=rhs)


@cases(OP, form=forms("qu8", "qi4", "qu4", "f32-qi4-c", "f32-qu4-c", "qi16-qu4", "mxfp4", "mxint8"))
def no_integer_kernel(g: Graph, form: Form) -> Value:
    if form.x.startswith("mx"):
        return g.op(OP, g.input(form.x, (3, 7)), g.input(form.x, (7, 5)))
    return _product(g, form)


@cases(OP, dtype=["f32", "qi8"])
def scales_along_the_sum(g: Graph, dtype: str) -> Value:
    return g.op(OP, g.input(dtype, (3, 5)), g.weights("qi8", (5, 5), axis=0), out_range=5)


@cases(
    OP,
    dtype=["f32", "qi8"],
    x=[(), (2, 1), (1, 1, 3)],
    y=[(), (1,), (3,), (2, 1, 1)],
)
def broadcast(g: Graph, dtype: str, x: Shape, y: Shape) -> Value:
    return g.op(OP, g.input(dtype, (*x, 2, 5)), g.input(dtype, (*y, 5, 3)), out_range=9)


@cases(OP)
def high_rank(g: Graph) -> Value:
    return g.op(OP, g.input("f32", (2, 1, 1, 2, 2, 3)), g.input("f32", (3, 1, 1, 3, 2)))


@cases(OP, form=forms("f32", "qi8"), lhs=BOTH, rhs=BOTH)
@cases(OP, form=forms("f16", "bf16", "f64", "f32-qi8"), lhs=[False], rhs=[False])
def constant_left(g: Graph, form: Form, lhs: bool, rhs: bool) -> Value:
    weights, x = g.weights(form.weights, (7, 3) if lhs else (3, 7)), g.input(form.x, (2, 5, 7) if rhs else (2, 7, 5))
    return g.op(OP, weights, x, out=form.x, out_range=5, adjoint_lhs=lhs, adjoint_rhs=rhs)


@cases(OP, dtype=["f32", "qi8"], sizes=[(0, 3, 4, 5), (2, 0, 4, 5), (2, 3, 4, 0)])
@cases(OP, dtype=["f32"], sizes=[(2, 3, 0, 5)])
def empty(g: Graph, dtype: str, sizes: Shape) -> Value:
    batch, rows, terms, columns = sizes
    return g.op(OP, g.input(dtype, (batch, rows, terms)), g.input(dtype, (batch, terms, columns)))


@cases(OP, dtype=["f32", "qi8"])
def dynamic_sizes(g: Graph, dtype: str) -> Value:
    x, y = g.input(dtype, (2, 3, 4), dynamic=[0, 1]), g.input(dtype, (4, 5))
    g.call()
    g.call(g.random(x.type, (1, 6, 4)), g.random(y.type, (4, 5)))
    return g.op(OP, x, y, out_range=8)


@cases(OP)
def not_finite(g: Graph) -> Value:
    return g.op(
        OP,
        g.input("f32", values=np.array([[np.inf, 1], [np.nan, 1], [2, 1]])),
        g.constant([[1, 0, -1], [1, 1, 1]], "f32"),
    )


@cases(
    OP,
    form=forms("qi8", "qi16", "qi16-qi8"),
    scales={"halving": (1, 1, 2), "eighths": (1, 1, 8), "nearly_half": NEARLY_HALF},
)
def ties(g: Graph, form: Form, scales: tuple[float, float, float]) -> Value:
    x = g.input(quantized(form.x, scales[0]), values=np.arange(-13, 14).reshape(-1, 1))
    return g.op(OP, x, g.constant([[1]], quantized(form.weights, scales[1])), out=quantized(form.x, scales[2]))


@cases(OP, dtype=["qi8", "qi16"])
def saturating(g: Graph, dtype: str) -> Value:
    return g.op(OP, g.input(dtype, (4, 9)), g.input(dtype, (9, 6)), out_range=2)


@cases(OP, dtype=["i8", "qi8"], out=["i32"])
@cases(OP, dtype=["qi8"], out=["qi32"])
def to_int32(g: Graph, dtype: str, out: str) -> Value:
    x, y = g.input(quantized(dtype, 0.3), (2, 3, 7)), g.input(quantized(dtype, 0.7), (5, 7))

    return g.op(OP, x, y, out=quantized(out, float(np.float32(0.3) * np.float32(0.7))), adjoint_rhs=True)


@cases(OP)
def to_int32_with_zero_points(g: Graph) -> Value:
    return g.op(OP, g.input(quantized("qi8", 1, 9), (3, 7)), g.input(quantized("qi8", 1, -20), (7, 5)), out="i32")


@cases(OP, scale=[0.25, 2], zero_point=[0, 3])
def to_int32_requantized(g: Graph, scale: float, zero_point: int) -> Value:
    x, y = g.input(quantized("qi8", 0.5), (3, 7)), g.input(quantized("qi8", 0.5), (7, 5))
    return g.op(OP, x, y, out=quantized("qi32", scale, zero_point))


@cases(OP)
def to_int32_per_column(g: Graph) -> Value:
    x, y = g.input(quantized("qi8", 1), (3, 7)), g.random_constant(quantized("qi8", [1, 2, 4], axis=1), (7, 3))
    return g.op(OP, x, y, out=quantized("qi32", 1))


@rejects(OP, InvalidModelError, "at least rank 2", shapes={"left": [(4,), (4, 3)], "right": [(3, 4), (4,)]})
@rejects(OP, InvalidModelError, "cannot multiply", shapes={"terms": [(3, 4), (5, 2)], "one_term": [(3, 1), (5, 2)]})
@rejects(OP, InvalidModelError, "do not broadcast", shapes={"batches": [(2, 3, 4), (3, 4, 2)]})
@rejects(OP, LimitError, "over the limit", shapes={"huge": [(2**16, 1, 1, 0), (2**16, 0, 1)]})
def wrong_shapes(g: Graph, shapes: list[Shape]) -> Value:
    return g.op(OP, g.input("f32", shapes[0]), g.input("f32", shapes[1]))


@rejects(OP, InvalidModelError, "is not defined for types", labels=[("i8", "i8", "i8"), ("i8", "i16", "i32")])
def no_scales(g: Graph, labels: tuple[str, str, str]) -> Value:
    return g.op(OP, g.input(labels[0], (2, 3)), g.input(labels[1], (3, 2)), out=labels[2])


@cases("BATCH_MATMUL")
def only_the_third_batch_axis_varies(g: Graph) -> Value:
    return g.op("BATCH_MATMUL", g.input("f32", (2, 4)), g.input("f32", (1, 1, 3, 4, 5)))
