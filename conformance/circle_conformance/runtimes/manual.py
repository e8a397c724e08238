"""The tables of the manual that follow from the runtimes' descriptions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from circle_conformance.levels import CORE, LEVELS, Grade
from circle_conformance.levels.declaring import RULES
from circle_conformance.levels.index import indexed
from circle_conformance.profiles import Fault, Profile, load_profile
from circle_conformance.profiles.files import FOLDERS
from circle_conformance.profiles.predicates import OF_OPERATORS, OF_TENSORS
from circle_conformance.profiles.profile import UNDEFINED
from circle_golden.confirmation import OUR_OWN_REWRITING
from circle_recipes.catalog import all_recipes

_KINDS = ("wrong", "crashed", "timed out", "unsupported", UNDEFINED)


def manual_tables() -> dict[str, str]:
    """Markdown, by the name of its passage."""
    adapters = [load_profile(name) for name in FOLDERS]
    return {
        "runtime-adapters": _adapters(adapters),
        "runtime-counts": _counts([profile for profile in adapters if profile.operators]),
        "runtime-faults": "\n\n".join(filter(None, map(_notable_faults, adapters))),
        "scoreboard": _scoreboard([profile for profile in adapters if profile.name != OUR_OWN_REWRITING]),
        "level-counts": _level_counts(),
        "level-rules": _level_rules(),
        "profile-predicates": _predicates(),
    }


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def _adapters(profiles: Sequence[Profile]) -> str:
    rows = []
    for each in profiles:
        extra = f"`{each.extra}`" if each.extra else f"none; install `{(each.command or each.name).split()[0]}`"
        traits = (f"`.{each.file_format}`", f"`{each.arithmetic}`", each.compare)
        rows.append((f"`{each.name}`", each.description, each.release, extra, *traits))
    return _table(("Name", "What runs", "Release", "Extra", "File", "Arithmetic", "Comparison"), rows)


def _counts(profiles: Sequence[Profile]) -> str:
    ids, rows = [recipe.id for recipe in all_recipes() if not recipe.refusal], []
    for each in profiles:
        kinds = Counter(fault.kind for fault in map(each.fault_of, ids) if fault)
        rows.append((f"`{each.name}`", len(each.operators or ()), *(kinds[kind] for kind in _KINDS)))
    return _table(("Runtime", "Operators claimed", *map(str.capitalize, _KINDS)), rows)


def _scoreboard(profiles: Sequence[Profile]) -> str:
    """Only runtimes that state their operators. A limit may refuse a claimed case, so no column counts passes."""
    rows = []
    for each in filter(lambda profile: profile.operators, profiles):
        format = each.file_format
        core = {id: one for id, one in indexed().items() if format in one.formats and one.grade.level(format) == CORE}
        claimed = sum(all(each.claims(*form.rsplit(":", 1)) for form in entry.forms) for entry in core.values())
        faults = [fault for fault in map(each.fault_of, core) if fault and fault.kind != "unsupported"]
        wrong = sum(fault.kind == "wrong" for fault in faults)
        numbers = len(core), claimed, wrong, len(faults) - wrong, len(set(faults))
        rows.append((f"`{each.name}`", each.release, *(f"{number:,}" for number in numbers)))
    headings = "Core cases", "With a kernel", "Wrong result", "Crash, hang or undefined", "Distinct faults"
    return _table(("Runtime", "Release", *headings), rows)


def _level_counts() -> str:
    counts = Counter(entry.grade.level() for entry in indexed().values())
    totals = accumulate(counts[level] for level in LEVELS)
    return ", ".join(f"`{level}` has {total:,}" for level, total in zip(LEVELS, totals, strict=True))


def _level_rules() -> str:
    def level(name: str) -> str:
        circle, tflite = (Grade(name).level(format) for format in ("circle", "tflite"))
        return circle if circle == tflite else f"{circle}; {tflite} as `.tflite`"

    return _table(("Level", "Rule"), sorted((level(name), rule.reason) for name, rule in RULES.items()))


def _notable_faults(profile: Profile) -> str:
    own = [fault for fault in profile.faults if fault.is_notable and fault.owner == profile.name]
    rows = sorted((_operators_of(fault), fault.reason, f"`{fault.example}`") for fault in own)
    return f"### {profile.name}\n\n{_table(('Operators', 'Fault', 'Case'), rows)}" if own else ""


def _operators_of(fault: Fault) -> str:
    if fault.condition and fault.condition.of_tensor:
        return "Any"
    names = sorted({pattern.partition("/")[0] for pattern in fault.cases} - {"GRAPH", "PATTERN"})
    if not names:
        return "Graphs"
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _predicates() -> str:
    named = (("an operator", OF_OPERATORS), ("a tensor", OF_TENSORS))
    rows = [(f"`{name}`", about, each.__doc__) for about, predicates in named for name, each in predicates.items()]
    return _table(("Name", "About", "Holds if"), rows)
