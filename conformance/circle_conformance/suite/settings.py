"""What one run of the suite is asked to do. It travels to pytest, and on to its workers, as one JSON option."""

import json
import shlex
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from circle_conformance.judging.verdict import Result
from circle_conformance.known_failures import KnownFailures
from circle_conformance.profiles import Profile, load_profile
from circle_conformance.runners.choice import RuntimeChoice
from circle_conformance.runtimes.names import BUILT_IN
from circle_conformance.selection import Selection

OPTION = "--circle-settings"


@dataclass(frozen=True)
class Settings:
    selection: Selection = field(default_factory=Selection)
    runtime: RuntimeChoice = field(default_factory=RuntimeChoice)
    known_failures: str | None = None
    write_known_failures: str | None = None
    limits: dict[str, int] = field(default_factory=dict)
    write_profile: str | None = None

    def as_option(self) -> str:
        return f"{OPTION}={json.dumps(asdict(self))}"

    @cached_property
    def known(self) -> KnownFailures:
        """The user's list and the faults of the chosen profile. Without either, those of a built-in runtime."""
        claims = self.selection.claims
        if self.known_failures or (claims and claims.faults):
            return KnownFailures([Path(self.known_failures)] if self.known_failures else [], claims)
        built_in = self.built_in_profile
        return KnownFailures(profile=replace(claims, faults=built_in.faults) if claims and built_in else built_in)

    @cached_property
    def built_in_profile(self) -> Profile | None:
        """Its faults are those that the suite's cases show by the runtime's own standard of judging."""
        if not (self.selection.is_suite and self.runtime.runtime in BUILT_IN):
            return None
        profile = load_profile(self.runtime.runtime)
        keys = ("arithmetic", "compare", "precision")
        return profile if all(getattr(self.runtime, key) in (None, getattr(profile, key)) for key in keys) else None

    def gates(self, result: Result) -> bool:
        """Whether the known failures were written for an edition of the suite that had the case."""
        edition = result.facts.get("edition", 1)
        return bool(self.write_known_failures) or self.known.is_written_for(result.id, edition)

    def fails(self, result: Result) -> bool:
        """Whether a case fails the run. What the run writes down does not."""
        is_written_down = self.write_known_failures or (self.write_profile and result.kind == "unsupported")
        return result.surprise is not None and not is_written_down and self.gates(result)

    def reproduction(self, id: str) -> str:
        """The command that runs one case again."""
        words = ["circle-conformance", "test", *self.runtime.arguments()]
        if self.selection.exported:
            words += ["--exported", self.selection.exported]
        for source in self.selection.recipes:
            words += ["--recipes", source]
        if self.selection.goldens:
            words += ["--goldens", self.selection.goldens]
        for name, number in self.limits.items():
            words += ["--limit", f"{name}={number}"]
        return shlex.join([*words, "--id", id])


@cache
def parsed(text: str) -> Settings:
    fields = json.loads(text)
    return Settings(Selection(**fields.pop("selection", {})), RuntimeChoice(**fields.pop("runtime", {})), **fields)
