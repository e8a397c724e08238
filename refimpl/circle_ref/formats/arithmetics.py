"""Arithmetics as TOML files. The presets are such files too, apart from `litert`, which is the defaults."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from circle_ref.errors import InvalidInputError, UnsupportedError
from circle_ref.formats.foreign import reading
from circle_ref.formats.opening import read_input
from circle_ref.quantization.arithmetic import CHOICES, TYPES, Arithmetic, Site
from circle_ref.quantization.rules import RULES, Rule, require_choice

ArithmeticSource = str | os.PathLike[str] | Arithmetic
"""The name of a preset, a file, or the value itself."""

FORMAT = 1
PRESETS = ("litert", "luci", "tflite-micro", "real", "xnnpack", "litert-optimized", "single-rounding")
_NAMES = {name: name for name in PRESETS} | {"micro": "tflite-micro"}
_PRESET_FOLDER = Path(__file__).parents[1] / "quantization" / "presets"
_MOST_EXTENDED = 32


def load_arithmetic(source: ArithmeticSource) -> Arithmetic:
    """The arithmetic of a preset's name, or of a TOML file."""
    return _found(source, Path(), ())


def name_or_value(source: ArithmeticSource, folder: Path = Path()) -> str | Arithmetic:
    """A preset's name if the arithmetic equals that preset, else its value. So a name never stands for two things."""
    if isinstance(source, str) and source in _NAMES:
        return _NAMES[source]
    value = _found(source, folder, ())
    if name := next((name for name in PRESETS if _preset(name) == value), None):
        return name
    return replace(value, name=f"{value.name} (changed)") if value.name in _NAMES else value


@cache
def _preset(name: str) -> Arithmetic:
    return Arithmetic(name) if name == "litert" else _read(_PRESET_FOLDER / f"{name}.toml", ())


def _found(source: ArithmeticSource, folder: Path | None, extending: tuple[Path, ...]) -> Arithmetic:
    """Without a folder, no file is looked for."""
    if isinstance(source, Arithmetic):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InvalidInputError(f"an arithmetic is a name, a file or an Arithmetic, not {source!r}")
    if isinstance(source, str) and source in _NAMES:
        return _preset(_NAMES[source])
    if folder is None or not (Path(source).suffix or os.path.isfile(folder / source)):  # noqa: PTH113
        raise InvalidInputError(
            f"there is no arithmetic {str(source)!r}; choose from {', '.join(PRESETS)}, or give a TOML file"
        )
    return _read(folder / source, extending)


def _read(path: Path, extending: tuple[Path, ...]) -> Arithmetic:
    if sys.version_info >= (3, 11):  # slow to import
        import tomllib
    else:
        import tomli as tomllib

    with reading(path, "TOML file"):
        if path.resolve() in extending:
            raise InvalidInputError("arithmetics extend each other in a cycle, which comes back to this file")
        if len(extending) > _MOST_EXTENDED:
            raise InvalidInputError(f"a chain of files that extend each other may have at most {_MOST_EXTENDED}")
        if not (document := tomllib.loads(read_input(path).decode("utf-8-sig"))):
            raise InvalidInputError('it is empty; for the default arithmetic, write extends = "litert"')
        return arithmetic_from({"name": path.stem} | document, path.parent, (*extending, path.resolve()))


def arithmetic_from(
    document: Mapping[str, Any], folder: Path | None = None, extending: tuple[Path, ...] = ()
) -> Arithmetic:
    """From the content of a file in this folder."""
    if document.get("format", FORMAT) != FORMAT:
        raise UnsupportedError(f"it has format {document['format']!r}; this release reads {FORMAT}")
    for key in document:
        if key in ("rule", "operators", "types", *(each.name for each in fields(Rule))):
            raise InvalidInputError(f"{key} must stand below [[requantize]]")
        require_choice("key", key, ("format", "name", "extends", "requantize", *CHOICES))
    base = _found(document.get("extends", "litert"), folder, extending)
    arithmetic = replace(base, **{key: value for key, value in document.items() if key in ("name", *CHOICES)})
    tables = document.get("requantize", [])
    for number, table in enumerate(tables if isinstance(tables, list) else [tables], 1):
        with reading(f"requantize {number}", "table"):
            if not isinstance(table, dict):
                raise InvalidInputError(f"it must be a table that begins with [[requantize]], not {table!r}")
            if misplaced := sorted(table.keys() & {"name", "extends", *CHOICES}):
                raise InvalidInputError(f"{misplaced[0]} must stand above the first [[requantize]]")
            arithmetic = arithmetic.with_rule(**table)
    return arithmetic


def arithmetic_document(arithmetic: Arithmetic) -> dict[str, Any]:
    """The content of a file that states every choice, and so depends on no preset."""
    usual = Counter(arithmetic.rules.values()).most_common(1)[0][0]
    others = {site: rule for site, rule in arithmetic.rules.items() if rule != usual}
    tables = [rule_table(usual), *(sites | rule_table(rule) for sites, rule in _grouped(others))]
    choices = {key: getattr(arithmetic, key) for key in CHOICES}
    return {"format": FORMAT, "name": arithmetic.name, **choices, "requantize": tables}


def rule_table(rule: Rule) -> dict[str, Any]:
    """The keys that give this rule, whatever rule they replace."""
    if name := next((name for name, named in RULES.items() if named == rule), None):
        return {"rule": name}
    rounding = list(rule.rounding) if len(rule.rounding) > 1 else rule.rounding[0]
    details = {each.name: value for each in fields(Rule) if (value := getattr(rule, each.name)) != each.default}
    return details | {"rounding": rounding, "scales": rule.scales}


def _grouped(rules: Mapping[Site, Rule]) -> Iterator[tuple[dict[str, Any], Rule]]:
    types: dict[tuple[Rule, int, str], list[str]] = defaultdict(list)
    for (operator, type, accumulator), rule in rules.items():
        types[rule, accumulator, operator].append(type)
    operators: dict[tuple[Rule, int, str], list[str]] = defaultdict(list)
    for (rule, accumulator, operator), labels in types.items():
        operators[rule, accumulator, " ".join(sorted(labels, key=TYPES.index))].append(operator)
    for (rule, accumulator, text), names in operators.items():
        yield {"operators": " ".join(names), "types": text, "accumulator": accumulator}, rule
