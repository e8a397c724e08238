"""One thing that is wrong or doubtful in a model, and where."""

from dataclasses import dataclass
from typing import Literal

from circle_ref.model import Model


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    rule: str
    """A short, stable name for the kind of finding."""
    message: str
    place: str = ""
    """The three indices below in words, with the operator's and the tensor's names."""
    subgraph: int | None = None
    operator: int | None = None
    tensor: int | None = None

    def __str__(self) -> str:
        return ": ".join(part for part in (self.severity, self.place, self.message) if part) + f" [{self.rule}]"


@dataclass(frozen=True)
class Place:
    model: Model
    subgraph: int | None = None
    operator: int | None = None
    tensor: int | None = None

    def __str__(self) -> str:
        if self.subgraph is None:
            return ""
        graph, parts = self.model.subgraphs[self.subgraph], [f"subgraph {self.subgraph}"]
        if self.operator is not None:
            operator = graph.operators[self.operator]
            parts.append(f"operator {self.operator} ({operator.name})")
        if self.tensor is not None:
            name = graph.tensors[self.tensor].name
            parts.append(f"tensor {self.tensor}" + (f" ({name!r})" if name else ""))
        return ", ".join(parts)

    def error(self, rule: str, message: str) -> Finding:
        return Finding("error", rule, message, str(self), self.subgraph, self.operator, self.tensor)

    def warning(self, rule: str, message: str) -> Finding:
        return Finding("warning", rule, message, str(self), self.subgraph, self.operator, self.tensor)
