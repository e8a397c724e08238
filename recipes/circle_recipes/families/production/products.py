"""FULLY_CONNECTED and BATCH_MATMUL."""

import math
from typing import Any

from circle_recipes import Graph, Type, Value, cases, pairwise
from circle_recipes.families.production.data import features, mean_square, spanning, stored
from circle_recipes.families.production.layers import DENSE, ENDINGS, FLOAT, INT8, dense, random_weights
from circle_recipes.families.weighted.layers import Form, forms
from circle_ref.model.graph import BlockwiseQuantization, Quantization, Shape

_TILES: dict[str, Any] = {
    "weights": [(5, 3), (16, 7), (6, 8), (19, 16), (8, 33), (35, 64), (70, 18), (129, 130), (4, 257)],
    "rows": [1, 2, 5, 16],
    **ENDINGS,
}
_INTEGER_FORMS = forms("qu8", "qi16-qi8", "qi16-qi8-c", "qi16-qi8-b32", "qi8-qi4")
_HYBRID_FORMS = forms("f32-qi8", "f32-qi8-c", "f32-qi4-c")


@pairwise(DENSE, form=FLOAT, **_TILES)
@pairwise(DENSE, form=INT8, **_TILES)
@pairwise(DENSE, form=forms("qi8"), **_TILES)
@pairwise(DENSE, form=_INTEGER_FORMS, **_TILES)
@pairwise(DENSE, form=_HYBRID_FORMS, **_TILES, asymmetric=[False, True])
def tiles(g: Graph, form: Form, weights: Shape, rows: int, asymmetric: bool = False, **ending: Any) -> Value:
    """Rows, units and depths that are below a tile, fill it, or fill several and leave a tail."""
    return dense(g, form, (rows, weights[1]), weights[0], asymmetric_quantize_inputs=asymmetric, **ending)


@pairwise(
    DENSE,
    form=forms("f32", "qi8", "qi8-c", "qi16-qi8", "f32-qi8-c"),
    shape=[(1, 9, 32), (2, 3, 5, 20), (37, 1), (1, 67, 12)],
    units=[1, 2, 24],
    keep_num_dims=[True, False],
)
def many_rows(g: Graph, **layer: Any) -> Value:
    """Sequences and images as rows, also with one unit or one input."""
    return dense(g, **layer)


@cases(DENSE, form=forms("qi8", "qi8-c", "qi16-qi8"), weights=[(7, 513), (18, 1100)], bias=[True, False])
def deep_rows(g: Graph, form: Form, weights: Shape, bias: bool) -> Value:
    """More than 512 terms, which kernels add in several blocks or in a wider type."""
    return dense(g, form, (3, weights[1]), weights[0], bias=bias)


@pairwise(DENSE, block=[32, 128], depth=[128, 384], units=[4, 16, 37], rows=[1, 4, 9], bias=[True, False])
def int4_blocks(g: Graph, block: int, depth: int, units: int, rows: int, bias: bool) -> Value:
    """4-bit weights with a scale for each block of a row, as language models have."""
    scales = g.random_constant("f16", (units, depth // block), (0.01, 0.05))
    type = Type("qi4", Quantization(details=BlockwiseQuantization(scales.index, -1, block)))
    x, weights = features(g, "f32", (rows, depth)), g.random_constant(type, (units, depth))
    return g.op(DENSE, x, weights, g.random_constant("f32", (units,)) if bias else None)


_MATRICES: dict[str, Any] = {
    "sizes": [(1, 32, 17), (4, 7, 16), (9, 16, 5), (16, 65, 8), (19, 24, 67), (33, 12, 1)],
    "batches": {
        "none": ((), ()),
        "equal": ((2, 3), (2, 3)),
        "left": ((3,), ()),
        "right": ((1,), (2,)),
        "crossed": ((2, 1), (1, 3)),
    },
    "adj_x": [False, True],
    "adj_y": [False, True],
}


@pairwise("BATCH_MATMUL", form=forms("qi8"), **_MATRICES, constant=[False, True])
@pairwise("BATCH_MATMUL", form=forms("f32", "qi16"), **_MATRICES, constant=[False, True])
@pairwise("BATCH_MATMUL", form=forms("f32-qi8"), sizes=_MATRICES["sizes"], adj_y=[False, True], constant=[True])
def matrix_tiles(
    g: Graph,
    form: Form,
    sizes: Shape,
    adj_y: bool,
    constant: bool,
    adj_x: bool = False,
    batches: tuple[Shape, Shape] = ((2,), ()),
) -> Value:
    """Matrices of several tiles, transposed and broadcast in each way. A second call shows what was wrongly kept."""
    rows, depth, columns = sizes
    x = features(g, form.x, (*batches[0], *((depth, rows) if adj_x else (rows, depth))))
    shape = (*batches[1], *((columns, depth) if adj_y else (depth, columns)))
    if constant:
        y, square = random_weights(g, form, shape, 0, limit=1), 1 / 3
    else:
        y = features(g, form.x, shape, zero="middle" if depth > 24 else "high")
        square = mean_square(y)
    # Where neither operand is centered, the products have a mean, which grows with the depth.
    drift = 0.4 * depth if not constant and depth <= 24 else 0
    reach = math.sqrt(mean_square(x) * square) * (3 * math.sqrt(depth) + drift)
    g.call()
    g.call()
    hybrid = form.x != form.weights
    return g.op(
        "BATCH_MATMUL", x, y, out_range=reach, adjoint_lhs=adj_x, adjoint_rhs=adj_y, asymmetric_quantize_inputs=hybrid
    )


@cases("BATCH_MATMUL", dtype=["qi8", "qi16"], adj_y=[False, True])
def least_values(g: Graph, dtype: str, adj_y: bool) -> Value:
    """Both operands are often their type's least value, where the sum of two products overflows twice its width."""
    type, (low, high) = spanning(g, dtype, zero="least" if dtype == "qi8" else "middle")
    shapes = (2, 9, 32), (2, 18, 32) if adj_y else (2, 32, 18)
    x, y = (g.input(type, values=stored(type, g.stream.uniform(shape, 2 * low - high, high))) for shape in shapes)
    return g.op("BATCH_MATMUL", x, y, out_range=(0, 6 * (high - low) * (high - low)), adjoint_rhs=adj_y)
