"""jaxlib, as a check on the StableHLO operators."""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

import numpy as np
from jax._src.interpreters.mlir import make_ir_context
from jax.extend.backend import get_backend, get_compile_options
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager

import circle_ref
from circle_conformance.runtimes.adapter import Runtime
from circle_conformance.runtimes.jax.stablehlo_text import module_text
from circle_conformance.runtimes.names import traits_of
from circle_ref.model import Operator, Subgraph, types
from circle_ref.model.types import Array

stablehlo.register_stablehlo_passes()


class Jax(Runtime):
    """StableHLO's own interpreter, or else the XLA compiler, which is much slower and has no quantized types."""

    format, arithmetic, one_step, compare, precision = traits_of("jax")
    version = metadata.version("jax")

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        model = circle_ref.load(self.path)
        text = module_text(model, inputs)
        needs_compiler = any(_needs_compiler(graph, each) for graph in model.subgraphs for each in graph.operators)
        with make_ir_context(), ir.Location.unknown():
            # jaxlib offers no way to load the dialect of quantized types, but this pass depends on it.
            PassManager.parse("builtin.module(vhlo-legalize-to-stablehlo)").run(ir.Module.create().operation)
            module = ir.Module.parse(text)
            results = _compiled(module) if needs_compiler else stablehlo.eval_module(module, [])
            return [
                np.array(bits).ravel().view(types.dtype_of(tensor.type)).reshape(tensor.shape or ())
                for bits, tensor in zip(results, model.outputs, strict=True)
            ]


def _needs_compiler(graph: Subgraph, operator: Operator) -> bool:
    """Whether the interpreter lacks something that this operator may use."""
    if operator.name == "STABLEHLO_COMPARE":
        return operator.options is not None and operator.options["compare_type"].endswith("TOTAL_ORDER")
    if operator.name == "STABLEHLO_CONVOLUTION":
        # The interpreter aborts on some layouts and never widens, but XLA saturates sums in 8 bits.
        tensors = [graph.tensors[index] for index in (*(operator.inputs or ()), *(operator.outputs or ()))]
        return tensors[-1].type not in ("INT8", "UINT8") and not any(map(types.is_quantized, tensors))
    return operator.name == "STABLEHLO_RNG_BIT_GENERATOR"


def _compiled(module: Any) -> list[Any]:
    backend = get_backend("cpu")
    return backend.compile_and_load(str(module), backend.devices()[:1], get_compile_options(1, 1)).execute([])


Adapter = Jax
