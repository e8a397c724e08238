"""tflite-micro's signal operators that lead from a frame of audio to the energy of each frequency."""

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.model.graph import Shape

WINDOW, SCALE = "CUSTOM.SignalWindow", "CUSTOM.SignalFftAutoScale"
RFFT, ENERGY = "CUSTOM.SignalRfft", "CUSTOM.SignalEnergy"
INT16 = (-(2**15), 2**15 - 1)
TYPE_CODES = {"f32": 0, "i32": 2, "i16": 7}


@rejects(WINDOW, InvalidModelError, "the input must have shape [2, 12]", shape=[(2, 1)], shift=[12])
@rejects(WINDOW, InvalidModelError, "shift must be from 0 to 31", shape=[(12,)], shift=[-1, 32])
@cases(WINDOW, shape=[(12,), (2, 3, 12)], shift=[10, 12, 15])
def weighted(g: Graph, shape: Shape, shift: int) -> Value:
    """The least shift saturates."""
    x, weights = g.input("i16", shape, INT16), g.random_constant("i16", (12,), (-100, 4096))
    return g.op(WINDOW, x, weights, custom_options=encoded(shift=shift))


def scaled(g: Graph, x: Value) -> list[Value]:
    return g.ops(SCALE, x, out=["i16", "i32"], custom_options=encoded())


@cases(SCALE, peak=[0, 1, -1, 255, 256, -256, 16383, -16384, 32767, -32768])
def headroom(g: Graph, peak: int) -> list[Value]:
    return scaled(g, g.input("i16", values=[peak // 3, 0, peak, -peak // 5, peak // 7]))


@rejects(SCALE, InvalidModelError, "must have rank 1")
def several_frames(g: Graph) -> list[Value]:
    return scaled(g, g.input("i16", (2, 4)))


def transformed(g: Graph, x: Value, length: int) -> Value:
    return g.op(RFFT, x, custom_options=encoded(T=TYPE_CODES[x.type.label], fft_length=length))


@cases(RFFT, dtype=list(TYPE_CODES), length=[4, 8, 16, 32, 64])
@cases(RFFT, dtype=["f32"], length=[2, 6, 30])
def lengths(g: Graph, dtype: str, length: int) -> Value:
    limit = {"f32": 2, "i16": 2**14, "i32": 2**29}[dtype]
    return transformed(g, g.input(dtype, (2, length), (-limit, limit)), length)


@cases(RFFT, dtype=["f32", "i16"])
def padded_frame(g: Graph, dtype: str) -> Value:
    """30 ms at 16 kHz."""
    return transformed(g, g.input(dtype, (480,), INT16), 512)


@cases(RFFT)
def full_scale_square_waves(g: Graph) -> Value:
    waves = [np.where(np.arange(32) // width % 2, *INT16) for width in (1, 2, 4, 8, 32)]
    return transformed(g, g.input("i16", values=waves), 32)


@rejects(RFFT, InvalidModelError, "must be positive and even", length=[0, 9])
@rejects(RFFT, InvalidModelError, "at most fft_length", length=[4])
@rejects(RFFT, UnsupportedError, "must be a power of two", length=[12])
def bad_length(g: Graph, length: int) -> Value:
    return transformed(g, g.input("i16", (8,)), length)


def energies(g: Graph, x: Value, start: int, end: int) -> Value:
    return g.op(ENERGY, x, out="u32", custom_options=encoded(start_index=start, end_index=end))


@cases(ENERGY)
def every_bin(g: Graph) -> Value:
    return energies(g, g.input("i16", values=[0, 0, 3, -4, 32767, -32768, -32768, -32768, 181, 0]), 0, 5)


@cases(ENERGY)
def some_bins(g: Graph) -> Value:
    """The bins that are not written are sliced away, as micro_speech's preprocessor does it."""
    y = g.op("CAST", energies(g, g.input("i16", (24,), (-30000, 30000)), 2, 9), out="i32")
    return g.op("SLICE", y, g.constant([2]), g.constant([7]))


@rejects(ENERGY, InvalidModelError, "is no range of 4 bins", size=[8], bins=[(-1, 2), (3, 2), (0, 5)])
@rejects(ENERGY, InvalidModelError, "a vector of pairs", size=[7], bins=[(0, 2)])
def bad_bins(g: Graph, size: int, bins: tuple[int, int]) -> Value:
    return energies(g, g.input("i16", (size,)), *bins)
