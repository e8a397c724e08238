"""Reading a profile, with those that it extends and with their faults."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from circle_conformance.judging.comparison import MODES, PRECISIONS
from circle_conformance.judging.verdict import FAILURES
from circle_conformance.profiles import vocabulary
from circle_conformance.profiles.conditions import KEYS, Condition, condition_from
from circle_conformance.profiles.files import FOLDERS, current_name, known, listed, parsed, typed
from circle_conformance.profiles.profile import UNDEFINED, Fault, Limit, Profile
from circle_ref import InvalidInputError, MalformedFileError, UnsupportedError
from circle_ref.inner import name_or_value, reading

T = TypeVar("T")

FORMAT = 1
_CHOICES = {"file_format": ("circle", "tflite"), "compare": MODES, "precision": PRECISIONS}
_TEXTS = ("name", "description", "release", "extra", "command", "download", "arithmetic", *_CHOICES)


def load_profile(source: str | os.PathLike[str]) -> Profile:
    """The profile of a built-in runtime, or the one in a file."""
    return _found(source, Path(), ())


@cache
def _built_in(name: str) -> Profile:
    return _read(FOLDERS[name] / "profile.toml", name, ())


def _found(source: str | os.PathLike[str], folder: Path, extending: tuple[Path, ...]) -> Profile:
    if isinstance(source, str) and current_name(source) in FOLDERS:
        return _built_in(current_name(source))
    path = folder / source
    if not (path.suffix or path.is_file()):
        raise InvalidInputError(
            f"there is no profile {str(source)!r}; give a file, or choose from {', '.join(FOLDERS)}"
        )
    if path.resolve() in extending:
        raise MalformedFileError(f"profiles extend each other in a cycle, which comes back to {path}")
    return _read(path, path.resolve().parent.name if path.stem == "profile" else path.stem, extending)


def _read(path: Path, name: str, extending: tuple[Path, ...]) -> Profile:
    with reading(path, "TOML file"):
        document = _document(path, (*_TEXTS, "extends", "faults", "operators", "limit", "lifts"))
        if not document:
            raise MalformedFileError("it is empty; for a profile that claims everything, write format = 1")
        base = Profile()
        if "extends" in document:
            base = _found(typed(document["extends"], str, "extends"), path.parent, (*extending, path.resolve()))
        texts: dict[str, Any] = {"name": name}
        texts |= {key: typed(document[key], str, key) for key in _TEXTS if key in document}
        for key in sorted(_CHOICES.keys() & texts.keys()):
            known(texts[key], _CHOICES[key], key)
        if "arithmetic" in texts:
            texts["arithmetic"] = name_or_value(texts["arithmetic"], path.parent)
        reasons = [limit.reason for limit in base.limits]
        lifted = [
            known(reason, reasons, "inherited limit") for reason in listed(document.get("lifts", []), str, "lifts")
        ]
        inherited = [limit for limit in base.limits if limit.reason not in lifted]
        profile = replace(
            base,
            **texts,
            stated=base.stated | texts.keys(),
            operators=_operators(document["operators"], base) if "operators" in document else base.operators,
            limits=(*inherited, *_tables(document, "limit", _limit)),
        )
        if "faults" not in document:
            return profile
        return _with_faults(profile, path.parent / typed(document["faults"], str, "faults"))


def _document(path: Path, keys: tuple[str, ...]) -> dict[str, Any]:
    document = parsed(path)
    format = document.pop("format", FORMAT)
    if format in _CHOICES["file_format"]:
        raise MalformedFileError(f'format is the version of this file; write file_format = "{format}"')
    if format != FORMAT:
        raise UnsupportedError(f"it has format {format!r}; this release reads {FORMAT}")
    for key in document:
        known(key, keys, "key")
    return document


def _operators(table: Any, base: Profile) -> dict[str, tuple[str, ...]]:
    given: dict[str, Any] = {}
    for name, value in typed(table, dict, "operators").items():
        if name in (*_TEXTS, "extends", "faults", "lifts"):
            raise MalformedFileError(f"{name} must stand above [operators]")
        # TOML reads CUSTOM.Erf without quotes as a table in a table.
        is_dotted = isinstance(value, dict) and name.endswith(("CUSTOM", "CUSTOM_CALL"))
        given |= {f"{name}.{custom}": each for custom, each in value.items()} if is_dotted else {name: value}
    own = {vocabulary.operator(name): vocabulary.forms(forms, name) for name, forms in given.items()}
    return {name: forms for name, forms in {**(base.operators or {}), **own}.items() if forms != (vocabulary.NONE,)}


def _tables(document: Mapping[str, Any], key: str, read: Callable[[dict[str, Any]], T]) -> list[T]:
    found = []
    for number, table in enumerate(listed(document.get(key, []), dict, key), 1):
        try:
            found.append(read(table))
        except MalformedFileError as error:
            raise MalformedFileError(error.message, f"{key} {number}") from None
    return found


def _condition(table: Mapping[str, Any], others: tuple[str, ...]) -> Condition | None:
    keys = {key: value for key, value in table.items() if known(key, (*KEYS, *others), "key") in KEYS}
    return condition_from(keys) if keys else None


def _limit(table: Mapping[str, Any]) -> Limit:
    condition = _condition(table, ("reason", "rule", "quiet"))
    if condition is None or not condition.text:
        raise MalformedFileError("it must have a condition besides its operators")
    if condition.of_values:
        raise MalformedFileError("a limit cannot depend on values; state it as a fault")
    reason = typed(table.get("reason", f"It refuses this: {condition.text}."), str, "reason")
    rule, is_quiet = typed(table.get("rule", "limit"), str, "rule"), typed(table.get("quiet", False), bool, "quiet")
    return Limit(reason, condition, rule, is_quiet)


def _with_faults(profile: Profile, path: Path) -> Profile:
    with reading(path, "TOML file"):
        document = _document(path, ("lacks", "fault"))
        lacks = listed(document.get("lacks", []), str, "lacks")
        own = [replace(fault, owner=profile.name) for fault in _tables(document, "fault", _fault)]
    return replace(profile, faults=(*own, *(_sparing(fault, lacks) for fault in profile.faults)))


def _sparing(fault: Fault, lacks: tuple[str, ...]) -> Fault:
    """Only the patterns that may concern the fault are kept, since each is compiled with it."""
    starts = {pattern.partition("/")[0] for pattern in fault.cases}
    is_wide = any(re.search(r"[*?[]", start) for start in starts)
    near = [each for each in lacks if is_wide or re.search(r"^[^/]*[*?[]", each) or each.partition("/")[0] in starts]
    return replace(fault, spared=(*fault.spared, *near))


def _fault(table: Mapping[str, Any]) -> Fault:
    condition = _condition(table, ("reason", "kind", "cases", "rule", "error", "covers_all", "notable"))
    cases = listed(table.get("cases", []), str, "cases")
    if not ("kind" in table and typed(table.get("reason", ""), str, "reason").strip() and (cases or condition)):
        raise MalformedFileError("it must have a reason, a kind, and cases or a condition")
    if table.keys() & {"rule", "error", "covers_all"} and not condition:
        raise MalformedFileError("rule, error and covers_all need a condition")
    error = table.get("error", Fault.error)
    return Fault(
        table["reason"],
        known(table["kind"], (*FAILURES, UNDEFINED), "kind"),
        cases,
        condition,
        typed(table["rule"], str, "rule") if "rule" in table else None,
        error if type(error) is int else typed(error, float, "error"),
        typed(table.get("covers_all", False), bool, "covers_all"),
        typed(table.get("notable", False), bool, "notable"),
    )
