"""tflite-micro's signal operators that lead from the energy of each frequency to a speech model's features."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model.graph import Shape

BANK, PCAN = "CUSTOM.SignalFilterBank", "CUSTOM.SignalPCAN"
ROOT, SUBTRACTION, LOG = (f"{BANK}{name}" for name in ("SquareRoot", "SpectralSubtraction", "Log"))


def filtered(g: Graph, x: Value, channels: int = 3, **changes: Shape) -> Value:
    tables = {"starts": (1, 3, 6, 10), "weight_starts": (0, 4, 8, 12), "widths": (2, 3, 4, 6)} | changes
    weights = [g.random_constant("i16", (18,), (0, 4096)) for _ in range(2)]
    bands = [g.constant(table, "i16") for table in tables.values()]
    return g.op(BANK, x, *weights, *bands, out="u64", custom_options=encoded(num_channels=channels))


@cases(BANK, bits=[8, 32], widths=[(2, 3, 4, 6), (4, 0, 1, 4)])
def triangles(g: Graph, bits: int, widths: Shape) -> Value:
    return filtered(g, g.input("u32", (17,), (0, 2**bits - 1)), widths=widths)


@rejects(BANK, UndefinedResultError, "outside the input", name=["starts"], table=[(-1, 3, 6, 10), (1, 3, 6, 12)])
@rejects(BANK, UndefinedResultError, "outside the weights", name=["weight_starts"], table=[(0, 4, 8, 13)])
@rejects(BANK, InvalidModelError, "widths must have shape [4]", name=["widths"], table=[(2, 3, 4)])
def bad_band(g: Graph, name: str, table: Any) -> Value:
    return filtered(g, g.input("u32", (17,)), **{name: table})


@rejects(ROOT, UndefinedResultError, "scale_bits must be from 0 to 31", shift=[-1, 32])
@cases(ROOT, shift=[0, 3])
def nearest(g: Graph, shift: int) -> Value:
    """Each r * r + r is the last number that rounds down. The roots of 2**16 - 1 and 2**32 - 1 cannot round up."""
    roots = (0, 1, 7, 1000, 2**16 - 1, 2**16, 3_000_000_007, 2**32 - 1)
    x = g.input("u64", values=[r * r + r + step for r in roots for step in (0, 1)] + [2**32 - 1, 2**32, 2**64 - 1])
    return g.op(ROOT, x, g.input("i32", values=shift), out="u32", custom_options=encoded())


def subtracted(g: Graph, x: Value, **changes: Any) -> list[Value]:
    factors = {"smoothing": 6000, "one_minus_smoothing": 10384, "min_signal_remaining": 819}
    alternates = {"alternate_smoothing": 9830, "alternate_one_minus_smoothing": 6554}
    form = {"num_channels": 7, "smoothing_bits": 10, "spectral_subtraction_bits": 14, "clamping": False}
    return g.ops(SUBTRACTION, x, out=["u32", "u32"], custom_options=encoded(**factors | alternates | form | changes))


@cases(SUBTRACTION, clamping=[False, True], smoothing_bits=[0, 10], bits=[20, 32])
def running_noise(g: Graph, clamping: bool, smoothing_bits: int, bits: int) -> list[Value]:
    """Inputs of 32 bits wrap when they are shifted."""
    y = subtracted(g, g.input("u32", (7,), (0, 2**bits - 1)), clamping=clamping, smoothing_bits=smoothing_bits)
    for _ in range(5):
        g.call()
    return y


@cases(SUBTRACTION)
def reset(g: Graph) -> list[Value]:
    y = subtracted(g, g.input("u32", (7,), (0, 50000)))
    for is_reset in (False, False, True):
        g.call(reset=is_reset)
    return y


@rejects(SUBTRACTION, InvalidModelError, "the input must have shape [6]", name=["num_channels"], value=[6])
@rejects(SUBTRACTION, InvalidModelError, "must be from 0 to 31", name=["smoothing_bits"], value=[32])
@rejects(SUBTRACTION, InvalidModelError, "must be from 0 to 2**31 - 1", name=["smoothing"], value=[-1])
def bad_option(g: Graph, name: str, value: int) -> list[Value]:
    return subtracted(g, g.input("u32", (7,)), **{name: value})


def of_every_length(g: Graph) -> Value:
    """0 to 3, and two numbers of each length up to 32 bits."""
    drawn = g.stream.integers((2, 30), 2**31, 2**32 - 1) >> np.arange(30)
    return g.input("u32", values=[0, 1, 2, 3, *drawn.ravel()])


@rejects(PCAN, InvalidModelError, "gains must have shape [125]", size=[124], shift=[6], least=[0])
@rejects(PCAN, InvalidModelError, "snr_shift must be from 0 to 63", size=[125], shift=[64], least=[0])
@cases(PCAN, size=[125], shift=[6, 11], least=[0, -8000])
def gains(g: Graph, size: int, shift: int, least: int) -> Value:
    """The greater shift reaches both parts of the shrinking curve."""
    x, noise = g.input("u32", (64,), (0, 4000)), of_every_length(g)
    return g.op(
        PCAN, x, noise, g.random_constant("i16", (size,), (least, 8000)), custom_options=encoded(snr_shift=shift)
    )


def logarithm(g: Graph, x: Value, bits: int, scale: int) -> Value:
    return g.op(LOG, x, out="i16", custom_options=encoded(input_correction_bits=bits, output_scale=scale))


@rejects(LOG, InvalidModelError, "input_correction_bits must be from 0 to 31", bits=[32], scale=[64])
@rejects(LOG, InvalidModelError, "output_scale must be from 0", bits=[0], scale=[-1])
@cases(LOG, bits=[0, 3], scale=[64, 1600])
def magnitudes(g: Graph, bits: int, scale: int) -> Value:
    """The greater scale saturates."""
    return logarithm(g, of_every_length(g), bits, scale)


@cases(LOG)
def every_segment(g: Graph) -> Value:
    x = 2**16 + 2**9 * np.arange(128) + g.stream.integers((128,), 0, 2**9 - 1)
    return logarithm(g, g.input("u32", values=x), 0, 2700)
