"""TensorFlow operators that a converter left as custom ones, and that a compiler turns into builtin ones."""

from array import array
from typing import Any

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op, ops
from circle_ref.model.graph import Shape


@pattern("", forms={"constants": {"is_constant": True}})
def custom_add(is_constant: bool = False) -> Tensor:
    """AddV2, which is ADD. ONE folds it on int64 constants."""
    if not is_constant:
        return w.relu(op("CUSTOM.AddV2", w.matrix(), w.tensor(5)))
    total = op("CUSTOM.AddV2", *(w.constant(2, 3, between=(-50, 50), label="i64") for _ in range(2)))
    return w.tensor(2, 3, label="i64") + total


@pattern(
    "", forms={"other_is_smaller": {"other": (1, 5)}}, each={"custom": "CUSTOM.BroadcastTo", "builtin": "BROADCAST_TO"}
)
def name_broadcast_custom_add(name: str, other: Shape = (4, 5)) -> Tensor:
    """A stretching that AddV2 does by itself, if the other operand has the full shape."""
    stretched = op(name, w.tensor(1, 5), w.indices((4, 5)))
    return w.reduce("SUM", op("CUSTOM.AddV2", w.tensor(*other), stretched), [0])


@pattern("", forms={"first_transposed": {"first": True}, "second_transposed": {"second": True}})
def custom_matmul(first: bool = False, second: bool = False) -> Tensor:
    """MatMul, which is FULLY_CONNECTED with transposed weights."""
    return op("CUSTOM.MatMul", w.tensor(4, 4), w.constant(4, 4), transpose_a=first, transpose_b=second)


@pattern("", forms={"first_transposed": {"first": True}, "second_transposed": {"second": True}})
def custom_batch_matmul(first: bool = False, second: bool = False) -> Tensor:
    """BatchMatMulV2, which is BATCH_MATMUL."""
    return op("CUSTOM.BatchMatMulV2", w.tensor(2, 3, 3), w.tensor(2, 3, 3), adj_x=first, adj_y=second)


@pattern("", forms={"first_part_unused": {"used": (2, 1)}, "reordered": {"used": (2, 0, 1)}})
def custom_split_v(used: Shape = (0, 1, 2)) -> list[Tensor]:
    """SplitV, which is SPLIT_V."""
    parts = ops("CUSTOM.SplitV", 3, w.tensor(4, 6), w.indices((2, 2, 2), label="i64"), w.indices(1), num_split=3)
    return [parts[at] for at in used]


@pattern("", forms={"same_padding": {"padding": "SAME"}, "two_channels": {"channels": 2}})
def custom_max_pool_with_argmax(padding: str = "VALID", channels: int = 1) -> list[Tensor]:
    """MaxPoolWithArgmax, which can be spelled out in builtin operators."""
    two_by_two = array("i", [1, 2, 2, 1])  # A typed vector, as TensorFlow's converter writes it.
    window: dict[str, Any] = {
        "ksize": two_by_two,
        "strides": two_by_two,
        "padding": padding,
        "include_batch_in_index": False,
    }
    values, places = ops("CUSTOM.MaxPoolWithArgmax", 2, w.tensor(1, 5, 6, channels), **window)
    places.label = "i64"
    return [values, places]
