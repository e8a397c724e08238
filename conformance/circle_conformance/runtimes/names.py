"""The names by which runtimes are chosen. Each built-in one is a folder beside this file."""

from importlib.metadata import entry_points

from circle_conformance.profiles.files import FOLDERS, FORMER_NAMES, current_name
from circle_conformance.profiles.reading import load_profile
from circle_ref import InvalidInputError
from circle_ref.inner import ArithmeticSource

ENTRY_POINTS = "circle_conformance.runtimes"

BUILT_IN = (*FOLDERS, *FORMER_NAMES)


def adapter_named(name: str) -> str:
    """The adapter as "module:Class", for a built-in name, an entry point, or that form itself."""
    if name in BUILT_IN:
        return f"{__package__}.{FOLDERS[current_name(name)].name}:Adapter"
    if ":" in name:
        return name
    installed = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}
    if name not in installed:
        known = ", ".join([*FOLDERS, *installed])
        raise InvalidInputError(f"there is no runtime {name!r}; give module:Class, file.py:Class or one of {known}")
    return installed[name]


def install_hint(name: str) -> str:
    extra = load_profile(name).extra if name in BUILT_IN else None
    return f"; it comes with circle-ref's extra [{extra}]" if extra else ""


def traits_of(name: str) -> tuple[str, ArithmeticSource, bool, str, str]:
    """The `format`, `arithmetic`, `one_step`, `compare` and `precision` of a built-in adapter, from its profile."""
    profile = load_profile(name)
    return profile.file_format, profile.arithmetic, profile.compare != "exact", profile.compare, profile.precision
