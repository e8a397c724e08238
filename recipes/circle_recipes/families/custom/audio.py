"""The spectrogram and the mel-frequency cepstral coefficients."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model.graph import Shape

SPECTROGRAM, MFCC = "CUSTOM.AudioSpectrogram", "CUSTOM.Mfcc"


def spectrogram(g: Graph, shape: Shape, size: int, stride: int, squared: bool = True) -> Value:
    options = encoded(window_size=size, stride=stride, magnitude_squared=squared)
    return g.op(SPECTROGRAM, g.input("f32", shape, (-1, 1)), custom_options=options)


@cases(SPECTROGRAM, size=[2, 8, 11], stride=[3, 13], squared=[False, True])
def frames(g: Graph, size: int, stride: int, squared: bool) -> Value:
    return spectrogram(g, (29, 2), size, stride, squared)


@cases(SPECTROGRAM, samples=[7, 8, 11, 12])
def last_frame(g: Graph, samples: int) -> Value:
    return spectrogram(g, (samples, 1), 8, 4)


@rejects(SPECTROGRAM, InvalidModelError, "must have rank 2", shape=[(16,)], size=[4], stride=[2])
@rejects(SPECTROGRAM, InvalidModelError, "window_size must be", shape=[(16, 1)], size=[1], stride=[2])
@rejects(SPECTROGRAM, InvalidModelError, "stride must be", shape=[(16, 1)], size=[4], stride=[0])
def bad_frames(g: Graph, shape: Shape, size: int, stride: int) -> Value:
    return spectrogram(g, shape, size, stride)


def cepstrum(g: Graph, x: Value, rate: int = 16000, **changes: Any) -> Value:
    limits = {"lower_frequency_limit": 20.0, "upper_frequency_limit": 4000.0}
    options = limits | {"filterbank_channel_count": 8, "dct_coefficient_count": 5} | changes
    return g.op(MFCC, x, g.constant(rate), custom_options=encoded(**options))


@cases(MFCC, rate=[8000, 22050], limits=[(0, 4000), (300, 3400)])
@cases(MFCC, rate=[16000], limits=[(125, 7500), (125.75, 3800.5)])
def bands(g: Graph, rate: int, limits: tuple[float, float]) -> Value:
    x, (lower, upper) = g.input("f32", (2, 3, 65), (0, 9)), map(float, limits)
    return cepstrum(g, x, rate, lower_frequency_limit=lower, upper_frequency_limit=upper)


@cases(MFCC, channels=[1, 6, 20])
def every_coefficient(g: Graph, channels: int) -> Value:
    """Of 20 bands, some hold no bin."""
    x = g.input("f32", (1, 2, 33), (0, 9))
    return cepstrum(g, x, filterbank_channel_count=channels, dct_coefficient_count=channels)


@cases(MFCC)
def silence(g: Graph) -> Value:
    """The floor of the logarithm. Further coefficients would be sums that cancel exactly."""
    return cepstrum(g, g.input("f32", values=np.zeros((1, 1, 33))), dct_coefficient_count=1)


@cases(MFCC)
def of_a_spectrogram(g: Graph) -> Value:
    """The front end of TensorFlow's keyword spotting models."""
    return cepstrum(g, spectrogram(g, (800, 1), 480, 320), filterbank_channel_count=40, dct_coefficient_count=13)


@rejects(MFCC, InvalidModelError, "the frequency limits must rise", name=["lower_frequency_limit"], value=[-1, 4000])
@rejects(MFCC, InvalidModelError, "from 1 to the 8 channels", name=["dct_coefficient_count"], value=[0, 9])
@rejects(MFCC, UndefinedResultError, "above half the sample rate", name=["rate"], value=[7000])
@rejects(MFCC, UndefinedResultError, "the sample rate must be positive", name=["rate"], value=[0])
def bad_bands(g: Graph, name: str, value: int) -> Value:
    return cepstrum(g, g.input("f32", (1, 2, 33), (0, 9)), **{name: value})


@rejects(MFCC, InvalidModelError, "must have rank 3", shape=[(2, 33)])
@rejects(MFCC, InvalidModelError, "at least 2 bins", shape=[(1, 2, 1)])
def bad_spectrogram(g: Graph, shape: Shape) -> Value:
    return cepstrum(g, g.input("f32", shape, (0, 9)))
