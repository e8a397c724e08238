"""The fields of a model and a subgraph that a recipe gives just as the schema does."""

from dataclasses import replace

from circle_ref.formats.flatbuffer.description import Table
from circle_ref.formats.tables import CIRCLE


def _part_of(table: Table, title: str, *names: str) -> Table:
    return Table(title, dict, [field for field in table.fields if field.name in names])


def _model() -> Table:
    names = ("description", "metadata_buffer", "metadata", "external_buffer_groups", "external_buffers")
    # `version` is taken by the version of the recipe format.
    version = replace(CIRCLE.model.field_at[0], name="model_version")
    return Table("recipe", dict, [*_part_of(CIRCLE.model, "", *names).fields, version])


MODEL = _model()
SUBGRAPH = _part_of(CIRCLE.subgraph, "graph", "data_format", "debug_metadata_index")

GRAPH_VECTORS = {"operand": "tensors", "operation": "operators", "input": "inputs", "output": "outputs"}
"""The recipe's name and the schema's for each vector of a subgraph."""


def default_graph_name(index: int) -> str:
    return f"sub_{index}" if index else "main"
