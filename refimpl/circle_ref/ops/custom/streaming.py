"""tflite-micro's memory of past frames, for convolutions over a stream."""

from collections.abc import Hashable

import numpy as np

from circle_ref.dispatch import Array, Context, Moved, TensorSpec, kernel
from circle_ref.errors import UnsupportedError, require
from circle_ref.limits import checked_shape
from circle_ref.shapes import require_shape

MICRO = "tflite-micro's kernel"


@kernel("CUSTOM.CIRCULAR_BUFFER", types={"i8", "qi8"}, source=MICRO)
def circular_buffer(
    x: Moved, *, cycles_max: int = 0, output: TensorSpec, zero: Array, place: Hashable, context: Context
) -> Moved:
    """The latest inputs [1, 1, W, C], the oldest first, in the shape [1, slots, W, C] that the output declares.

    After a reset the slots hold zeros. tflite-micro keeps them in the output, which must be a variable tensor there.

    With `cycles_max` above 1, tflite-micro ends all but every `cycles_max`-th run at this operator, and gives no
    outputs. That is not supported. If the option is absent or not positive, it is 1 for 5, 13 or 25 slots, and else 2.
    """
    shape = checked_shape(output.tensor.shape or ())
    require(
        len(shape) == 4 and shape[0] == 1 and shape[1] > 0, f"the output must be [1, slots, W, C], not {list(shape)}"
    )
    require_shape(x, "the input", (1, 1, *shape[2:]))
    period = cycles_max if cycles_max > 0 else 1 if shape[1] in (5, 13, 25) else 2
    if period != 1:
        raise UnsupportedError(f"it lets only one run in {period} go on to the outputs (cycles_max)")
    earlier = context.state.get(("slots", place), np.broadcast_to(zero, shape))
    slots = context.state["slots", place] = np.concatenate([earlier[:, 1:], x], axis=1)
    return slots
