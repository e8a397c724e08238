"""Models that use every field, and files made by the generated bindings instead of by our writer."""

from dataclasses import replace

import flatbuffers
import numpy as np
from circle_schema import circle

from circle_ref.model import graph as g
from circle_ref.model import schema
from circle_ref.model.options import Options

CHANGED = {"bool": True, "float32": -1.25, "string": "naïve", "uint8": 200, "int64": -(2**40), "uint32": 2**31}


def changed_options(table):
    """The table with every field away from its default, and no two integers alike."""
    values = {}
    for field in schema.fields_of(table).values():
        if field.enum:
            members = [name for name, number in schema.enum_numbers(field.enum).items() if 0 <= number < 127]
            value = next((name for name in reversed(members) if name != field.default), "UNKNOWN_9")
        elif field.element == "bool":
            value = not field.default
        else:
            value = CHANGED.get(field.element, 7)
            value = value if field.element == "string" else value + field.slot
        values[field.name] = (value, value) if field.is_vector else value
    return Options(table, **values)


def with_operator(name, options=None, **fields):
    return g.Model((g.Subgraph(operators=(g.Operator(g.OperatorCode(name), options=options, **fields),)),))


def with_tensor(data=None, **fields):
    tensor = g.Tensor(**{"buffer": 0 if data is None else 1} | fields)
    return g.Model((g.Subgraph((tensor,)),), (g.Buffer(),) if data is None else (g.Buffer(), g.Buffer(data)))


def everything():
    """Every field that both formats have, away from its default."""
    levels = (
        g.DimensionMetadata("DENSE", 2),
        g.DimensionMetadata(
            "SPARSE_CSR", 0, g.IndexVector((0, 300), "Uint16Vector"), g.IndexVector((1,), "Uint8Vector")
        ),
        g.DimensionMetadata("SPARSE_CSR", 3, g.IndexVector((70000,)), g.IndexVector(None)),
        g.DimensionMetadata("SPARSE_CSR", 3, g.IndexVector(()), None),
    )
    odd_floats = (0.5, -0.0, float("nan"), float("-inf"), 7.038531e-26)
    tensors = (
        g.Tensor(
            "in", "INT8", (1, 3), 0, g.Quantization(odd_floats, (-(2**63), 3), 1, (), (2.0,)), False, None, (-1, 3)
        ),
        g.Tensor("twin", "FLOAT32", (), 1, has_rank=True),
        g.Tensor("twin", "UINT4", (8,), 1, g.Quantization(details=g.BlockwiseQuantization(1, -1, 32))),
        g.Tensor(None, "UINT8", None, 2, g.Quantization(details=g.CustomQuantization(b"\0\xff"))),
        g.Tensor("", "FLOAT16", (2, 4), 3, g.Quantization(), sparsity=g.Sparsity((1, 0), None, levels)),
        g.Tensor(
            '"\\\n#}\udcff\u2028重み', "VARIANT", (0,), 4, variant_tensors=(g.VariantSubType((2,), "INT32", True),)
        ),
        g.Tensor("dangling", "RESOURCE", (1,), 99, is_variable=True, variant_tensors=(), sparsity=g.Sparsity()),
    )
    custom = g.OperatorCode("CUSTOM", "Mine", 3)
    operators = (
        g.Operator(
            g.OperatorCode("ADD", version=2), (0, -1, 2), (4,), changed_options("AddOptions"), intermediates=(3,)
        ),
        g.Operator(g.OperatorCode("ADD"), (), (), Options("SubOptions"), mutating_variable_inputs=(True, False)),
        g.Operator(g.OperatorCode("SOFTMAX"), None, None, Options("SoftmaxOptions", beta=-0.0), intermediates=()),
        g.Operator(g.OperatorCode("STABLEHLO_PAD"), (77,), (5,), changed_options("StablehloPadOptions")),
        g.Operator(g.OperatorCode("RESHAPE"), options=Options("ReshapeOptions"), debug_metadata_index=0),
        g.Operator(g.OperatorCode("CONV_2D"), custom_options=b""),
        g.Operator(g.OperatorCode("QUANTIZE"), options=Options("QuantizeOptions")),
        g.Operator(g.OperatorCode("CUSTOM", "AddV2")),
        g.Operator(custom, custom_options=b"inline", custom_options_format="UNKNOWN_1"),
        g.Operator(custom, custom_options=b"appended", custom_options_appended=True),
    )
    buffers = (
        g.Buffer(),
        g.Buffer(b"\1\2\3\4"),
        g.Buffer(b"\5", appended=True),
        g.Buffer(bytes(range(17))),
        g.Buffer(b""),
        g.Buffer(b"1.5.0", appended=True),
        g.Buffer(),
    )
    absent = frozenset({"tensors", "operators", "inputs", "outputs"})
    return g.Model(
        (g.Subgraph(tensors, operators, (0,), (4, 4), "first", debug_metadata_index=5), g.Subgraph(absent=absent)),
        buffers,
        (g.OperatorCode("GELU"), custom, custom),
        description="made for a test",
        metadata=(g.Metadata("min_runtime_version", 5), g.Metadata()),
        metadata_buffer=(5,),
        signature_defs=(
            g.Signature("serve", 0, (g.TensorMap("x", 0), g.TensorMap(None, 1)), (g.TensorMap("y", 50),), "tag"),
            g.Signature(None, 7, None, ()),
        ),
    )


def _channels_first():
    return g.Model((replace(everything().subgraphs[0], data_format="CHANNELS_FIRST"),))


# Each with the name that the other format's refusal must give.
CIRCLE_ONLY = {
    "RMS_NORM": with_operator("RMS_NORM"),
    "RmsNormOptions": with_operator("ADD", Options("RmsNormOptions")),
    "SHUFFLED16x1FLOAT32": with_operator(
        "FULLY_CONNECTED", Options("FullyConnectedOptions", weights_format="SHUFFLED16x1FLOAT32")
    ),
    "GGML_Q4_0": with_tensor(type="GGML_Q4_0"),
    "MXFP4": with_operator("CAST", Options("CastOptions", out_data_type="MXFP4")),
    "MXQuantization": with_tensor(quantization=g.Quantization(details=g.MXQuantization(-1))),
    "compression_type": with_tensor(compression_type="HUFFMAN"),
    "data_format": _channels_first(),
    "UNKNOWN_19": with_tensor(type="UNKNOWN_19"),
}
TFLITE_ONLY = {
    "INT2": with_tensor(b"\x1b", type="INT2", shape=(4,)),
    "FLOAT8_E5M2": with_tensor(b"\1", type="FLOAT8_E5M2"),
    "external_buffer": with_tensor(external_buffer=7),
    "external_buffer_groups": g.Model(external_buffer_groups=(g.ExternalBufferGroup("weights.bin"),)),
    "external_buffers": g.Model(external_buffers=(g.ExternalBuffer(7, 1, 2**40, 12, "raw"),)),
    "block_shape": with_tensor(quantization=g.Quantization(details=g.BlockwiseQuantization(block_shape=(1, 32)))),
    "MultiAxisQuantization": with_tensor(quantization=g.Quantization(details=g.MultiAxisQuantization(1, 2, 3, (0, 1)))),
    "quant_spec": with_operator("FULLY_CONNECTED", Options("FullyConnectedOptions", quant_spec=b"\1\2")),
}


def generated(name, bindings=circle, **fields):
    """An object of the generated object API."""
    table = getattr(getattr(bindings, name), f"{name}T")()
    for field, value in fields.items():
        assert hasattr(table, field)
        setattr(table, field, value)
    return table


class RawTable:
    """A table of int32 values by slot, for fields that the object API will not write."""

    def __init__(self, slots):
        self.slots = slots

    def Pack(self, builder):
        builder.StartObject(max(self.slots, default=-1) + 1)
        for slot, value in self.slots.items():
            builder.PrependInt32Slot(slot, value, None)
        return builder.EndObject()


def packed(bindings=circle, identifier=b"CIR0", *, code=None, operator=None, tensors=None, subgraphs=None, **fields):
    """A file written by the bindings, with at most one operator."""
    operators = None if operator is None else [generated("Operator", bindings, **operator)]
    model = generated(
        "Model",
        bindings,
        operatorCodes=[generated("OperatorCode", bindings, **code or {})],
        subgraphs=subgraphs or [generated("SubGraph", bindings, operators=operators, tensors=tensors)],
        **fields,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), identifier)
    return bytes(builder.Output())


def damaged_copies(data, count):
    """Copies with a few bytes changed, the same on every run."""
    random = np.random.default_rng(0)
    for _ in range(count):
        copy = bytearray(data)
        for position in random.integers(len(data), size=random.integers(1, 4)):
            copy[position] = random.choice([0, 255, random.integers(256), data[random.integers(len(data))]])
        yield bytes(copy)
