"""A recipe's operands, and the buffers that their fillers make."""

import math
from dataclasses import replace

from circle_ref.errors import CircleError, LimitError
from circle_ref.formats.recipe import fillers
from circle_ref.formats.recipe.messages import read_fields, read_table
from circle_ref.formats.recipe.scalars import as_message, as_scalar, setting
from circle_ref.formats.recipe.syntax import Message
from circle_ref.formats.tables import BOOL, CIRCLE, UINT
from circle_ref.model import storage
from circle_ref.model.graph import Buffer, Quantization, Tensor
from circle_ref.model.storage import sparse

_BUFFERS_OF_ANY_RECIPE = 2**16


class Operands:
    """Turns operands into tensors, and gathers the buffers of the whole model."""

    def __init__(self, recipe: Message, operands: list[Message], text_size: int) -> None:
        self.filling = fillers.Filling()
        self.ext_offset = setting(recipe, "ext_offset", BOOL, False)
        self.filled: dict[int, Buffer] = {}
        loose = [as_message(node, "buffer") for node in recipe.values("buffer")]
        numbered = [setting(operand, "buffer", UINT, 0) for operand in operands]
        numbered += [setting(buffer, "index", UINT, 0) for buffer in loose]
        # A constant that does not name its buffer gets a new one after these.
        self.count = setting(recipe, "buffer_count", UINT, max(numbered, default=0) + 1)
        limit = max(_BUFFERS_OF_ANY_RECIPE, text_size)
        if self.count > limit:
            raise LimitError(f"{self.count} buffers are over the limit of {limit} for a recipe of this size")
        for buffer in loose:
            self._read_loose_buffer(buffer)

    def buffers(self) -> tuple[Buffer, ...]:
        empty = Buffer()
        return tuple(self.filled.get(index, empty) for index in range(self.count))

    def tensor(self, operand: Message, graph_index: int) -> Tensor:
        tensor = Tensor(**read_fields(operand, CIRCLE.tensor, ["filler", "make_sparse", "mx_quant"], "operand"))
        operand.required("name", "the operand")
        operand.required("type", "the operand")
        if "mx_quant" in operand.entries:
            if tensor.quantization is not None:
                raise operand.error("an operand cannot have both quant and mx_quant")
            details = as_message(operand.entries["mx_quant"].only, "mx_quant")
            tensor = replace(
                tensor, quantization=Quantization(details=read_table(details, CIRCLE.details("MXQuantization")))
            )
        if "filler" not in operand.entries:
            return tensor
        filler = as_message(operand.entries["filler"].only, "filler")
        try:
            tensor, data = self._constant(operand, filler, tensor, seed=f"{graph_index}/{tensor.name or ''}")
        except CircleError as error:
            error.place = error.place or f"line {filler.line}"
            raise
        if "buffer" not in operand.entries:
            tensor = replace(tensor, buffer=self.count)
            self.count += 1
        self._fill(tensor.buffer, data, filler)
        return tensor

    def _constant(self, operand: Message, filler: Message, tensor: Tensor, seed: str) -> tuple[Tensor, bytes]:
        tag, arguments = fillers.tag_and_arguments(filler)
        make_sparse = setting(operand, "make_sparse", BOOL, False)
        if make_sparse and (tag == "hex" or tensor.type == "STRING" or tensor.sparsity or not tensor.shape):
            raise operand.error("make_sparse needs a shape, a filler of numbers and no sparsity message")
        if tag == "hex":
            return tensor, fillers.hex_bytes(arguments)
        values = self.filling.values(filler, tag, arguments, tensor, seed)
        if make_sparse:
            self.filling.charge(math.prod(size or 1 for size in values.shape))  # Each index becomes a Python object.
            values, sparsity = sparse.compress(values, [*["DENSE"] * (values.ndim - 1), "SPARSE_CSR"])
            tensor = replace(tensor, sparsity=replace(sparsity, block_map=()))
        return tensor, storage.encode(tensor.type, values)

    def _read_loose_buffer(self, buffer: Message) -> None:
        buffer.allow(["index", "filler"], "buffer")
        index = as_scalar(buffer.required("index", "the buffer").only, "index", UINT)
        filler = as_message(buffer.required("filler", "the buffer").only, "filler")
        tag, arguments = fillers.tag_and_arguments(filler)
        if tag != "hex":
            raise filler.error("a buffer has no type or shape, so its filler must be hex")
        self._fill(index, fillers.hex_bytes(arguments), filler)

    def _fill(self, index: int, data: bytes, filler: Message) -> None:
        if index >= self.count:
            raise filler.error(f"buffer {index} cannot be filled, because buffer_count is {self.count}")
        if index in self.filled:
            raise filler.error(f"buffer {index} is filled twice; of the operands that share it, give one the filler")
        self.filled[index] = Buffer(data, setting(filler, "ext_offset", BOOL, self.ext_offset))
