"""The named conditions that need the values of a run. Each is true or false, or better, so for each output element."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from circle_conformance.cases.reference import Reference, run_case
from circle_ref.inner import Event, KernelChoice, Operand
from circle_ref.model import types
from circle_ref.model.types import Array


@dataclass(frozen=True)
class Use:
    """One operator as the reference ran it."""

    choice: KernelChoice
    inputs: Sequence[Operand]
    """Without the absent ones."""
    outputs: Sequence[Operand]

    @property
    def name(self) -> str:
        return self.choice.node.operator.name

    @property
    def options(self) -> Mapping[str, Any]:
        return self.choice.node.options

    @property
    def x(self) -> Operand:
        return self.inputs[0]

    @property
    def label(self) -> str:
        return self.x.spec.label

    @property
    def y(self) -> Operand:
        return self.outputs[0]


def use_of(event: Event) -> Use:
    outputs = [Operand(spec, values) for spec, values in zip(event.output_specs, event.outputs, strict=True)]
    return Use(event.choice, [each for each in event.inputs if each is not None], outputs)


def uses_in(reference: Reference) -> list[Use]:
    uses = []
    declared = replace(reference.case, model=reference.model)
    run_case(declared, reference.arithmetic, lambda event: uses.append(use_of(event)))
    return uses


ValuePredicate = Callable[[Use], Array | bool]
OF_VALUES: dict[str, ValuePredicate] = {}


def _of_values(predicate: ValuePredicate) -> ValuePredicate:
    return OF_VALUES.setdefault(predicate.__name__, predicate)


@_of_values
def gives_nan(use: Use) -> Array | bool:
    """The result is NaN."""
    return use.y.spec.label in types.FLOAT and np.isnan(use.y.real)


@_of_values
def gives_any_nan(use: Use) -> bool:
    """Some element of the result is NaN."""
    return bool(np.any(gives_nan(use)))


@_of_values
def searches_nan(use: Use) -> Array | bool:
    """ARG_MAX or ARG_MIN meets NaN along its axis."""
    return use.label in types.FLOAT and np.isnan(use.x.real).any(axis=use.inputs[1].values.item())


@_of_values
def takes_nan(use: Use) -> bool:
    """An operand holds NaN."""
    return any(each.spec.label in types.FLOAT and np.isnan(each.real).any() for each in use.inputs)


@_of_values
def has_negative_axis(use: Use) -> bool:
    """The second operand holds a negative number."""
    return bool((use.inputs[1].values < 0).any())


@_of_values
def infers_an_early_size(use: Use) -> bool:
    """In SPLIT_V, a size of -1 is not the last one."""
    return -1 in use.inputs[1].values.ravel()[:-1]


@_of_values
def takes_nothing(use: Use) -> bool:
    """The first operand has no elements."""
    return use.x.values.size == 0


@_of_values
def gives_nothing(use: Use) -> bool:
    """The result has no elements."""
    return use.y.values.size == 0


@_of_values
def stored_order_differs(use: Use) -> Array:
    """Two quantized operands are in another order as stored than as real numbers."""
    x, y = use.inputs
    return np.sign(x.centered - y.centered) != np.sign(x.real - y.real)


@_of_values
def scales_are_powers_of_two(use: Use) -> bool:
    """Each scale's base-2 logarithm is within 0.001 of a whole number."""
    exponents = np.log2(np.concatenate([each.spec.scales for each in (*use.inputs, use.y)]))
    return bool((np.abs(exponents - np.round(exponents)) < 1e-3).all())


@_of_values
def quotient_shift_leaves_the_word(use: Use) -> Array | bool:
    """Quantized DIV shifts the quotient to the right by a count outside 0 to 31."""
    if not use.x.spec.is_quantized:
        return False
    x, y = use.inputs
    dividend = x.centered * np.sign(y.centered)
    headroom = 31 - np.frexp(np.where(dividend < 0, ~dividend, dividend))[1]
    shift = headroom + np.frexp(y.centered)[1] - 1 - math.frexp(x.scale / (y.scale * use.y.scale))[1]
    return (shift < 0) | (shift > 31)


@_of_values
def divides_least_by_minus_one(use: Use) -> bool:
    """The least integer of the type is divided by -1."""
    is_signed = use.x.values.dtype.kind == "i"
    return is_signed and bool(((use.x.values == use.x.spec.limits[0]) & (use.inputs[1].values == -1)).any())


@_of_values
def product_beyond_32_bits(use: Use) -> Array | bool:
    """A quantized product is too far from zero for the word in which it is scaled, which needs a spare bit."""
    return use.y.spec.is_per_tensor and np.abs(use.x.real * use.inputs[1].real) / use.y.scale >= 2**30


@_of_values
def quantizes_beyond_32_bits(use: Use) -> Array:
    """A float over the output's scale does not fit in int32."""
    return np.abs(use.x.real) / use.y.spec.affine_map(use.y.shape)[0] >= 2**31 - 256


@_of_values
def sum_beyond_64_bits(use: Use) -> Array:
    """The sum of a reduction does not fit in int64."""
    axes = tuple({axis % use.x.values.ndim for axis in use.inputs[1].values.ravel().tolist()})
    sums = np.sum(use.x.values.astype(object), axes, keepdims=use.options["keep_dims"])
    return np.asarray((sums < -(2**63)) | (sums >= 2**63))


@_of_values
def accumulator_beyond_32_bits(use: Use) -> Array:
    """The accumulator of a quantized FULLY_CONNECTED does not fit in int32."""
    weights = use.inputs[1].centered
    accumulators = use.x.centered.reshape(-1, weights.shape[1]) @ weights.T
    return np.reshape((accumulators < -(2**31)) | (accumulators >= 2**31), use.y.shape)


@_of_values
def running_product_beyond_32_bits(use: Use) -> Array | bool:
    """The running product of a quantized REDUCE_PROD does not fit in int32."""
    if not (use.x.spec.is_quantized and use.x.values.size):
        return False
    axes = sorted({axis % use.x.values.ndim for axis in use.inputs[1].values.ravel().tolist()})
    factors = np.moveaxis(use.x.centered, axes, range(len(axes))).reshape(-1, *use.y.shape)
    ratio = use.x.scale / use.y.scale ** (1 / len(factors))
    # The last rescaling has no factor of its own. Roundings on the way can add a few parts in a hundred.
    running = np.abs(np.cumprod(factors * ratio, axis=0))
    return np.maximum(running.max(axis=0) / ratio, running[-1]) >= 0.9 * 2**31


@_of_values
def shift_leaves_the_word(use: Use) -> Array:
    """The count of a shift lies outside 0 to 31."""
    return (use.inputs[1].values < 0) | (use.inputs[1].values > 31)


def _cell_ends(use: Use) -> list[Array]:
    """The real inputs at the two ends of each element's cell in an int16 table."""
    start = use.x.centered // 128 * 128
    return [start * use.x.scale, (start + 128) * use.x.scale]


@_of_values
def exponential_overflows(use: Use) -> Array:
    """An entry of int16 EXP's table overflows float32. An entry is corrected by the next, so one more cell counts."""
    return np.exp(_cell_ends(use)[1] + 128 * use.x.scale) / use.y.scale >= 2**127


@_of_values
def logarithm_is_steep(use: Use) -> Array:
    """Two neighbours in int16 LOG's table differ by more than int16 holds."""
    low, high = (np.clip(np.log(np.maximum(end, 0)) / use.y.scale, *use.y.spec.limits) for end in _cell_ends(use))
    return high - low > 32767


@_of_values
def transforms_width_one(use: Use) -> bool:
    """The last length of RFFT2D is 1."""
    return bool(use.inputs[1].values[1] == 1)


@_of_values
def is_off_the_diagonal(use: Use) -> Array:
    """The element lies off the diagonal of its square matrix."""
    return np.broadcast_to(~np.eye(use.y.shape[-1], dtype=bool), use.y.shape)


@_of_values
def ellipsis_takes_no_axis(use: Use) -> bool:
    """The ellipsis of STRIDED_SLICE stands for no axis."""
    taking = len(use.inputs[1].values) - 1 - use.options["new_axis_mask"].bit_count()
    return use.options["ellipsis_mask"] != 0 and taking == len(use.x.shape)


@_of_values
def steps_back_past_the_start(use: Use) -> bool:
    """In STRIDED_SLICE, `begin` plus `end` is negative."""
    return bool((use.inputs[1].values + use.inputs[2].values < 0).any())


@_of_values
def reverses_nothing(use: Use) -> bool:
    """An axis after the last one that REVERSE_V2 reverses is empty."""
    last_axis = max(use.inputs[1].values % len(use.x.shape), default=len(use.x.shape))
    return 0 in use.x.shape[last_axis + 1 :]


@_of_values
def has_last_neighbour(use: Use) -> Array:
    """The channel that lies `radius` further on exists."""
    channels = use.x.shape[-1]
    return np.broadcast_to(np.arange(channels) + use.options["radius"] < channels, use.y.shape)


@_of_values
def input_has_two_batch_axes(use: Use) -> bool:
    """The first operand of BATCH_MATMUL has two batch axes above size 1."""
    return sum(size > 1 for size in use.x.shape[:-2]) > 1


@_of_values
def weights_have_two_batch_axes(use: Use) -> bool:
    """The second operand of BATCH_MATMUL has two batch axes above size 1, or three of which the first is."""
    batches = use.inputs[1].shape[:-2]
    return sum(size > 1 for size in batches) > 1 or (len(batches) == 3 and batches[0] > 1)


@_of_values
def has_least_weight(use: Use) -> Array:
    """The weights of the output channel hold -128."""
    weights = use.inputs[1].values
    return np.broadcast_to((weights.reshape(len(weights), -1) == -128).any(axis=1), use.y.shape)


@_of_values
def lacks_own_scale(use: Use) -> Array:
    """The weights have fewer scales than it takes to reach the output channel."""
    return np.broadcast_to(np.arange(use.y.shape[-1]) >= use.inputs[1].spec.scales.size, use.y.shape)


@_of_values
def first_axis_above_one(use: Use) -> bool:
    """The first operand's first axis is longer than 1."""
    return use.x.shape[0] > 1


@_of_values
def second_axis_above_one(use: Use) -> bool:
    """The first operand's second axis is longer than 1."""
    return use.x.shape[1] > 1


@_of_values
def has_peephole_and_projection(use: Use) -> bool:
    """An int8 LSTM has peepholes, and another number of cells than of outputs."""
    labels = [each.spec.label for each in use.inputs]  # The peepholes are the int16 vectors that come before a bias.
    has_peepholes = "qi32" in labels and labels[labels.index("qi32") - 1] == "qi16"
    return has_peepholes and use.inputs[1].shape[0] != use.y.shape[-1]


@_of_values
def clips_off_centre(use: Use) -> bool:
    """An int8 LSTM clips a projection whose zero point is not 0."""
    matrices = sum(each.spec.label == "qi8" and each.spec.tensor.buffer != 0 for each in use.inputs)
    return matrices % 2 == 1 and use.options["proj_clip"] > 0 and use.y.zero_point != 0
