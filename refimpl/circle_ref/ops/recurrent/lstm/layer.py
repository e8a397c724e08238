"""An LSTM's operands, gathered by gate, and the rules on their presence and shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from circle_ref.dispatch import Array, State, TensorSpec
from circle_ref.errors import InvalidModelError, require
from circle_ref.shapes import require_rank, require_shape

T = TypeVar("T", bound=State | TensorSpec)

GATES = ("input", "forget", "cell", "output")
_NOTHING = (None,) * len(GATES)


@dataclass(frozen=True)
class Gate(Generic[T]):
    name: str
    input_weights: tuple[T, ...]
    """The matrix for x, and then that for the auxiliary input if there is one."""
    recurrent_weights: T
    peephole: T | None
    bias: T
    norm_weights: T | None


@dataclass(frozen=True)
class Layer(Generic[T]):
    """One direction of an LSTM. It holds operands while running, and their specs while a kernel is being chosen."""

    gates: dict[str, Gate[T]]
    """By name. The input gate is missing if it is coupled to the forget gate (CIFG)."""
    projection_weights: T | None
    projection_bias: T | None
    output_state: T
    cell_state: T

    @property
    def has_aux_weights(self) -> bool:
        return len(self.gates["forget"].input_weights) == 2


def single_layer(operands: Sequence[T | None]) -> Layer[T]:
    """The layer in the operands after x of LSTM or UNIDIRECTIONAL_SEQUENCE_LSTM."""
    operands = _filled(operands, 23)
    return _layer(operands[:17], states=operands[17:19], norm_weights=operands[19:], aux_weights=_NOTHING)


def two_layers(operands: Sequence[State | None]) -> tuple[Layer[State], Layer[State], State | None]:
    """The forward and backward layers and the auxiliary input of BIDIRECTIONAL_SEQUENCE_LSTM."""
    operands = _filled(operands, 47)
    forward = _layer(operands[:17], states=operands[34:36], norm_weights=_NOTHING, aux_weights=operands[39:43])
    backward = _layer(operands[17:34], states=operands[36:38], norm_weights=_NOTHING, aux_weights=operands[43:])
    require(forward.has_aux_weights == backward.has_aux_weights, "both directions or none must have auxiliary weights")
    return forward, backward, operands[38]


def _filled(operands: Sequence[T | None], count: int) -> list[T | None]:
    require(len(operands) <= count, f"it takes at most {count + 1} operands, not {len(operands) + 1}")
    return [operands[at] if at < len(operands) else None for at in range(count)]


def _layer(
    weights: Sequence[T | None],
    states: Sequence[T | None],
    norm_weights: Sequence[T | None],
    aux_weights: Sequence[T | None],
) -> Layer[T]:
    input_weights, recurrent_weights, biases = weights[0:4], weights[4:8], weights[11:15]
    peepholes = [weights[8], weights[9], None, weights[10]]
    gates: dict[str, Gate[T]] = {}
    for at, name in enumerate(GATES):
        if name == "input" and not (input_weights[at] or recurrent_weights[at] or biases[at]):
            continue
        gates[name] = Gate(
            name,
            (_present(input_weights[at], f"the {name} gate's input weights"), *filter(None, [aux_weights[at]])),
            _present(recurrent_weights[at], f"the {name} gate's recurrent weights"),
            peepholes[at],
            _present(biases[at], f"the {name} gate's bias"),
            norm_weights[at],
        )
    _require_all_or_none("peepholes", [bool(gate.peephole) for gate in gates.values() if gate.name != "cell"])
    _require_all_or_none("normalization weights", [bool(gate.norm_weights) for gate in gates.values()])
    _require_all_or_none("auxiliary weights", [len(gate.input_weights) == 2 for gate in gates.values()])
    projection_weights, projection_bias = weights[15:]
    require(projection_weights or not projection_bias, "a projection bias needs projection weights")
    output_state, cell_state = _present(states[0], "the output state"), _present(states[1], "the cell state")
    return Layer(gates, projection_weights, projection_bias, output_state, cell_state)


def _present(operand: T | None, name: str) -> T:
    if operand is None:
        raise InvalidModelError(f"{name} must not be absent")
    return operand


def _require_all_or_none(name: str, present: Sequence[bool]) -> None:
    require(all(present) or not any(present), f"all gates or none must have {name}")


def state_shapes(layer: Layer[State], sequences: Sequence[Array]) -> tuple[tuple[int, int], tuple[int, int]]:
    """Check every operand's shape, and give those of the output state and the cell state."""
    batch, cells = sequences[0].shape[1], layer.gates["forget"].bias.values.size
    require(cells > 0, "it must have at least one cell")
    outputs = cells
    if layer.projection_weights:
        require_rank(layer.projection_weights.values, "the projection weights", 2)
        outputs = layer.projection_weights.shape[0]
        require_shape(layer.projection_weights.values, "the projection weights", (outputs, cells))
    if layer.projection_bias:
        require_shape(layer.projection_bias.values, "the projection bias", (outputs,))
    for gate in layer.gates.values():
        _check_gate(gate, [sequence.shape[2] for sequence in sequences], cells, outputs)
    for name, state, size in (("output", layer.output_state, outputs), ("cell", layer.cell_state, cells)):
        require(state.values.size == batch * size, f"the {name} state must hold {batch} rows of {size} elements")
    return (batch, outputs), (batch, cells)


def _check_gate(gate: Gate[State], features: Sequence[int], cells: int, outputs: int) -> None:
    owner = f"the {gate.name} gate's"
    for weights, size in zip(gate.input_weights, features, strict=True):
        require_shape(weights.values, f"{owner} input weights", (cells, size))
    is_diagonal = gate.recurrent_weights.values.ndim == 1 and cells == outputs
    recurrent_shape = (cells,) if is_diagonal else (cells, outputs)
    require_shape(gate.recurrent_weights.values, f"{owner} recurrent weights", recurrent_shape)
    for name, vector in (
        ("peephole", gate.peephole),
        ("bias", gate.bias),
        ("normalization weights", gate.norm_weights),
    ):
        if vector:
            require_shape(vector.values, f"{owner} {name}", (cells,))
