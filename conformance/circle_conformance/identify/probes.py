"""Layers that are built to perform one requantization, of accumulators and by scales that we choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from circle_conformance.identify.samples import Draw, limits_of, middle_of
from circle_recipes.graph import Value
from circle_recipes.tensor_types import Type, quantized
from circle_ref.model.types import Array

WIDTH = 64
"""The accumulators of one probe. They fill whole vectors."""


class Probe(NamedTuple):
    """It requantizes by `x_scale * weights_scale / output_scale`. The fields may also hold many probes, as rows."""

    accumulators: Array
    x_scale: Any
    weights_scale: Any
    output_scale: Any


@dataclass(frozen=True)
class Form:
    """How an operator is made into a probe, and which probes it can hold."""

    build: Callable[[Draw, Probe], Value]
    reach: int
    """The greatest magnitude of an accumulator."""
    greatest: int
    """That of a result."""
    signs: tuple[int, ...] = (1, -1)
    has_weights: bool = False
    greatest_ratio: float = 2
    headrooms: tuple[int, ...] = (0,)
    """The bits by which the operator may shift its accumulator left, and its ratio right, before it requantizes."""


def form_of(operator: str, label: str) -> Form | None:
    """None for an operator that requantizes several times, or by a multiplier that depends on the data."""
    greatest = 127 if label in ("qi8", "qu8") else 32767
    plain = Form(_unary, greatest, greatest)
    scaled = replace(plain, has_weights=True, greatest_ratio=1)
    forms = {
        "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED": replace(
            scaled, build=_biased, reach=2**26 if greatest == 127 else 2**29
        ),
        "BATCH_MATMUL": replace(scaled, build=_matrix_product, reach=126 * greatest),
        "ADD SUB": replace(plain, build=_addition, headrooms=(19, 0) if greatest == 127 else (14, 13, 12, 11)),
        "MUL": replace(scaled, build=_times_one, greatest_ratio=2),
        "PRELU": replace(scaled, build=_times_one, signs=(-1,)),
        "LEAKY_RELU": replace(scaled, build=_leak, signs=(-1,)),
        "MEAN SUM": replace(plain, build=_reduction),
        "QUANTIZE": replace(plain, reach=2**29) if label == "qi32" else plain,
        "RELU_N1_TO_1": plain,
        "ABS RELU RELU6 RELU_0_TO_1": replace(plain, signs=(1,)),
    }
    return next((form for names, form in forms.items() if operator in names.split()), None)


def centered(output: Array) -> Array:
    """A probe's results."""
    return output.ravel().astype(np.int64) - (128 if output.dtype == np.uint8 else 0)


def _type(label: str, scale: Any) -> Type:
    return quantized(label, scale, middle_of(label))


def _input(d: Draw, probe: Probe, values: Array) -> Value:
    return d.g.input(_type(d.label, probe.x_scale), values=values + middle_of(d.label))


def _row(d: Draw, probe: Probe) -> Value:
    return _input(d, probe, probe.accumulators.reshape(1, 1, 1, -1))


def _output(d: Draw, probe: Probe) -> Type:
    return _type("qi16" if d.label == "qi32" else d.label, probe.output_scale)


def _unary(d: Draw, probe: Probe) -> Value:
    return d.op(_row(d, probe), out=_output(d, probe))


def _leak(d: Draw, probe: Probe) -> Value:
    return d.op(_row(d, probe), out=_output(d, probe), alpha=float(probe.weights_scale))


def _addition(d: Draw, probe: Probe) -> Value:
    zeros = _input(d, probe, np.zeros((1, 1, 1, WIDTH), int))
    return d.op(_row(d, probe), zeros, out=_output(d, probe), pot_scale_int16=False)


def _times_one(d: Draw, probe: Probe) -> Value:
    label = "qi8" if (d.operator, d.label) == ("PRELU", "qi16") else d.label
    ones = d.g.constant(np.full((1, 1, 1, WIDTH), middle_of(label) + 1), _type(label, probe.weights_scale))
    return d.op(_row(d, probe), ones, out=_output(d, probe))


def _reduction(d: Draw, probe: Probe) -> Value:
    """Of one element, so that it does not matter how MEAN divides."""
    x = _input(d, probe, probe.accumulators.reshape(1, 1, -1))
    return d.op(x, d.g.constant([1]), out=_output(d, probe))


def _matrix_product(d: Draw, probe: Probe) -> Value:
    digits = np.stack(np.divmod(probe.accumulators, 127))
    weights = d.g.constant(np.clip(digits, *limits_of(d.label)), _type(d.label, probe.weights_scale))
    return d.op(_input(d, probe, np.array([[[127, 1]]])), weights, out=_output(d, probe))


def _biased(d: Draw, probe: Probe) -> Value:
    """The input and the weights are 1, and the bias makes up the rest."""
    x_shape, shape, axis = {
        "FULLY_CONNECTED": ((1, 1), (WIDTH, 1), None),
        "DEPTHWISE_CONV_2D": ((1, 1, 1, WIDTH), (1, 1, 1, WIDTH), 3),
    }.get(d.operator, ((1, 1, 1, 1), (WIDTH, 1, 1, 1), 0))
    if d.label == "qu8":
        weights = d.g.constant(np.full(shape, 129), _type("qu8", probe.weights_scale))
    else:
        scales = np.full(1 if axis is None else WIDTH, probe.weights_scale)
        weights = d.g.constant(np.ones(shape), quantized("qi8", scales, 0, axis or 0))
    x = _input(d, probe, np.ones(x_shape, int))
    return d.weighted_op(x, weights, probe.accumulators - 1, _output(d, probe))
