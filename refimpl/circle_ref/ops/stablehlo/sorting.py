"""Sorting with a comparator subgraph."""

from collections.abc import Callable

import numpy as np

from circle_ref.dispatch import Array, Context, Operand
from circle_ref.errors import require_defined
from circle_ref.model.types import QUANTIZED
from circle_ref.ops.stablehlo.bodies import Body, at_index, each_of, require_alike
from circle_ref.ops.stablehlo.constraints import TENSOR, stablehlo_kernel
from circle_ref.shapes import checked_axis

Precedes = Callable[[Array, Array], Array]
"""Whether each element goes before another. Elements are named by their row-major positions in the inputs."""


@stablehlo_kernel(
    "STABLEHLO_SORT",
    types=TENSOR | QUANTIZED,
    ignores={"is_stable": "a stable order is also one of the results that an unstable sort may give"},
)
def sort(
    first: Operand, *rest: Operand, dimension: int, comparator_subgraph_index: int, context: Context
) -> list[Operand]:
    """Sort inputs of one shape together along an axis, which may be negative. Equal elements keep their order.

    The comparator takes two scalars from the first input, then two from the second, and so on. It gives one BOOL:
    whether the former of each pair go before the latter. It must be a consistent order, which LT on floats is not
    when NaN is among them. Where we meet a contradiction, the result is undefined.
    """
    inputs = [first, *rest]
    require_alike(inputs)
    axis = checked_axis(dimension, first.values.ndim)
    comparator = Body(context, comparator_subgraph_index)
    comparator.require_types([each.spec.type for each in inputs for _ in range(2)], ["BOOL"])
    flat = each_of(inputs, np.ravel)

    def precedes(former: Array, latter: Array) -> Array:
        pairs = zip(at_index(flat, former), at_index(flat, latter), strict=True)
        return comparator([each for pair in pairs for each in pair])[0].values

    order = np.arange(first.values.size).reshape(first.shape).swapaxes(axis, -1)
    run_length = 1
    while run_length < order.shape[-1]:
        order = _merged(order, run_length, precedes)
        run_length *= 2
    return at_index(flat, order.swapaxes(axis, -1))


def _merged(order: Array, run_length: int, precedes: Precedes) -> Array:
    """Merge each pair of neighbouring sorted runs along the last axis.

    All elements search the other run at once, by bisection, for how many of its elements go before them.
    """
    length = order.shape[-1]
    run, place_in_run = np.divmod(np.arange(length), run_length)
    is_left = np.broadcast_to(run % 2 == 0, order.shape)
    other_start = (run ^ 1) * run_length
    other_length = np.clip(length - other_start, 0, run_length)
    ahead = np.zeros_like(order)
    step = run_length
    while step:
        can_step = ahead + step <= other_length
        probes = np.take_along_axis(order, np.where(can_step, other_start + ahead + step - 1, 0), axis=-1)
        left, right = np.where(is_left, order, probes), np.where(is_left, probes, order)
        # Asking only whether the right one goes first leaves equal elements as they were.
        probe_is_ahead = precedes(right[can_step], left[can_step]) == is_left[can_step]
        ahead[can_step] += step * probe_is_ahead
        step //= 2
    merged = np.full_like(order, -1)
    np.put_along_axis(merged, (run - run % 2) * run_length + place_in_run + ahead, order, axis=-1)
    require_defined((merged >= 0).all(), "the comparator is not a consistent order of these elements")
    return merged
