"""What cases cannot show: ATTENTION's effect on the caller's arrays, and RUN_MODEL's use of the file system."""

import numpy as np
import pytest

import circle_ref
from circle_recipes import Graph
from circle_recipes.families.circle_only.attention import position
from circle_ref.errors import InvalidInputError, InvalidModelError, MalformedFileError
from circle_ref.model.builder import Builder
from circle_ref.seeded import Stream

X = np.array([1, -2], np.float32)


def test_attention_updates_its_own_copy_of_the_caches():
    g = Graph(Stream("caches"))
    case = g.case("caches", position(g, 2))
    inputs = [each.copy() for each in case.calls[0].inputs]
    interpreter = circle_ref.Interpreter(case.model)
    interpreter.run(inputs)
    for given, original in zip(inputs, case.calls[0].inputs, strict=True):
        np.testing.assert_array_equal(given, original)
    for at in (4, 5):
        changed = interpreter.tensor(case.model.inputs[at].name) != inputs[at]
        assert changed.all(axis=(0, 2, 3)).tolist() == changed.any(axis=(0, 2, 3)).tolist() == [0, 0, 1, 0, 0]


def saved(path, *locations):
    """A model that calls each location in turn, or with none negates its input."""
    builder = Builder()
    x = builder.input("FLOAT32", (2,))
    for name, options in [("RUN_MODEL", {"location": each}) for each in locations] or [("NEG", None)]:
        y = builder.tensor("FLOAT32", (2,))
        builder.operator(name, [x], [y], options)
        x = y
    builder.outputs = [x]
    path.parent.mkdir(parents=True, exist_ok=True)
    circle_ref.save(builder.build(), path)
    return path


def run(source, **keywords):
    return circle_ref.run(circle_ref.load(source, **keywords), [X])[0].tolist()


def test_bytes_need_a_folder(tmp_path):
    saved(tmp_path / "parts/model.circle")
    content = saved(tmp_path / "main.circle", "model.circle").read_bytes()
    with pytest.raises(InvalidInputError, match="has no folder"):
        run(content)
    assert run(content, folder=tmp_path / "parts") == [-1, 2]


def test_links_that_stay_inside_are_followed(tmp_path):
    (tmp_path / "alias").symlink_to(saved(tmp_path / "real/main.circle", "link.circle").parent)
    (tmp_path / "real/link.circle").symlink_to(saved(tmp_path / "real/parts/callee.circle"))
    assert run(tmp_path / "alias/main.circle") == [-1, 2]


@pytest.mark.parametrize("location", ["file.circle", "folder/callee.circle", "../model-b/callee.circle"])
def test_nothing_outside_the_folder_is_called(tmp_path, location):
    outside, main = saved(tmp_path / "model-b/callee.circle"), saved(tmp_path / "model/main.circle", location)
    (main.parent / "file.circle").symlink_to(outside)
    (main.parent / "folder").symlink_to(outside.parent)
    with pytest.raises(InvalidModelError, match="leads out of the model's folder"):
        run(main)


def test_a_cycle_through_a_link_is_refused(tmp_path):
    saved(tmp_path / "middle.circle", "link.circle")
    (tmp_path / "link.circle").symlink_to(saved(tmp_path / "main.circle", "middle.circle"))
    with pytest.raises(InvalidModelError, match=r"cycle.*main.*middle.*main"):
        run(tmp_path / "main.circle")


@pytest.mark.parametrize("location", ["loop.circle", "x" * 5000], ids=["link to itself", "long name"])
def test_a_name_that_cannot_be_opened_is_refused(tmp_path, location):
    (tmp_path / "loop.circle").symlink_to("loop.circle")
    with pytest.raises(InvalidModelError, match="is not a file"):
        run(saved(tmp_path / "main.circle", location))


def test_a_damaged_callee_is_named(tmp_path):
    (tmp_path / "callee.circle").write_bytes(b"not a model")
    with pytest.raises(MalformedFileError, match=r"callee\.circle"):
        run(saved(tmp_path / "main.circle", "callee.circle"))


def test_each_interpreter_reads_a_callee_once(tmp_path):
    """Two callers share the callee, which is no cycle."""
    callee = saved(tmp_path / "callee.circle")
    saved(tmp_path / "middle.circle", "callee.circle")
    model = circle_ref.load(saved(tmp_path / "main.circle", "callee.circle", "middle.circle", "callee.circle"))
    interpreter = circle_ref.Interpreter(model)
    interpreter.run([X])
    callee.unlink()
    interpreter.reset()
    assert interpreter.run([X])[0].tolist() == [-1, 2]
    with pytest.raises(InvalidModelError, match="is not a file"):
        circle_ref.run(model, [X])
