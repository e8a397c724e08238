"""Each kind of file that we read: how a damaged one is made, and what is then done with it.

A kind takes a source of randomness and an empty folder. It writes the files, and gives the steps to try in order.
"""

import argparse
import io
import json
import zipfile
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import damage
from model_damage import of_model

import circle_ref
from circle_conformance.cases.goldens import golden_problem, refreshed
from circle_conformance.cases.reference import Reference, main_type, save_files
from circle_conformance.cases.user_cases import model_recipe
from circle_conformance.export.reading import exported_recipes
from circle_conformance.export.writing import export
from circle_conformance.judging.comparison import Comparison
from circle_conformance.known_failures import KnownFailures
from circle_conformance.runners.runner import Runner, judge
from circle_conformance.selection import Selection
from circle_golden.store import Goldens
from circle_recipes.catalog import all_recipes
from circle_ref.cli import check, inspect, run
from circle_ref.formats import to_bytes
from circle_ref.formats.nnpackage import write_package
from circle_ref.formats.tensor_files import write_samples
from circle_ref.limits import Limits, limited_by

_LARGEST_SEED = 2000
"""Elements in a case's inputs. Exhaustive sweeps take long and add no structure."""


@cache
def _recipes():
    by_operator = defaultdict(list)
    for recipe in all_recipes():
        by_operator[recipe.operator].append(recipe)
    return list(by_operator.values())


@cache
def _reference_of(recipe):
    with limited_by(Limits()):
        case = recipe.build()
        return Reference(case) if sum(each.size for each in case.calls[0].inputs) <= _LARGEST_SEED else None


def _reference(random):
    """A case with a result. Every operator is equally likely."""
    while True:
        recipe = random.choice(random.choice(_recipes()))
        if not recipe.refusal and _reference_of(recipe):
            return _reference_of(recipe)


@cache
def _parser(command):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    return parser


def _command(command, *arguments):
    """A subcommand without the frame that would turn its errors into a line of text."""
    return lambda: command.main(_parser(command).parse_args(list(map(str, arguments))))


def _model_steps(random, path):
    arithmetic = random.choice(["litert", "litert", "luci", "micro", "real"])
    saved = path.with_name("saved" + random.choice([".circle", ".tflite", ".recipe"]))
    steps = {
        "load": partial(circle_ref.load, path),
        "run": _command(run, path, "--arithmetic", arithmetic),
        "check": _command(check, path),
        "inspect": _command(inspect, path, "--tensors"),
        "save": lambda: circle_ref.save(circle_ref.load(path), saved),
    }
    if random.random() < 0.2:  # Error bounds take several more runs.
        steps["bounds"] = lambda: Reference(model_recipe(circle_ref.load(path), "model").build()).bounds(
            Comparison("one-step")
        )
    return steps


def _damage_file(random, path, how):
    path.write_bytes(how(random, path.read_bytes()))


def model_bytes(format, random, folder):
    path = folder / f"model.{format}"
    path.write_bytes(damage.of_bytes(random, to_bytes(_reference(random).model, format)))
    return _model_steps(random, path)


def model_structure(format, random, folder):
    path, reference = folder / f"model.{format}", _reference(random)
    path.write_bytes(to_bytes(of_model(random, reference.model), format))
    save_files(reference.case, folder)
    return _model_steps(random, path)


def recipe_text(random, folder):
    path = folder / "test.recipe"
    circle_ref.save(_reference(random).model, path)
    _damage_file(random, path, damage.of_text)
    return _model_steps(random, path)


def _package(random, folder):
    reference = _reference(random)
    write_package(folder, reference.model, reference.case.calls[0].inputs, reference.outputs[0])
    return folder


def package_manifest(random, folder):
    """Two models, of which the first feeds the second."""
    package = folder / "package"
    (package / "metadata").mkdir(parents=True)
    model = _reference(random).model
    circle_ref.save(model, package / "a.circle")
    manifest = {
        "models": ["a.circle", "a.circle"],
        "model-types": ["circle", "circle"],
        "pkg-inputs": [f"{number}:0:{at}" for number in (0, 1) for at in range(number, len(model.inputs))],
        "pkg-outputs": ["1:0:0"],
        "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
    }
    (package / "metadata/MANIFEST").write_bytes(damage.of_json(random, json.dumps(manifest).encode()))
    return _model_steps(random, package)


def package_zip(random, folder):
    package, data = _package(random, folder / "package"), io.BytesIO()
    files = [path for path in sorted(package.rglob("*")) if path.is_file()]
    is_inside = random.random() < 0.3
    if is_inside:
        _damage_file(random, random.choice(files), damage.of_bytes)
    with zipfile.ZipFile(data, "w") as archive:
        for path in files:
            archive.writestr(zipfile.ZipInfo(str(path.relative_to(folder))), path.read_bytes(), zipfile.ZIP_DEFLATED)
    (folder / "package.zip").write_bytes(data.getvalue() if is_inside else damage.of_bytes(random, data.getvalue()))
    return _model_steps(random, folder / "package.zip")


class _Echo(Runner):
    """A runtime that takes the case's files, and gives what is expected."""

    def __init__(self, folder):
        self.name, self.folder = "echo", folder

    def run(self, case, model, expected):
        to_bytes(model)
        save_files(case, self.folder)
        return "ran", expected


def exported(name, random, folder):
    out = folder / "export"
    export(out, [_reference(random)], random.choice(["raw", "npz"]))
    _damage_file(random, next(out.rglob(name)), damage.of_json)

    def test():
        selection = Selection(exported=str(out), operators=["*"])
        for recipe in selection.cases:
            reference = selection.reference(recipe, "litert")
            main_type(reference.case, recipe.operator)
            judge(_Echo(folder), reference, reference.outputs, Comparison())
            for call in reference.case.calls:
                circle_ref.run(reference.model, call.inputs, signature=call.signature)

    return {"load": lambda: [recipe.build() for recipe in exported_recipes(out)], "run": test}


@cache
def _known_failure_lists():
    return [(Path(__file__).parents[1] / "stored" / "1" / "known.toml").read_bytes()]


def known_failures(random, folder):
    path, id = folder / "known.toml", _reference(random).case.id
    path.write_bytes(damage.of_text(random, random.choice(_known_failure_lists())))

    def match():
        known = KnownFailures([path])
        return known.entry_for(id), known.unmatched([id])

    return {"run": match}


def golden(random, folder):
    reference = _reference(random)
    id, operator = reference.case.id, reference.case.id.partition("/")[0]
    Goldens(folder).replace(operator, [refreshed(reference, None)])
    _damage_file(random, next(folder.iterdir()), damage.of_json_lines)
    store = Goldens(folder)
    return {
        "load": lambda: store.of(operator),
        "run": lambda: golden_problem(reference, store.of(operator).get(id)),
        "save": lambda: store.replace(operator, [*store.of(operator).values()]),
    }


def tensor_file(suffix, random, folder):
    reference = _reference(random)
    model, inputs = reference.model, reference.case.calls[0].inputs
    if not inputs or reference.case.calls[0].signature:
        raise circle_ref.UnsupportedError("the case has no inputs for subgraph 0")
    circle_ref.save(model, folder / "model.circle")
    if suffix == ".npy":
        paths = [folder / f"input{at}.npy" for at in range(len(inputs))]
        for path, values, tensor in zip(paths, inputs, model.inputs, strict=True):
            write_samples(path, [[values]], [tensor], "input")
    else:
        paths = [folder / f"input{suffix if suffix in ('.npz', '.h5') else ''}"]
        write_samples(paths[0], [inputs] * (random.randint(1, 2) if suffix == ".h5" else 1), model.inputs, "input")
    victim = random.choice(sorted(path for path in folder.glob("input*") if path.suffix == suffix))
    _damage_file(random, victim, {".shape": damage.of_text, ".npy": _of_npy}.get(suffix, damage.of_bytes))
    out = folder / random.choice(["out.npz", "out.npy", "out.h5", "out"])
    return {"run": _command(run, folder / "model.circle", *paths, "--out", out)}


def _of_npy(random, data):
    header, newline, values = data[10:].partition(b"\n")
    if random.random() < 0.5:
        header = damage.of_text(random, header)[:60000] + newline
        return data[:8] + len(header).to_bytes(2, "little") + header + values
    return damage.of_bytes(random, data)


KINDS = {
    ".circle, blind": (partial(model_bytes, "circle"), 10),
    ".tflite, blind": (partial(model_bytes, "tflite"), 6),
    ".circle, structured": (partial(model_structure, "circle"), 42),
    ".tflite, structured": (partial(model_structure, "tflite"), 14),
    "recipe": (recipe_text, 8),
    "package manifest": (package_manifest, 2),
    "package zip": (package_zip, 1),
    "export manifest": (partial(exported, "manifest.json"), 1),
    "case.json": (partial(exported, "case.json"), 2),
    "known failures": (known_failures, 2),
    "golden": (golden, 4),
    ".npy": (partial(tensor_file, ".npy"), 2),
    ".npz": (partial(tensor_file, ".npz"), 2),
    ".h5": (partial(tensor_file, ".h5"), 2),
    "raw": (partial(tensor_file, ""), 1),
    ".shape": (partial(tensor_file, ".shape"), 1),
}
"""Each kind, with its share in a hundred files."""
