"""Constants that do not start at a multiple of 16 bytes in the file. Older converters align them to 4 only."""

from circle_recipes import Graph, Value, cases
from circle_recipes.families.production.data import MAIN, features
from circle_recipes.families.production.layers import CONV, DENSE, DEPTHWISE, FLOAT, INT8, TRANSPOSED, any_layer
from circle_recipes.families.weighted.layers import Form
from circle_ref.model.graph import Shape


@cases([CONV, DEPTHWISE], form=FLOAT | INT8, taps=[(1, 1), (3, 3), (5, 5)], offset=[4, 8])
@cases([DENSE, TRANSPOSED], form=FLOAT | INT8, taps=[(3, 3)], offset=[4, 8])
def unaligned_weights(g: Graph, op: str, form: Form, taps: Shape, offset: int) -> Value:
    """Weights and a bias that a vector load cannot read where they lie."""
    g.misalignment = offset
    return any_layer(g, op, form, taps)


@cases(["ADD", "MUL"], dtype=MAIN, offset=[4, 8])
def unaligned_constant(g: Graph, op: str, dtype: str, offset: int) -> Value:
    """A constant operand that a vector load cannot read where it lies."""
    g.misalignment = offset
    x = features(g, dtype, (1, 3, 5, 32), span=2)
    return g.op(op, x, g.random_constant(dtype, (1, 3, 5, 32), (-1, 1)), out_range=3)
