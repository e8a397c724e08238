"""TensorFlow's own operators, for models that hold one operator which TensorFlow defines.

Those are the custom operators that carry TensorFlow's names, and builtin ones whose types LiteRT covers only in part.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# oneDNN would replace some kernels, and only on some processors.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers

import circle_ref
from circle_conformance.runtimes.adapter import NotApplicable, Runtime
from circle_conformance.runtimes.names import traits_of
from circle_ref.inner import definition_name
from circle_ref.model import storage, types
from circle_ref.model.types import Array

# Ours: (TensorFlow's name, the names of its operands).
_OPERATORS = {
    "CUSTOM.AddV2": ("AddV2", "x y"),
    "CUSTOM.All": ("All", "input axis"),
    "CUSTOM.AudioSpectrogram": ("AudioSpectrogram", "input"),
    "CUSTOM.BatchMatMulV2": ("BatchMatMulV2", "x y"),
    "CUSTOM.BroadcastTo": ("BroadcastTo", "input shape"),
    "CUSTOM.Erf": ("Erf", "x"),
    "CUSTOM.FusedBatchNormV3": ("FusedBatchNormV3", "x scale offset mean variance"),
    "CUSTOM.MatMul": ("MatMul", "a b"),
    "CUSTOM.MatrixBandPart": ("MatrixBandPart", "input num_lower num_upper"),
    "CUSTOM.MaxPoolWithArgmax": ("MaxPoolWithArgmax", "input"),
    "CUSTOM.Mfcc": ("Mfcc", "spectrogram sample_rate"),
    "CUSTOM.SplitV": ("SplitV", "value size_splits axis"),
    "CUSTOM.StatelessRandomUniform": ("StatelessRandomUniform", "shape seed"),
    "RANDOM_STANDARD_NORMAL": ("RandomStandardNormal", "shape"),
    "RANDOM_UNIFORM": ("RandomUniform", "shape"),
    "RFFT2D": ("RFFT2D", "input fft_length"),
    "SEGMENT_SUM": ("SegmentSum", "data segment_ids"),
    "TOPK_V2": ("TopKV2", "input k"),
    "UNIQUE": ("Unique", "x"),
    "UNSORTED_SEGMENT_MAX": ("UnsortedSegmentMax", "data segment_ids num_segments"),
    "UNSORTED_SEGMENT_MIN": ("UnsortedSegmentMin", "data segment_ids num_segments"),
    "UNSORTED_SEGMENT_PROD": ("UnsortedSegmentProd", "data segment_ids num_segments"),
    "UNSORTED_SEGMENT_SUM": ("UnsortedSegmentSum", "data segment_ids num_segments"),
}
# The attribute that sets the type of an operator's last output.
_RESULT_TYPES = {
    "MaxPoolWithArgmax": "Targmax",
    "RandomStandardNormal": "dtype",
    "RandomUniform": "dtype",
    "RFFT2D": "Tcomplex",
    "TopKV2": "index_type",
    "Unique": "out_idx",
}
# Attributes that TensorFlow takes from the operands, or that `_RESULT_TYPES` stands for.
_IMPLIED = {"T", "U", "Tidx", "Tindex", "Tlen", "idx_out_type"}


class TensorFlowOps(Runtime):
    format, arithmetic, one_step, compare, precision = traits_of("tensorflow")
    version = tf.__version__

    def __init__(self, path: Path) -> None:
        self._model = circle_ref.load(path)
        self._graph = self._model.subgraphs[0]
        if len(self._graph.operators) != 1 or definition_name(self._graph.operators[0]) not in _OPERATORS:
            raise NotApplicable("the model is not one operator that is mapped to TensorFlow's")
        if any(types.is_quantized(tensor) for tensor in self._graph.tensors):
            raise NotApplicable("TensorFlow's operators take no scales")
        self._operator = self._graph.operators[0]
        self._has_run = False

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        name, operand_names = _OPERATORS[definition_name(self._operator)]
        if name.startswith("Random"):
            if self._has_run:
                raise NotApplicable("TensorFlow moves its generator on by another distance between calls")
            tf.random.set_seed(0)  # drops the kernels, and so the generators, of earlier models
        self._has_run = True
        given = dict(zip(self._graph.inputs, inputs, strict=True))
        operands = [self._operand(index, given) for index in self._operator.inputs or ()]
        named = _in_tensorflow_form(dict(zip(operand_names.split(), operands, strict=True)))
        returned = getattr(tf.raw_ops, name)(**named, **self._attributes(name))
        results = returned if isinstance(returned, tuple | list) else [returned]
        by_index = dict(zip(self._operator.outputs or (), results, strict=False))
        return [np.asarray(by_index[index]) for index in self._graph.outputs]

    def _operand(self, index: int, given: dict[int, Array]) -> Any:
        tensor = self._graph.tensors[index]
        values = given[index] if index in given else storage.decode(tensor, self._model.data_of(tensor) or b"")
        return tf.constant(values, tf.as_dtype(values.dtype))

    def _attributes(self, name: str) -> dict[str, Any]:
        operator, outputs = self._operator, self._operator.outputs or ()
        options = flexbuffers.Loads(operator.custom_options) if operator.custom_options else operator.options or {}
        attributes = {key: value for key, value in options.items() if key not in _IMPLIED}
        if name in _RESULT_TYPES:
            attributes[_RESULT_TYPES[name]] = tf.as_dtype(types.dtype_of(self._graph.tensors[outputs[-1]].type))
        return attributes


def _in_tensorflow_form(operands: dict[str, Any]) -> dict[str, Any]:
    """TensorFlow wants counts as scalars, and leaves it to its callers to pad a signal to the transform's length."""
    changed = {name: tf.reshape(operands[name], ()) for name in operands.keys() & {"k", "num_segments"}}
    if "fft_length" in operands:
        signal = operands["input"]
        missing = np.maximum(operands["fft_length"].numpy() - signal.shape.as_list()[-2:], 0)
        changed["input"] = tf.pad(signal, [(0, 0)] * (signal.ndim - 2) + [(0, size) for size in missing])
    return operands | changed


Adapter = TensorFlowOps
