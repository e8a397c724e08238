"""Fillers: the values of a recipe's constants."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from circle_ref.errors import CircleError, LimitError
from circle_ref.formats.recipe.printing import Fields, Repeated, quoted
from circle_ref.formats.recipe.scalars import as_quoted, boolean, real
from circle_ref.formats.recipe.syntax import Message, Quoted, shown
from circle_ref.limits import active_limits, checked_shape
from circle_ref.model import storage
from circle_ref.model.graph import Tensor
from circle_ref.model.types import Array, dtype_of, is_float, is_integer, range_of
from circle_ref.seeded import Stream

TAGS = ("explicit", "constant", "gaussian", "hex")
_BYTES_OF_OBJECT = 128
_GAUSSIAN_BLOCK = 2**20
_MOST_VALUES_WRITTEN = 2**16
_HEX_BYTES_PER_ARGUMENT = 48
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,25})(?:\.0*)?")


def tag_and_arguments(filler: Message) -> tuple[str, list[Quoted]]:
    filler.allow(["tag", "arg", "ext_offset"], "filler")
    tag = as_quoted(filler.required("tag", "the filler").only, "tag")
    if tag.text not in TAGS:
        raise tag.unknown("filler", tag.text, TAGS)
    return tag.text, [as_quoted(argument, "arg") for argument in filler.values("arg")]


def hex_bytes(arguments: Sequence[Quoted]) -> bytes:
    parts = []
    for argument in arguments:
        try:
            parts.append(bytes.fromhex(argument.text))
        except ValueError:
            raise argument.error(f"expected pairs of hexadecimal digits, not {shown(argument.text)}") from None
    return b"".join(parts)


class Filling:
    """Makes the constants of one recipe, and counts what it generates so that a short text cannot fill the memory."""

    def __init__(self) -> None:
        self.generated = 0

    def values(self, filler: Message, tag: str, arguments: list[Quoted], tensor: Tensor, seed: str) -> Array:
        """The stored values, flat if the shape has no elements and the arguments tell their number."""
        shape = checked_shape(tensor.shape or ())
        count = math.prod(shape) or len(arguments)
        dtype = dtype_of(tensor.type)
        self.charge(count - len(arguments), _BYTES_OF_OBJECT if tensor.type == "STRING" else dtype.itemsize)
        if tensor.type.startswith("GGML"):
            self.charge(count, 4 * dtype.itemsize)  # Quantizing makes several copies.
        if tag == "explicit":
            values = np.full(count, b"" if tensor.type == "STRING" else 0, dtype)
            values[: len(arguments)] = _parsed(arguments, tensor.type)[:count]
        elif tag == "constant":
            if not arguments:
                raise filler.error("a constant filler takes one arg")
            if tensor.type == "STRING":
                self.charge(count, len(arguments[0].data))
            values = np.repeat(_parsed(arguments[:1], tensor.type), count)
        else:
            values = _gaussian(filler, arguments, tensor.type, count, seed)
        return values.reshape(shape) if count == math.prod(shape) else values

    def charge(self, count: int, bytes_each: int = _BYTES_OF_OBJECT) -> None:
        """An element wider than a float32 counts as several."""
        self.generated += max(count, 0) * math.ceil(bytes_each / 4)
        limit = active_limits().filler_elements
        if self.generated > limit:
            raise LimitError(f"the fillers generate more than the limit of {limit} elements (filler_elements)")


def _parsed(arguments: Sequence[Quoted], type_name: str) -> Array:
    dtype, name = dtype_of(type_name), f"an arg of type {type_name}"
    if type_name == "STRING":
        return np.array([argument.data for argument in arguments], object)
    if type_name == "BOOL":
        return np.array([boolean(argument.text.strip(), argument, name) for argument in arguments], bool)
    if dtype.kind in "iu":
        bounds = _bounds(type_name)
        return np.array([_whole_number(argument, name, *bounds) for argument in arguments], dtype)
    with np.errstate(over="ignore"):
        if dtype.kind == "c":
            return np.array([_complex(argument, name) for argument in arguments], dtype)
        reals = np.array([real(argument.text.strip(), argument, name) for argument in arguments], np.float64)
        # As in tflchef, a 16-bit float is rounded from a float32.
        return reals if type_name == "FLOAT64" else reals.astype(np.float32).astype(dtype)


def _bounds(type_name: str) -> tuple[int, int]:
    return range_of(type_name if is_integer(type_name) else dtype_of(type_name).name.upper())


def _whole_number(argument: Quoted, name: str, low: int, high: int) -> int:
    match = _WHOLE_NUMBER.fullmatch(argument.text.strip())
    if not match or not low <= int(match[1]) <= high:
        raise argument.error(f"{name} must be an integer from {low} to {high}, not {shown(argument.text)}")
    return int(match[1])


def _complex(argument: Quoted, name: str) -> complex:
    try:
        return complex(argument.text)
    except ValueError:
        raise argument.error(f"{name} must be a number such as 1.5-2j, not {shown(argument.text)}") from None


def _gaussian(filler: Message, arguments: list[Quoted], type_name: str, count: int, seed: str) -> Array:
    dtype = dtype_of(type_name)
    if not (is_float(dtype) or is_integer(type_name)):
        raise filler.error(f"a gaussian filler cannot make {type_name} values")
    numbers = [real(argument.text.strip(), argument, "a gaussian's arg") for argument in arguments]
    if len(numbers) != 2 or not all(map(math.isfinite, numbers)):
        raise filler.error("a gaussian filler takes two finite args: the mean and the standard deviation")
    stream, values = Stream(seed), np.empty(count, dtype)
    for start in range(0, count, _GAUSSIAN_BLOCK):
        block = values[start : start + _GAUSSIAN_BLOCK]
        with np.errstate(over="ignore"):
            drawn = stream.normal(block.shape, *numbers).astype(np.float32)
        block[:] = np.clip(drawn.astype(np.float64), *_clamp(type_name))  # Integers are truncated toward zero.
    return values


def _clamp(type_name: str) -> tuple[float, float]:
    if is_integer(type_name):
        low, high = range_of(type_name)
        return low, high if float(high) == high else math.nextafter(high, 0)
    greatest = {"FLOAT16": 65504.0, "BFLOAT16": 255 * 2.0**120}.get(type_name, float(np.finfo(np.float32).max))
    return -greatest, greatest


def written_filler(tensor: Tensor | None, data: bytes | memoryview) -> Fields:
    """An explicit filler if it is of a readable size and gives back exactly these bytes, and else a hex filler."""
    if tensor is not None and tensor.sparsity is None and math.prod(tensor.shape or ()) <= _MOST_VALUES_WRITTEN:
        with suppress(CircleError):
            texts = _texts(storage.decode(tensor, data))
            values = _parsed([Quoted(0, text) for text in texts], tensor.type)
            if not tensor.type.startswith("GGML") and storage.encode(tensor.type, values) == data:
                return [("tag", '"explicit"'), *_arguments([quoted(text) for text in texts])]
    starts = range(0, len(data), _HEX_BYTES_PER_ARGUMENT)
    return [("tag", '"hex"'), *_arguments([f'"{data[at : at + _HEX_BYTES_PER_ARGUMENT].hex()}"' for at in starts])]


def _arguments(texts: list[str]) -> Fields:
    return [("arg", Repeated(texts))] if texts else []


def _texts(values: Array) -> list[bytes]:
    if values.dtype == object:
        return list(values.flat)
    return [_text(value).encode() for value in values.flat]


def _text(value: Any) -> str:
    if value.dtype.name == "bfloat16":
        value = np.float32(value)
    return str(value).lower().strip("()")
