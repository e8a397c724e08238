"""StableHLO's generator of random bits."""

from circle_recipes import Graph, Value, cases, rejects
from circle_ref.errors import InvalidModelError

OP = "STABLEHLO_RNG_BIT_GENERATOR"


def generated(g: Graph, state: Value, algorithm: str, dtype: str, shape: tuple[int, ...]) -> list[Value]:
    return g.ops(OP, state, out=[g.tensor("u64", state.shape), g.tensor(dtype, shape)], algorithm=algorithm)


@cases(OP, algorithm=["PHILOX", "THREEFRY"], dtype=["i32", "u32", "i64", "u64"])
@cases(OP, algorithm=["PHILOX", "THREEFRY"], shape=[(), (0,), (8,)])
@cases(OP, algorithm=["DEFAULT", "PHILOX"], state_size=[2, 3])
@rejects(OP, InvalidModelError, "must have shape [2], not [3]", algorithm=["THREEFRY"], state_size=[3])
@rejects(OP, InvalidModelError, "must have shape [2] or [3]", algorithm=["PHILOX"], state_size=[1, 4])
@rejects(OP, InvalidModelError, "not defined for types", algorithm=["PHILOX"], dtype=["f32", "u8"])
def bits(
    g: Graph, algorithm: str, dtype: str = "u32", shape: tuple[int, ...] = (3, 3), state_size: int = 2
) -> list[Value]:
    return generated(g, g.input("u64", (state_size,), (0, 2**64)), algorithm, dtype, shape)


@cases(OP, algorithm=["PHILOX", "THREEFRY"], width=[32, 64])
def counter_overflow(g: Graph, algorithm: str, width: int) -> list[Value]:
    return generated(g, g.input("u64", values=[0x0123456789ABCDEF, 2**width - 2]), algorithm, "u32", (16,))
