"""Checks that a model survives being written and read."""

import importlib.util
from dataclasses import replace

from circle_conformance.cases.bindings import differences_from_bindings
from circle_ref import UnsupportedError, load
from circle_ref.inner import read_recipe, recipe_lines, to_bytes
from circle_ref.model.graph import Model
from circle_ref.model.versions import with_needed_versions

_HAS_LITERT = importlib.util.find_spec("ai_edge_litert") is not None


def assert_round_trip(model: Model) -> None:
    """Write, read and write gives an equal model and the same bytes, in each format that can hold the model.

    The generated bindings of the format's own makers must also find the same model in the written file.
    """
    refusals = []
    for format in ("circle", "tflite"):
        try:
            data = to_bytes(model, format)
        except UnsupportedError as error:
            refusals.append(error.message)
            continue
        read_back, expected = load(data), model if format == "circle" else with_needed_versions(model)
        assert read_back == expected, f"the model differs after it is written as .{format} and read"
        again = to_bytes(replace(read_back, misalignment=model.misalignment), format)
        assert again == data, f"writing the .{format} file a second time gives other bytes"
        if format == "circle" or _HAS_LITERT:
            differences = differences_from_bindings(expected, data)
            assert not differences, f"the generated bindings read another model from the .{format} file: {differences}"
    assert len(refusals) < 2, "; ".join(refusals)


def assert_recipe_round_trip(model: Model) -> None:
    """Writing the model as a recipe and reading that gives an equal model, down to how its data is stored."""
    read_back = read_recipe("\n".join(recipe_lines(model)))
    assert read_back == model, "the model differs after it is written as a recipe and read"
    assert _storage(read_back) == _storage(model), "the version or the place of some data differs after a recipe"


def _storage(model: Model) -> tuple[object, ...]:
    """What a file records but equality of models leaves out."""
    operators = [operator for subgraph in model.subgraphs for operator in subgraph.operators]
    appended = [buffer.appended for buffer in model.buffers if buffer.data is not None]
    return model.version, appended, [operator.custom_options_appended for operator in operators]
