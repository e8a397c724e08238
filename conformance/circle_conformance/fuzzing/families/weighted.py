"""Convolutions and matrix products: float, hybrid and integer."""

import math
from typing import Any

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import CLAMPS, REAL, Sketch, reach, shape_of
from circle_recipes import Value, quantized
from circle_ref.model.graph import Shape


def _weights(g: Sketch, x: Value, shape: Shape, axis: int, is_hybrid: bool = False, narrow: bool = False) -> Value:
    if x.type.label == "f32" and not is_hybrid:
        return g.operand(x.type, shape)
    if x.type.label == "qu8":
        return g.operand(g.result("qu8", 1), shape)
    label = "qi4" if narrow and g.one_in(6) else "qi8"
    if g.one_in(4):
        return g.weights(quantized(label, 2.0 ** -g.integer(5, 8)), shape)
    return g.weights(label, shape, axis=axis if g.flag() else None)


def _bias(g: Sketch, x: Value, weights: Value, size: int) -> Value:
    if x.type.label == "f32":
        return g.operand(x.type, (size,))
    label = "qi64" if x.type.label == "qi16" and not g.flag() else "qi32"
    limit = 2**20 if x.type.label == "qi16" else 2**12
    return g.constant(g.stream.integers((size,), -limit, limit), quantized(label, x.type.scale * weights.type.scales))


def _layer(g: Sketch, op: str, x: Value, operands: list[Value | None], terms: float, **options: Any) -> Value:
    out = g.result(x.type.label, reach(x) * math.sqrt(terms))
    if op != "BATCH_MATMUL":
        options["fused_activation_function"] = g.pick(CLAMPS)
    bias = operands[-1]
    if x.type.label == "qi16" and bias and bias.type.label == "qi32" and op != "DEPTHWISE_CONV_2D":
        options["quantized_bias_type"] = "INT32"
    return g.op(op, *operands, out=out, **options)


def _window(g: Sketch, sizes: Shape, dilates: bool = True) -> tuple[Shape, dict[str, Any]]:
    """The sizes of a filter that fits, and the options that move it."""
    options: dict[str, Any] = {"padding": g.pick(("VALID", "SAME"))}
    taps = []
    for name, size in zip("dhw"[-len(sizes) :], sizes, strict=True):
        options[f"stride_{name}"] = g.integer(1, 3)
        dilation = g.pick((1, 1, 2, 3)) if dilates else 1
        if dilates:
            options[f"dilation_{name}_factor"] = dilation
        taps.append(g.integer(1, 4 if options["padding"] == "SAME" else min((size - 1) // dilation + 1, 4)))
    return tuple(taps), options


def _channels(g: Sketch, usual: int) -> int:
    return g.length() if g.one_in(4) else g.integer(1, usual)


def _is_hybrid(g: Sketch, x: Value) -> bool:
    """Not in chains, where the least error in x could move its quantized form by a step."""
    return x.type.label == "f32" and not g.is_mild and g.flag()


@transforms("CONV_2D", REAL, (4, 4), may_be_empty=False)
def convolution(g: Sketch, op: str, x: Value) -> Value:
    channels = shape_of(x)[3]
    groups = g.pick([count for count in (1, 1, 1, 2, 3) if channels % count == 0])
    taps, options = _window(g, shape_of(x)[1:3])
    shape = (groups * _channels(g, 4), *taps, channels // groups)
    weights = _weights(g, x, shape, 0, _is_hybrid(g, x), narrow=True)
    return _layer(g, op, x, [x, weights, _bias(g, x, weights, shape[0])], math.prod(shape[1:]), **options)


@transforms("DEPTHWISE_CONV_2D", REAL, (4, 4), may_be_empty=False)
def depthwise(g: Sketch, op: str, x: Value) -> Value:
    (taps, options), multiplier = _window(g, shape_of(x)[1:3]), g.integer(1, 3)
    shape = (1, *taps, shape_of(x)[3] * multiplier)
    weights = _weights(g, x, shape, 3, _is_hybrid(g, x), narrow=x.type.label == "qi8")
    operands: list[Value | None] = [x, weights, _bias(g, x, weights, shape[3])]
    return _layer(g, op, x, operands, math.prod(taps), depth_multiplier=multiplier, **options)


@generates("CONV_2D DEPTHWISE_CONV_2D")
def over_an_image(g: Sketch, op: str) -> Value:
    x = g.first(g.pick(REAL), (g.integer(1, 2), *g.sizes(2, 9), _channels(g, 8)))
    return convolution(g, op, x) if op == "CONV_2D" else depthwise(g, op, x)


def _window_counts(sizes: Shape, taps: Shape, options: dict[str, Any]) -> Shape:
    counts = []
    for name, size, count in zip("dhw"[-len(sizes) :], sizes, taps, strict=True):
        overhang = 0 if options["padding"] == "SAME" else (count - 1) * options.get(f"dilation_{name}_factor", 1)
        counts.append(-(-(size - overhang) // options[f"stride_{name}"]))
    return tuple(counts)


@generates("TRANSPOSE_CONV")
def transposed(g: Sketch, op: str) -> Value:
    batch, sizes, (inputs, outputs) = g.integer(1, 2), g.sizes(2, 9), (_channels(g, 4), _channels(g, 4))
    taps, options = _window(g, sizes, dilates=False)
    x = g.first(g.pick(REAL), (batch, *_window_counts(sizes, taps, options), inputs))
    weights = _weights(g, x, (outputs, *taps, inputs), 0, _is_hybrid(g, x))
    operands: list[Value | None] = [g.given([batch, *sizes, outputs]), weights, x]
    if g.flag():
        operands.append(_bias(g, x, weights, outputs))
    return _layer(g, op, x, operands, math.prod(taps) * inputs, **options)


@generates("CONV_3D CONV_3D_TRANSPOSE")
def volume(g: Sketch, op: str) -> Value:
    batch, sizes, (inputs, outputs) = g.integer(1, 2), g.sizes(3), g.sizes(2, 3)
    taps, options = _window(g, sizes)
    if op == "CONV_3D":
        x = g.first("f32", (batch, *sizes, inputs))
        operands: list[Value | None] = [x, g.operand(x.type, (*taps, inputs, outputs))]
    else:
        x = g.first("f32", (batch, *_window_counts(sizes, taps, options), inputs))
        operands = [g.given([batch, *sizes, outputs]), g.operand(x.type, (*taps, outputs, inputs)), x]
    if g.flag():
        operands.append(g.operand(x.type, (outputs,)))
    return _layer(g, op, x, operands, math.prod(taps) * inputs, **options)


@transforms("FULLY_CONNECTED", REAL, (1, 4), may_be_empty=False)
def fully_connected(g: Sketch, op: str, x: Value) -> Value:
    keeps, is_hybrid = g.flag(), _is_hybrid(g, x)
    shape = (_channels(g, 9), math.prod(shape_of(x)[-1 if keeps else -g.integer(1, 2) :]))
    weights = _weights(g, x, shape, 0, is_hybrid, narrow=True)
    bias = _bias(g, x, weights, shape[0]) if g.flag() else None
    options: dict[str, Any] = {"keep_num_dims": keeps, "asymmetric_quantize_inputs": is_hybrid and g.flag()}
    return _layer(g, op, x, [x, weights, bias], shape[1], **options)


@transforms("BATCH_MATMUL", ("f32", "qi8", "qi16"), (2, 5), may_be_empty=False)
def batch_matmul(g: Sketch, op: str, x: Value) -> Value:
    adjoint_lhs, adjoint_rhs, is_hybrid = g.flag(), g.flag(), _is_hybrid(g, x)
    terms, columns = shape_of(x)[-2 if adjoint_lhs else -1], _channels(g, 6)
    batches = g.stretching_to(tuple(g.integer(1, 2) if size == 1 else size for size in shape_of(x)[:-2]))
    shape = batches + ((columns, terms) if adjoint_rhs else (terms, columns))
    other = g.weights("qi8", shape) if is_hybrid else g.operand(g.result(x.type.label, 1), shape)
    options: dict[str, Any] = {"adjoint_lhs": adjoint_lhs, "adjoint_rhs": adjoint_rhs}
    return _layer(g, op, x, [x, other], terms, asymmetric_quantize_inputs=is_hybrid and g.flag(), **options)
