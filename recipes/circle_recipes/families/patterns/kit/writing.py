"""Writing a draft as a model, in float or quantized by the rules of TFLite's converter."""

import numpy as np

from circle_recipes import Graph, Type, Value, quantized
from circle_recipes.families.custom import encoded
from circle_recipes.families.patterns.kit.calibration import Calibration
from circle_recipes.families.patterns.kit.draft import Draft, Op, Tensor
from circle_recipes.sweeps import limits, minus_one_to_one, zero_to_one
from circle_ref.model import storage
from circle_ref.model.storage import sparse
from circle_ref.model.types import Array

_KEEP_THE_SCALE = (
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "MAXIMUM", "MINIMUM", "REDUCE_MAX", "REDUCE_MIN", "MIRROR_PAD", "PAD", "PADV2"),
    *("BROADCAST_TO", "CONCATENATION", "EXPAND_DIMS", "GATHER", "PACK", "RESHAPE", "SLICE", "SPLIT", "SPLIT_V"),
    *("SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK"),
)
_FIXED_TYPES = {"LOGISTIC": zero_to_one, "SOFTMAX": zero_to_one, "TANH": minus_one_to_one}


def written(g: Graph, draft: Draft, dtype: str) -> list[Value]:
    """Adds the draft and its calls to g, and gives the outputs."""
    return _Writer(g, draft, dtype).write()


class _Writer:
    def __init__(self, g: Graph, draft: Draft, dtype: str) -> None:
        self._g, self._draft, self._dtype = g, draft, dtype
        self._real = Calibration(draft, g.stream)
        self._written: dict[Tensor, Value] = {}
        self._inputs: list[Tensor] = []
        self._types: dict[Tensor, Type] = {}
        self._sharing_a_scale: dict[Tensor, list[Tensor]] = {}
        for member in draft.members():
            if member.name in _KEEP_THE_SCALE or member.keeps_the_scale:
                self._share_a_scale([*member.data, *member.results])

    def write(self) -> list[Value]:
        for member in self._draft.members():
            self._operator(member)
        outputs = [self._written.get(output) or self._operand(output, self._dtype) for output in self._draft.outputs]
        for call in range(len(self._draft.growth)):
            self._g.call(*(_stored(self._real.values(each, call), self._written[each].type) for each in self._inputs))
        return outputs

    def _share_a_scale(self, tensors: list[Tensor]) -> None:
        group = list(dict.fromkeys(other for each in tensors for other in self._sharing_a_scale.get(each, [each])))
        self._sharing_a_scale |= dict.fromkeys(group, group)

    def _operator(self, member: Op) -> None:
        known = (self._written[each].type.label if each in self._written else each.label for each in member.data)
        label = next(filter(None, known), self._dtype)
        for operand in member.data:
            self._operand(operand, label)
        operands: list[Value | None] = [self._operand(operand, label, member) for operand in member.operands]
        if member.name == "FULLY_CONNECTED" and len(operands) == 2:
            operands.append(None)
        options = dict(member.options)
        if member.name.startswith("CUSTOM."):
            options = {"custom_options": encoded(**options)}
        if member.name in ("ADD", "SUB") and label == "qi16":
            options["pot_scale_int16"] = False
        out = [self._type(result, result.label or label) for result in member.results]
        self._written |= zip(member.results, self._g.ops(member.name, *operands, out=out, **options), strict=True)

    def _operand(self, tensor: Tensor, label: str, reader: Op | None = None) -> Value:
        if tensor in self._written:
            return self._written[tensor]
        if reader and tensor.role == "bias":
            type = self._bias_type(
                *(self._written[each].type for each in reader.operands if each.role not in ("bias", "indices"))
            )
        elif tensor.role == "weights":
            type = self._weights_type(tensor, tensor.label or ("qi8" if label == "qi16" else label))
        else:
            type = self._type(tensor, tensor.label or label)
        values = _stored(self._real.values(tensor), type)
        if tensor.role == "input" or tensor.is_fed:
            self._inputs.append(tensor)
            value = self._g.input(type, values=values, dynamic=() if tensor.is_fed else self._draft.dynamic_axes)
        else:
            value = self._sparse(values, type) if tensor.is_sparse else self._g.constant(values, type)
        return self._written.setdefault(tensor, value)

    def _sparse(self, values: Array, type: Type) -> Value:
        kept, sparsity = sparse.compress(values, ["DENSE"] * (values.ndim - 1) + ["SPARSE_CSR"])
        index = self._g.builder.tensor(type.name, values.shape, data=storage.encode(type.name, kept), sparsity=sparsity)
        return Value(index, type, values.shape)

    def _type(self, tensor: Tensor, label: str) -> Type:
        if not label.startswith("q"):
            return Type(label)
        if tensor not in self._types:
            group = self._sharing_a_scale.get(tensor, [tensor])
            fixed = [_FIXED_TYPES[each.op.name] for each in group if each.op and each.op.name in _FIXED_TYPES]
            low, high = tensor.covers or self._real.range(*group)
            type = fixed[0](label) if fixed else self._g.type(label, (low, high) if low < high else (-1, 1))
            self._types |= dict.fromkeys(group, type)
        return self._types[tensor]

    def _weights_type(self, weights: Tensor, label: str) -> Type:
        """Signed weights are symmetric, and a filter has a scale for each output channel."""
        if label != "qi8":
            return self._type(weights, label)
        sizes = np.abs([self._real.values(weights, call) for call in range(len(self._draft.growth))]).max(0)
        if sizes.ndim < 4:
            return quantized(label, sizes.max() / 127)
        axis = weights.channel_axis
        return quantized(label, np.moveaxis(sizes, axis, 0).max((1, 2, 3)) / 127, 0, axis)

    @staticmethod
    def _bias_type(first: Type, second: Type) -> Type:
        if not (first.quantization and second.quantization):
            return Type("f32")
        return quantized("qi64" if "qi16" in (first.label, second.label) else "qi32", first.scales * second.scales)


def _stored(values: Array, type: Type) -> Array:
    if not type.quantization:
        return np.asarray(values, type.dtype)
    axis = type.quantization.quantized_dimension
    scales = type.scales.reshape([-1 if at == axis else 1 for at in range(values.ndim)])
    return np.asarray(np.clip(np.rint(values / scales) + type.zero_point, *limits(type.label)), type.dtype)
