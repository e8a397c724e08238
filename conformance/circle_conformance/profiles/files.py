"""Finding and parsing the TOML files that describe runtimes, and the errors for what is mistyped in them."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from circle_ref import MalformedFileError
from circle_ref.inner import no_such

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")

FOLDERS = {
    path.parent.name.replace("_", "-"): path.parent
    for path in sorted((Path(__file__).parents[1] / "runtimes").glob("*/profile.toml"), key=lambda path: path.parent)
}
"""The folder of each built-in runtime, by its name."""
FORMER_NAMES = {"micro": "tflite-micro"}
"""These still work, and older goldens record confirmations under them."""

_KINDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false", dict: "a table"}


def current_name(name: str) -> str:
    return FORMER_NAMES.get(name, name)


def parsed(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8-sig"))


def known(word: Any, words: Collection[str], what: str) -> str:
    """The word, if it is one of the words."""
    if isinstance(word, str) and word in words:
        return word
    raise MalformedFileError(no_such(what, word, words))


def typed(value: Any, kind: type[T], key: str) -> T:
    if type(value) is not kind:
        raise MalformedFileError(f"{key} must be {_KINDS[kind]}, not {value!r}")
    return value


def listed(value: Any, kind: type[T], key: str) -> tuple[T, ...]:
    """A list, or one value in its place."""
    return tuple(typed(each, kind, key) for each in (value if isinstance(value, list) else [value]))


def words(value: Any, key: str) -> tuple[str, ...]:
    """Names, as a list or as one text with spaces or commas between."""
    found = tuple(word for text in listed(value, str, key) for word in text.replace(",", " ").split())
    if not found:
        raise MalformedFileError(f"{key} must not be empty")
    return found
