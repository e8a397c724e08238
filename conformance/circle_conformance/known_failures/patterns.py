"""Matching patterns against many case ids, and finding patterns for a set of them."""

import fnmatch
import glob
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator

from circle_conformance.profiles.profile import literal_start


class Ids:
    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = sorted(ids)

    def matching(self, pattern: str) -> list[str]:
        start = literal_start(pattern)
        near = self._ids[bisect_left(self._ids, start) : bisect_left(self._ids, start + "\U0010ffff")]
        if start == pattern:
            return [id for id in near[:1] if id == pattern]
        return [id for id in near if fnmatch.fnmatchcase(id, pattern)]

    def patterns_for(self, wanted: Iterable[str], harmless: Collection[str] = ()) -> list[str]:
        """The widest patterns that match the wanted ids, and besides them only harmless ones."""
        wanted, patterns, covered = set(wanted), [], set[str]()
        for id in sorted(wanted):
            if id not in covered:
                for pattern in _wider_than(id):
                    matched = self.matching(pattern)
                    if len(wanted.intersection(matched)) > 1 and all(m in wanted or m in harmless for m in matched):
                        patterns.append(pattern)
                        covered.update(matched)
                        break
                else:
                    patterns.append(glob.escape(id))
        return patterns


def _wider_than(id: str) -> Iterator[str]:
    """The widest comes first."""
    operator, _, rest = glob.escape(id).partition("/")
    recipe, _, settings = rest.partition("/")
    if rest:
        yield f"{operator}/*"
    yield from (f"{operator}/*{setting}*" for setting in re.findall(r"dtype=\w+", settings))
    if settings:
        yield f"{operator}/{recipe}/*"
        yield from (f"{operator}/{recipe}/*{setting}*" for setting in settings.split(","))
