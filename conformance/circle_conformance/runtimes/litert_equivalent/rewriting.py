"""Which operators are rewritten, and how calls are inlined."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import circle_ref
from circle_conformance.runtimes.adapter import NotApplicable
from circle_conformance.runtimes.litert_equivalent.draft import Draft
from circle_conformance.runtimes.litert_equivalent.expansions import EXPANSIONS, attention
from circle_ref.inner import KernelChoice, entry_point, kernel_choices
from circle_ref.model import Buffer, Model, Operator, Options, Subgraph, Tensor, types
from circle_ref.model.graph import ABSENT

_CACHES = (8, 9)
_HALF_FLOATS = ("f16", "bf16")
_WIDER = {"i8": "INT32", "u8": "INT32", "i16": "INT32", "u16": "INT32", "u32": "INT64"}
_READS_THE_TYPE = ("BITCAST", "CAST", "LSH_PROJECTION", "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "STABLEHLO_CONVERT")
# The maximum of nothing is the least number of its type.
_FILLS_WITH_A_LIMIT = ("UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_MIN")
# Besides moving data, these give the same in a wider integer type, once the result is cut back to its low bits.
_SAME_WHEN_WIDER = {
    *("ADD", "ADD_N", "SUB", "MUL", "NEG", "ABS", "SIGN", "SQUARE", "SUM", "CUMSUM", "BITWISE_XOR"),
    *("DIV", "FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "ARG_MAX", "ARG_MIN"),
    *("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"),
}

# LiteRT's float kernels for these skip or refuse some fused activations, so the activation becomes an operator.
_ACTIVATES_LAST = {
    *("ADD", "SUB", "MUL", "DIV", "CONCATENATION", "L2_NORMALIZATION", "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"),
    *("CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"),
}


def rewritten(model: Model) -> Model:
    """The model in operators and types that LiteRT has. Subgraphs and their tensors keep their indices."""
    buffers = [Buffer()]
    rewriters = [_Rewriter(Draft(buffers)) for _ in model.subgraphs]
    subgraphs = tuple(each.subgraph(model, number) for number, each in enumerate(rewriters))
    if not any(each.has_rewritten for each in rewriters):
        raise NotApplicable("the model needs no rewriting")
    return Model(subgraphs, tuple(buffers), signature_defs=model.signature_defs)


class _Rewriter:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.has_rewritten = False
        self._open: list[tuple[Path | None, int]] = []
        self._variables: dict[tuple[Path | None, int, int], int] = {}

    def subgraph(self, model: Model, number: int) -> Subgraph:
        graph, draft = model.subgraphs[number], self.draft
        places = self._copy_tensors(model, number)
        self._copy_operators(model, number, places)
        outputs = tuple(places[index] for index in graph.outputs)
        if outputs != graph.outputs and model.signature_defs:
            raise NotApplicable("there is no rewriting for a signature that returns a cache")
        used = {*graph.inputs, *outputs}
        for operator in draft.operators:
            used.update(operator.inputs or (), operator.outputs or (), operator.intermediates or ())
        # A tensor that was decoded may have a type that LiteRT cannot even load.
        tensors = tuple(each if at in used else Tensor(shape=()) for at, each in enumerate(draft.tensors))
        return Subgraph(tensors, tuple(draft.operators), graph.inputs, outputs, graph.name)

    def _copy_tensors(self, model: Model, number: int) -> dict[int, int]:
        """Where each tensor of a subgraph is in the draft. All inlined copies of it share its variables."""
        places = {ABSENT: ABSENT}
        for index, tensor in enumerate(model.subgraphs[number].tensors):
            places[index] = self.draft.add(tensor, model.data_of(tensor))
            if tensor.is_variable:
                places[index] = self._variables.setdefault((model.path, number, index), places[index])
        return places

    def _copy_operators(self, model: Model, number: int, places: dict[int, int]) -> None:
        if (model.path, number) in self._open:
            raise NotApplicable("a recursive call cannot be inlined")
        self._open.append((model.path, number))
        choices = kernel_choices(model, number)
        for position, original in enumerate(model.subgraphs[number].operators):
            inputs, outputs, intermediates = (
                tuple(places[index] for index in indices or ())
                for indices in (original.inputs, original.outputs, original.intermediates)
            )
            operator = replace(original, inputs=inputs, outputs=outputs, intermediates=intermediates or None)
            choice = choices[position]
            if operator.name in ("CALL", "RUN_MODEL"):
                self._inline(model, operator)
            elif operator.name == "ATTENTION":
                for at, cache in zip(_CACHES, self._attention(inputs, outputs[0]), strict=True):
                    places[(original.inputs or ())[at]] = cache
            elif operator.name in EXPANSIONS:
                operands = [self._float(index) for index in inputs]
                result = EXPANSIONS[operator.name](self.draft, *operands, **choice.node.options)
                self.draft.narrow(result, outputs[0])
            elif wider := self._wider_types(operator, choice):
                self._widen(operator, wider)
            else:
                if len(self._open) > 1 and choice.calls_subgraphs:
                    raise NotApplicable(f"a callee with {operator.name} cannot be inlined")
                self.draft.operators.append(operator)
                continue
            self.has_rewritten = True
        self._open.pop()

    def _inline(self, model: Model, call: Operator) -> None:
        options = dict(call.options or {})
        if call.name == "CALL":
            number = options.get("subgraph", 0)
            inputs, outputs = model.subgraphs[number].inputs, model.subgraphs[number].outputs
        else:
            model = circle_ref.load(Path(model.path or "").parent / options["location"])
            entry = entry_point(model, options["signature"] or None)
            number, inputs, outputs = entry.subgraph, entry.inputs, entry.outputs
        places = self._copy_tensors(model, number)
        for argument, parameter in zip(call.inputs or (), inputs, strict=True):
            self.draft.assign(argument, places[parameter])
        self._copy_operators(model, number, places)
        for result, output in zip(outputs, call.outputs or (), strict=True):
            self.draft.assign(places[result], output)

    def _attention(self, inputs: Sequence[int], output: int) -> list[int]:
        """The tensors that stand for the caches from here on."""
        operands = [index if at in _CACHES else self._float(index) for at, index in enumerate(inputs)]
        result, *caches = attention(self.draft, *operands)
        self.draft.narrow(result, output)
        return [
            self.draft.op("MAXIMUM", new, new, out=inputs[at]) if self.draft.tensors[inputs[at]].is_variable else new
            for at, new in zip(_CACHES, caches, strict=True)
        ]

    def _label(self, index: int) -> str:
        return "absent" if index == ABSENT else types.label_of(self.draft.tensors[index])

    def _float(self, index: int) -> int:
        """The tensor as float32, unless it is absent or holds plain integers."""
        return index if self._label(index) in {"absent", *types.INTEGER} else self.draft.widened(index)

    def _wider_types(self, operator: Operator, choice: KernelChoice) -> dict[int, str]:
        """For each tensor that the operator should see in another type, that type."""
        if operator.name in _READS_THE_TYPE or choice.calls_subgraphs:
            return {}
        if any(spec.tensor.is_variable for spec in choice.node.outputs):
            return {}  # Only a DEQUANTIZE fills a variable once, and not in every run.
        if choice.node.options.get("kernel_type") == "BASIC":
            return {}  # LiteRT's basic LSTM writes its state back to its inputs, and crashes on computed ones.
        labels = {index: self._label(index) for index in (*(operator.inputs or ()), *(operator.outputs or ()))}
        wider = {index: "FLOAT32" for index, label in labels.items() if label in _HALF_FLOATS}
        if choice.rule == "real":
            is_hybrid = operator.name == "EMBEDDING_LOOKUP" or (choice.main and choice.main.label in types.FLOAT)
            if is_hybrid and any(spec and spec.as_hybrid_weights is not spec for _, spec in choice.inputs):
                raise NotApplicable("there is no rewriting for int8 weights that are spelled as UINT8")
            encoded = types.MX | types.GGML
            return wider | {at: "FLOAT32" for at, label in labels.items() if label[0] == "q" or label in encoded}
        if operator.name in _FILLS_WITH_A_LIMIT or any(label[0] == "q" for label in labels.values()):
            return {}
        only_moves = choice.moved and not operator.name.startswith(("REDUCE", "STABLEHLO"))
        if only_moves or operator.name in _SAME_WHEN_WIDER:
            wider |= {index: _WIDER[label] for index, label in labels.items() if label in _WIDER}
        return wider

    def _widen(self, operator: Operator, wider: dict[int, str]) -> None:
        draft = self.draft
        if any(draft.tensors[index].is_variable for index in wider):
            raise NotApplicable("there is no rewriting for a variable of this type")
        inputs, outputs = operator.inputs or (), operator.outputs or ()
        if operator.name in ("QUANTIZE", "DEQUANTIZE"):
            draft.narrow(draft.widened(inputs[0]), outputs[0])
            return
        activation = "NONE"
        if operator.options and operator.name in _ACTIVATES_LAST and wider.get(outputs[0]) == "FLOAT32":
            options = dict(operator.options)
            activation = options.pop("fused_activation_function")
            operator = replace(operator, options=Options(operator.options.table, **options))
        inputs = tuple(draft.widened(at, wider[at]) if at in wider else at for at in inputs)
        results = tuple(draft.like(at, wider[at]) if at in wider else at for at in outputs)
        draft.operators.append(replace(operator, inputs=inputs, outputs=results))
        for output, result in zip(outputs, results, strict=True):
            if output in wider:
                draft.narrow(draft.activated(result, activation), output)
