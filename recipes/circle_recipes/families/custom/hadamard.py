"""The rotation that ai-edge-quantizer puts before a layer."""

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

ROTATION = "CUSTOM.aeq.hadamard_rotation"


@cases(ROTATION, shape=[(3, 16), (2, 3, 32)], size=[1, 2, 8, 16])
@cases(ROTATION, shape=[(1, 2, 256)], size=[32, 64, 128, 256])
@cases(ROTATION, shape=[(2, 4, 3, 8)], size=[4])
def blocks(g: Graph, shape: Shape, size: int) -> Value:
    options = encoded(hadamard_size=size, random_binary_vector=[1] * size)
    return g.op(ROTATION, g.input("f32", shape), custom_options=options)


@cases(ROTATION)
def signs_have_no_effect(g: Graph) -> Value:
    options = encoded(hadamard_size=4, random_binary_vector=[1, -1, -1, 1])
    return g.op(ROTATION, g.input("f32", (3, 8)), custom_options=options)


@rejects(ROTATION, InvalidModelError, "must be a power of two", size=[0, 6])
@rejects(ROTATION, InvalidModelError, "must divide the last size", size=[8])
def bad_size(g: Graph, size: int) -> Value:
    return g.op(ROTATION, g.input("f32", (2, 12)), custom_options=encoded(hadamard_size=size))
