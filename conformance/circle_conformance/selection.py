"""Where cases come from, and which of them are chosen."""

import difflib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from circle_conformance.cases.goldens import expected_outputs, output_problem
from circle_conformance.cases.reference import Reference, main_type
from circle_conformance.cases.user_cases import LeftOut, ModelRecipe, user_recipes
from circle_conformance.describing.facts import Facts, facts_of, with_model
from circle_conformance.export.reading import StoredCase, StoredReference, exported_recipes
from circle_conformance.levels import ALL, Grade, grade_of, is_within
from circle_conformance.levels.index import Entry, indexed
from circle_conformance.profiles import Profile, load_profile
from circle_golden.store import EDITION, Goldens
from circle_recipes.catalog import Recipe, all_recipes
from circle_recipes.graph import Case
from circle_ref import CircleError, InvalidInputError, UnsupportedError
from circle_ref.inner import ArithmeticSource, name_or_value, shipped_kernels_only
from circle_ref.model import types


class StaleGoldenError(InvalidInputError):
    """The reference departs from a golden, so neither can be used to judge a runtime."""


class NoResultError(UnsupportedError):
    """A case has a result, but not in the arithmetic that was asked for."""


@dataclass(frozen=True)
class Selection:
    recipes: Sequence[str] = ()
    """The user's own cases, in place of the suite's."""
    exported: str | None = None
    goldens: str | None = None
    operators: Sequence[str] = ()
    types: Sequence[str] = ()
    ids: Sequence[str] = ()
    shard: Sequence[int] = (1, 1)
    level: str = ALL
    excluded: Sequence[str] = ()
    profile: str | None = None

    @property
    def is_suite(self) -> bool:
        return not (self.recipes or self.exported)

    def kernels(self) -> AbstractContextManager[None]:
        """The block in which to run the cases. The suite's goldens hold for no user's kernel of the same name."""
        return shipped_kernels_only() if self.is_suite else nullcontext()

    @cached_property
    def _found(self) -> tuple[list[Recipe], list[LeftOut]]:
        if self.exported:
            return exported_recipes(Path(self.exported)), []
        return user_recipes(self.recipes) if self.recipes else (all_recipes(), [])

    @property
    def available(self) -> list[Recipe]:
        return self._found[0]

    @cached_property
    def _ids(self) -> set[str]:
        return {recipe.id for recipe in self.available}

    @cached_property
    def chosen(self) -> list[Recipe]:
        """A case's shard follows from its id alone, so that new cases move no others."""
        part, parts = self.shard
        in_shard = [each for each in self.available if zlib.crc32(ascii(each.id).encode()) % parts == part - 1]
        return list(self._matching(in_shard))

    def _matching(self, recipes: Sequence[Recipe]) -> Iterator[Recipe]:
        operators = [name.upper() for name in _split(self.operators)]
        self._require_matches(operators)
        labels = {label for name in _split(self.types) for label in _labels(name)}
        return (
            recipe
            for recipe in recipes
            if _matches(recipe.operator.upper(), operators)
            and (not self.ids or _has_id(recipe, self.ids))
            and self.is_in_scope(recipe)
            and (not labels or self.type_of(recipe) in labels)
        )

    def _may_be_within_level(self, recipe: Recipe) -> bool:
        """Only the index is asked here. `objection` judges any other case once it has run."""
        if self.level == ALL:
            return True
        entry = self.entry_of(recipe.id)
        return is_within(entry.grade.level(), self.level) if entry else not recipe.refusal

    def entry_of(self, id: str) -> Entry | None:
        """What the index knows of a case."""
        return indexed().get(id) if self.is_suite else None

    def type_of(self, recipe: Recipe, case: Case | None = None) -> str:
        entry = self.entry_of(recipe.id)
        return entry.type if entry else main_type(case or recipe.build(), recipe.operator)

    def grade_of(self, reference: Reference) -> Grade:
        entry = self.entry_of(reference.case.id)
        return entry.grade if entry else grade_of(reference)

    def facts(self, recipe: Recipe, reference: Reference, format: str | None) -> Facts:
        if isinstance(reference.case, StoredCase):
            return with_model(reference.case.facts, reference)
        entry = self.entry_of(recipe.id)
        edition = entry.edition if entry else EDITION if self.is_suite else 1
        facts = facts_of(recipe, self.grade_of(reference), format, edition, reference.confirmed_by)
        return with_model(facts, reference)

    def is_in_scope(self, recipe: Recipe) -> bool:
        """Whether the case is within the level, and not excluded."""
        return not _has_id(recipe, self.excluded) and self._may_be_within_level(recipe)

    @cached_property
    def claims(self) -> Profile | None:
        return load_profile(self.profile) if self.profile else None

    def objection(self, reference: Reference, format: str | None) -> str | None:
        """Why a chosen case is left out after all, for a runtime that takes this kind of file."""
        if self.level != ALL and (reason := self._beyond_level(self.grade_of(reference), format)):
            return reason
        reason = self.claims.objection(reference) if self.claims else None
        return f"Outside the profile. {reason}" if reason else None

    def early_objection(self, recipe: Recipe, format: str | None) -> str | None:
        """The same, as far as the index can tell without building the case."""
        entry = self.entry_of(recipe.id)
        return self._beyond_level(entry.grade, format) if entry else None

    def _beyond_level(self, grade: Grade, format: str | None) -> str | None:
        if is_within(grade.level(format), self.level):
            return None
        as_file = f" as .{format}" if grade.level() != grade.level(format) else ""
        return f"Beyond the level {self.level}{as_file}. {grade.reason}"

    def _require_matches(self, operators: Sequence[str]) -> None:
        """A misspelt name among right ones would otherwise go untested, unnoticed."""
        known = sorted({recipe.operator.upper() for recipe in self.available})
        for pattern in operators:
            if not any(fnmatchcase(name, pattern) for name in known):
                nearest = "".join(f"; the nearest is {name}" for name in difflib.get_close_matches(pattern, known, n=1))
                raise InvalidInputError(f"no case matches the operator {pattern!r}{nearest}")
        for pattern in (*self.ids, *self.excluded):
            if pattern not in self._ids and not any(fnmatchcase(id, pattern) for id in self._ids):
                raise InvalidInputError(f"no case matches the id {pattern!r}")

    @cached_property
    def cases(self) -> list[Recipe]:
        """The chosen cases that have a result. A shard may be empty, but it is an error if all shards are."""
        cases = [recipe for recipe in self.chosen if not recipe.refusal]
        if not cases and all(recipe.refusal for recipe in self._matching(self.available)):
            raise InvalidInputError("no case matches the selection")
        return cases

    @property
    def left_out(self) -> list[LeftOut]:
        """The files and folders among the sources that gave no case. A run or an export adds cases of its own."""
        return self._found[1]

    @cached_property
    def golden_store(self) -> Goldens | None:
        if self.goldens:
            return Goldens(self.goldens)
        return Goldens() if self.is_suite else None

    def reference(self, recipe: Recipe, arithmetic: ArithmeticSource) -> Reference:
        """The case with its expected outputs: those exported, else its golden's, else the interpreter's."""
        case = recipe.build()
        if isinstance(case, StoredCase):
            return StoredReference(case)
        try:
            reference = Reference(case, arithmetic)
        except CircleError as error:
            Reference(case)  # A case that fails in its own arithmetic too is at fault itself.
            raise NoResultError(f"in the arithmetic {arithmetic}, {error.message}") from error
        if self.golden_store and reference.arithmetic == name_or_value(case.arithmetic or "litert"):
            golden = self.golden_store.find(recipe.operator, recipe.id)
            if (problem := output_problem(reference, golden)) or golden is None:
                raise StaleGoldenError(f"{problem}; see circle-conformance golden check", recipe.id)
            reference.outputs, reference.confirmed_by = expected_outputs(reference, golden), golden.confirmed_by
        return reference


def may_lack_a_result(recipe: Recipe, error: CircleError) -> bool:
    """A model file among many may not run on seeded inputs. A Python recipe that does not run is a mistake."""
    is_model = isinstance(recipe, ModelRecipe) and not isinstance(error, StaleGoldenError)
    return is_model or isinstance(error, NoResultError)


def _split(listed: Sequence[str]) -> list[str]:
    return [name.strip() for names in listed for name in names.split(",")]


def _matches(text: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatchcase(text, pattern) for pattern in patterns)


def _has_id(recipe: Recipe, patterns: Sequence[str]) -> bool:
    """An id stands for itself, even if it holds a character that is special in a pattern."""
    return recipe.id in patterns or any(fnmatchcase(recipe.id, pattern) for pattern in patterns)


def _labels(name: str) -> list[str]:
    """A label stands for itself, and a schema name such as INT8 for its plain and its quantized form."""
    if types.has_values(name.upper()):
        label = types.label_of_type(name.upper())
        return [label, f"q{label}"]
    try:
        types.type_of_label(name)
    except KeyError:
        raise InvalidInputError(
            f"there is no type {name!r}; give a label such as f32 or qi8, or a schema name"
        ) from None
    return [name]
