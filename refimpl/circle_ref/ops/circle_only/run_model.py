"""RUN_MODEL, and the rules on which files a model may call."""

import os
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path
from weakref import WeakKeyDictionary

from circle_ref.dispatch import Context, Operand, kernel
from circle_ref.entry import entry_point, fits
from circle_ref.errors import CircleError, InvalidInputError, UnsupportedError, require
from circle_ref.formats.files import load
from circle_ref.model import Model

_callers: ContextVar[tuple[Context, ...]] = ContextVar("callers", default=())
"""The models that are waiting for a callee, outermost first."""
_loaded: WeakKeyDictionary[Context, dict[Path, Model]] = WeakKeyDictionary()
"""The callees of each interpreter. They are not among its state, because a reset must not read the files again."""


@kernel("RUN_MODEL", types=(), source="the schema; onert runs only NPU binaries, so calling a model is our own reading")
def run_model(*values: Operand, location: str | None, signature: str | None, context: Context) -> list[Operand]:
    """Run the .circle or .tflite model at `location` on the values, and give its outputs.

    Values are bound by position to subgraph 0, or to the `signature` if one is named. They must have the shapes that
    the callee declares, and are requantized where scales differ. The callee keeps its state until the caller is reset.

    `location` is relative to the calling model's folder, and with all links followed it must lie inside that folder.
    A model may not call itself, directly or through others. Each file is read once for each interpreter.
    """
    callers = (*_callers.get(), context)
    path = _callee_path(context.model, location or "")
    running = [Path(os.path.realpath(each.model.path or "")) for each in callers]
    require(path not in running, f"models call each other in a cycle: {[each.name for each in (*running, path)]}")
    loaded = _loaded.setdefault(callers[0], {})
    if path not in loaded:
        require(os.path.isfile(path), f"location {location!r} is not a file")  # noqa: PTH113, it never raises
        loaded[path] = load(path)
    token = _callers.set(callers)
    try:
        _require_inputs(loaded[path], signature or None, values)
        return context.call_model(loaded[path], signature or None, values)
    except CircleError as error:
        error.place = error.place and f"{location!r}, {error.place}"
        raise
    finally:
        _callers.reset(token)


def _callee_path(caller: Model, location: str) -> Path:
    require(location and "\0" not in location, f"location {location!r} is not a file name")
    if ";" in location:
        raise UnsupportedError(f"location {location!r} is a list of files, which only onert's NPU backend takes")
    if location.lower().endswith(".tvn"):
        raise UnsupportedError(f"location {location!r} is an NPU binary, not a model")
    require(not Path(location).is_absolute(), f"location {location!r} must be relative to the model's folder")
    if caller.path is None:
        raise InvalidInputError(f"the model has no folder to find {location!r} in; give circle_ref.load a folder")
    folder = os.path.realpath(caller.path.parent)
    path = Path(os.path.realpath(Path(folder, location)))
    require(path.is_relative_to(folder), f"location {location!r} leads out of the model's folder")
    return path


def _require_inputs(callee: Model, signature: str | None, values: Sequence[Operand]) -> None:
    tensors = entry_point(callee, signature).input_tensors
    require(len(values) == len(tensors), f"the callee takes {len(tensors)} inputs, not {len(values)}")
    for position, (value, tensor) in enumerate(zip(values, tensors, strict=True)):
        if (declared := tensor.declared_shape) is not None:
            rule = f"the callee's input {position} must have shape {list(declared)}, not {list(value.shape)}"
            require(fits(value.shape, declared), rule)
