"""String tensors: an int32 count n, n + 1 int32 offsets from the start of the buffer, then the bytes."""

from itertools import accumulate, pairwise

import numpy as np

from circle_ref.errors import require
from circle_ref.model.types import Array

_WORD = np.dtype("<i4")


def unpack(data: bytes | memoryview) -> Array:
    """All the strings in the buffer, as a flat array of `bytes` objects."""
    require(len(data) >= _WORD.itemsize, f"a string buffer of {len(data)} bytes is too short to hold its count")
    count = int(np.frombuffer(data, _WORD, 1)[0])
    header_size = _header_size(count)
    require(count >= 0 and header_size <= len(data), f"a buffer of {len(data)} bytes cannot hold {count} strings")
    offsets = np.frombuffer(data, _WORD, count + 1, _WORD.itemsize).tolist()
    require(
        all(start <= end for start, end in pairwise([header_size, *offsets, len(data)])),
        f"string offsets must rise from the end of the header ({header_size}) to the end of the buffer ({len(data)})",
    )
    return np.array([bytes(data[start:end]) for start, end in pairwise(offsets)], dtype=object)


def as_bytes(values: Array) -> list[bytes]:
    """The elements in row-major order. A `str` stands for its UTF-8 bytes."""
    texts = [text.encode() if isinstance(text, str) else text for text in values.reshape(-1).tolist()]
    require(all(isinstance(text, bytes) for text in texts), "STRING values must be bytes or str")
    return texts


def pack(values: Array) -> bytes:
    texts = as_bytes(values)
    offsets = list(accumulate(map(len, texts), initial=_header_size(len(texts))))
    require(offsets[-1] < 2**31, f"a string buffer of {offsets[-1]} bytes is too long for its int32 offsets")
    return np.array([len(texts), *offsets], _WORD).tobytes() + b"".join(texts)


def _header_size(count: int) -> int:
    return (count + 2) * _WORD.itemsize
