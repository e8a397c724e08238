"""An int8 NPU with an arithmetic of its own, which takes one operator at a time. It uses none of our kernels.

It serves as an adapter, and as a command: npu.py MODEL INPUT_PREFIX OUTPUT_PREFIX
"""

import sys
from pathlib import Path

import numpy as np

import circle_ref
from circle_conformance import Runtime


def convolution(accumulators, product, output_scale):
    """A 15-bit multiplier, and one rounding with ties up."""
    fraction, exponent = np.frexp(product / output_scale)
    shift = 15 - exponent.astype(np.int64)
    return (accumulators * np.floor(fraction * 2**15 + 0.5).astype(np.int64) + (1 << shift - 1)) >> shift


def dense(accumulators, product, output_scale):
    """A truncated 11-bit multiplier from float32 scales. The product is truncated, and the shift has ties away."""
    fraction, exponent = np.frexp(np.float32(product) / np.float32(output_scale))
    high = np.trunc(accumulators * np.floor(fraction * 2.0**11) / 2**11) * 2.0**exponent
    return np.sign(high) * np.floor(np.abs(high) + 0.5)


def dithered(accumulators, product, output_scale):
    """No rule does this: every second channel rounds down, and the others up."""
    return np.floor(accumulators * product / output_scale + 0.9 * (np.arange(accumulators.shape[-1]) % 2))


class Npu(Runtime):
    def run(self, inputs):
        model = circle_ref.load(self.path)
        (operator,), tensors = model.subgraphs[0].operators, model.subgraphs[0].tensors
        x, weights, *rest = (tensors[at] for at in operator.inputs)
        output, given = tensors[operator.outputs[0]], iter(inputs)
        if x.type != "INT8":
            raise ValueError("only int8")

        def centered(tensor):
            data = model.data_of(tensor)
            values = next(given) if data is None else np.frombuffer(data, tensor.type.lower()).reshape(tensor.shape)
            return values.astype(np.int64) - tensor.quantization.zero_point[0]

        a, b = centered(x), centered(weights)
        if operator.name == "CONV_2D":
            windows = np.lib.stride_tricks.sliding_window_view(a, b.shape[1:3], axis=(1, 2))
            rule, sums = convolution, np.einsum("nyxchw,ohwc->nyxo", windows, b) + centered(rest[0])
        elif operator.name == "FULLY_CONNECTED":
            rule, sums = dense, a @ b.T + centered(rest[0])
        elif operator.name == "MUL":
            rule, sums = dithered, a * b
        else:
            raise ValueError(f"no {operator.name}")
        product = x.quantization.scale[0] * np.array(weights.quantization.scale)
        results = rule(sums, product, output.quantization.scale[0]) + output.quantization.zero_point[0]
        return [np.clip(results, -128, 127).astype(np.int8)]


if __name__ == "__main__":
    path, source, target = sys.argv[1:]
    tensors = enumerate(circle_ref.load(path).inputs)
    arrays = [np.fromfile(f"{source}{at}", np.int8).reshape(tensor.shape) for at, tensor in tensors]
    Npu(Path(path)).run(arrays)[0].tofile(f"{target}0")
