"""Users' own cases: Python recipes, and model or test.recipe files on seeded inputs."""

import importlib
import importlib.util
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

import circle_ref
from circle_recipes.catalog import Recipe, recipes_in
from circle_recipes.graph import Call, Case
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import definition_name
from circle_ref.model import Model

_SUFFIXES = (".recipe", ".circle", ".tflite", ".zip")
_OTHER_SUFFIXES = (".lite", ".tfl", ".onnx", ".pb", ".tvn", ".task")
_IDENTIFIERS = (b"CIR0", b"TFL3")


class ModelRecipe(Recipe):
    """A case made from a model file."""


@dataclass(frozen=True)
class LeftOut:
    """A case, a file or a folder that takes no part in a run or an export."""

    id: str
    """A case's id, or the path of a file or folder."""
    reason: str


def user_recipes(sources: Sequence[str]) -> tuple[list[Recipe], list[LeftOut]]:
    """The cases, and what was passed over in the folders."""
    left_out: list[LeftOut] = []
    recipes = [recipe for source in sources for recipe in _recipes_of(source, left_out)]
    for id, count in Counter(recipe.id for recipe in recipes).items():
        if count > 1:
            raise InvalidInputError(f"{count} cases have the id {id}; to tell models apart, give a folder above them")
    return recipes, left_out


def _recipes_of(source: str, left_out: list[LeftOut]) -> list[Recipe]:
    path = Path(source)
    is_module_name = all(part.isidentifier() for part in source.split(".")) and path.suffix.lower() not in _SUFFIXES
    if not (path.exists() or is_module_name):
        raise InvalidInputError(f"there is no file or folder {source}")
    if path.suffix == ".py" or not path.exists():
        recipes = [replace(recipe, build=partial(_built, recipe)) for recipe in recipes_in(imported(source))]
    else:
        found = _models_under(path, left_out) if path.is_dir() else [path]
        recipes = [model_recipe(circle_ref.load(each), _name(each, path)) for each in found]
    if not recipes:
        passed_over = "".join(f"; left out {each.id}: {each.reason}" for each in left_out[-3:])
        raise InvalidInputError(f"{source} holds no cases{passed_over}")
    return recipes


def _built(recipe: Recipe) -> Case:
    try:
        return recipe.build()
    except CircleError as error:
        error.place = error.place or recipe.id
        raise
    except (Exception, SystemExit) as error:
        raise InvalidInputError(f"the recipe raised {type(error).__name__}: {error}", recipe.id) from error


def imported(source: str) -> ModuleType:
    """A module of the user's, by its name or its .py file."""
    path = Path(source)
    try:
        if path.suffix != ".py":
            package = source.partition(".")[0]
            # The working folder is searched only if it holds what was named, and it never hides an installed module.
            if package not in sys.modules and PathFinder.find_spec(package, [str(Path.cwd())]):
                sys.path.append(str(Path.cwd()))
            return importlib.import_module(source)
        name = f"circle_user_file:{path.resolve()}".replace(".", "_")
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec
            sys.path.append(str(path.resolve().parent))
            sys.modules[name] = importlib.util.module_from_spec(spec)
            # The loader's cached bytecode would hide an edit that keeps the file's size, within one second.
            exec(compile(path.read_bytes(), path.resolve(), "exec"), vars(sys.modules[name]))
        return sys.modules[name]
    except (Exception, SystemExit) as error:
        raise InvalidInputError(
            f"{source} is neither a path nor a module that loads ({type(error).__name__}: {error})"
        ) from error


def _models_under(folder: Path, left_out: list[LeftOut]) -> Iterator[Path]:
    """A package or a folder with a test.recipe counts as one model. A model that cannot be read is an error later."""
    if (folder / "metadata" / "MANIFEST").exists():
        yield folder
        return
    if (recipe := folder / "test.recipe").exists():
        others = (path for path in sorted(folder.rglob("*")) if path != recipe and _looks_like_a_model(path))
        left_out += (LeftOut(str(path), "a folder with a test.recipe counts as one model") for path in others)
        yield folder
        return
    for path in sorted(folder.iterdir()):
        has_suffix = path.suffix.lower() in _SUFFIXES
        if path.is_dir() and not path.is_symlink():
            yield from _models_under(path, left_out)
        elif has_suffix and not path.name.startswith("."):
            yield path
        elif path.is_dir():
            left_out.append(LeftOut(str(path), "a link to a folder is not followed; give it as a source of its own"))
        elif not path.exists():
            left_out.append(LeftOut(str(path), "the link leads nowhere"))
        elif has_suffix:
            left_out.append(LeftOut(str(path), "the file is hidden"))
        elif path.suffix == ".py":
            left_out.append(LeftOut(str(path), "a Python file runs only if it is given as a source of its own"))
        elif _looks_like_a_model(path):
            left_out.append(LeftOut(str(path), f"its suffix is none of {', '.join(_SUFFIXES)}"))


def _looks_like_a_model(path: Path) -> bool:
    if not path.is_file():
        return False
    if {suffix.lower() for suffix in path.suffixes} & {*_SUFFIXES, *_OTHER_SUFFIXES}:
        return True
    try:
        with path.open("rb") as file:
            return file.read(8)[4:] in _IDENTIFIERS
    except OSError:
        return True  # It may be one.


def _name(path: Path, root: Path) -> str:
    return path.resolve().name if path == root else path.relative_to(root).as_posix()


def model_recipe(model: Model, name: str, calls: Sequence[Call] | None = None) -> Recipe:
    """A case for a model. One that has a single kind of operator is filed under it, and any other under GRAPH."""
    names = {definition_name(operator) for graph in model.subgraphs for operator in graph.operators}
    operator = names.pop() if len(names) == 1 else "GRAPH"
    id = f"{operator}/{name}"
    return ModelRecipe(id, operator, partial(_case, id, model, calls))


def _case(id: str, model: Model, calls: Sequence[Call] | None) -> Case:
    return Case(id, model, tuple(calls or [Call(tuple(circle_ref.seeded_inputs(model)), is_seeded=True)]))
