"""Running two models on the same inputs. `diff`, `test --converter` and `fuzz --converter` all judge by this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from circle_conformance.cases.reference import Reference
from circle_conformance.equivalence.criteria import Criteria, listed
from circle_conformance.equivalence.interface import TO_NHWC, counterparts, input_permutations, lsb_of, translated
from circle_conformance.equivalence.outputs import Difference, Pair, Side, difference
from circle_conformance.equivalence.trials import Trial
from circle_conformance.judging.comparison import STRICT, Comparison
from circle_conformance.judging.tolerance import TOO_WIDE, Tolerances
from circle_recipes.graph import Case
from circle_ref import CircleError, InvalidInputError, InvalidModelError, UndefinedResultError
from circle_ref.inner import TensorSpec, entry_point
from circle_ref.model import Model

_MOST_LSB_OF_A_ROUNDING = 2


class SecondModelError(InvalidInputError):
    """The second model cannot be called as the first is."""


@dataclass
class Outcome:
    trials: list[Trial] = field(default_factory=list)
    """Those for which the first model has a result."""
    outputs: list[Difference] = field(default_factory=list)
    breakdown: str | None = None
    """Why the second model has no result on the last of the trials."""
    notes: list[str] = field(default_factory=list)
    """The transpositions that were applied."""
    hint: str | None = None
    """What to state if the difference is intended."""

    @property
    def failure(self) -> tuple[str, Trial, int] | None:
        """The first problem, with its trial and the call in it."""
        if self.breakdown:
            return self.breakdown, self.trials[-1], len(self.trials[-1].calls) - 1
        for output in self.outputs:
            if pair := output.worst:
                return f"output {output.position}: {output.problem}", pair.trial, pair.step
        return None


def models_compared(
    first: Case, second: Model, trials: Iterable[Trial], criteria: Criteria, comparison: Comparison = STRICT
) -> Outcome:
    """The case gives the first model, its files and the arithmetic. What cannot be judged is raised as an error."""
    outcome = Outcome()
    pairs: dict[tuple[str | None, int, str], list[Pair]] = defaultdict(list)
    for trial, ours in _with_results(first, trials):
        outcome.trials.append(trial)
        try:
            for key, pair in _pairs(ours, _run_alike(ours, second, criteria), trial, criteria, comparison):
                pairs[key].append(pair)
        except CircleError as error:
            error.place = f"the second model, {error.place}".removesuffix(", ")
            if isinstance(error, InvalidInputError):
                raise SecondModelError(error.message, error.place) from None
            if not isinstance(error, InvalidModelError | UndefinedResultError):
                raise
            outcome.breakdown = str(error)
            return outcome
    outcome.outputs = [difference(at, name, each, criteria.min_sqnr) for (_, at, name), each in pairs.items()]
    if not pairs:
        raise InvalidInputError("the models have no outputs to compare")
    if not outcome.failure:
        _require_a_test(outcome.outputs, [pair for each in pairs.values() for pair in each])
    outcome.notes = list(_notes(first.model, second, outcome, criteria))
    outcome.hint = _rounding_hint(outcome, criteria) or _layout_hint(first, second, outcome, criteria, comparison)
    return outcome


def _require_a_test(outputs: list[Difference], pairs: list[Pair]) -> None:
    if any(each.expected.size for each in pairs) and not any(each.compared for each in pairs):
        raise InvalidInputError("the first model gives only NaN or infinity on seeded inputs; give inputs of your own")
    for output in outputs:
        if output.is_in_doubt:
            advice = "state what you accept with --tolerance, --rtol, --lsb or --min-sqnr"
            raise InvalidInputError(f"output {output.position} differs, but {TOO_WIDE}; {advice}")


def _with_results(first: Case, trials: Iterable[Trial]) -> Iterator[tuple[Trial, Reference]]:
    refusals: list[CircleError] = []
    shapes, has_result = None, False
    for trial in trials:
        try:
            reference = Reference(replace(first, calls=trial.calls))
        except (InvalidModelError, UndefinedResultError) as error:
            if not trial.is_made_up:
                raise
            refusals.append(error)
            continue
        has_result = True
        found = [[values.shape for values in call] for call in reference.outputs]
        if not trial.is_made_up:
            shapes = found
        # Further inputs must give the shapes that the given ones do, since a converter may rely on those.
        if shapes in (None, found):
            yield trial, reference
    if refusals and not has_result:
        raise refusals[0]


def _run_alike(ours: Reference, second: Model, criteria: Criteria) -> Reference:
    calls = []
    for call in ours.case.calls:
        entry, other = entry_point(ours.case.model, call.signature), entry_point(second, call.signature)
        if len(entry.outputs) != len(other.outputs):
            raise InvalidModelError(f"it has {len(other.outputs)} outputs, and the first has {len(entry.outputs)}")
        calls.append(translated(call, entry, other, criteria))
    return Reference(replace(ours.case, model=second, calls=tuple(calls)))


def _pairs(
    ours: Reference, theirs: Reference, trial: Trial, criteria: Criteria, comparison: Comparison
) -> Iterator[tuple[tuple[str | None, int, str], Pair]]:
    """By signature, position and name."""

    @cache
    def tolerances(reference: Reference) -> Tolerances:
        if isinstance(found := reference.tolerances(comparison), str):
            raise InvalidInputError(found)
        return found

    def side(reference: Reference, step: int, at: int) -> Side:
        model = reference.case.model
        entry = entry_point(model, trial.calls[step].signature)
        spec, values = TensorSpec(entry.output_tensors[at]), reference.outputs[step][at]
        return Side(spec, values, lsb_of(model, entry, at), lambda: tolerances(reference)[step][at])

    for step, call in enumerate(trial.calls):
        names, others = (entry_point(each.case.model, call.signature).output_names for each in (ours, theirs))
        for at, other in enumerate(counterparts(names, others)):
            pair = Pair(side(ours, step, at), side(theirs, step, other), criteria, trial, step)
            yield (call.signature, at, names[at]), pair


def _notes(first: Model, second: Model, outcome: Outcome, criteria: Criteria) -> Iterator[str]:
    signature = outcome.trials[0].calls[0].signature
    inputs = input_permutations(entry_point(first, signature), entry_point(second, signature), criteria)
    for side, permutations in ("inputs", inputs), ("outputs", [each.permutation for each in outcome.outputs]):
        for axes in dict.fromkeys(map(listed, filter(None, permutations))):
            yield f"{side} are permuted by {axes}"


def _rounding_hint(outcome: Outcome, criteria: Criteria) -> str | None:
    wrong = [output for output in outcome.outputs if output.problem]
    if not wrong or any(output.largest_error is None for output in wrong):
        return None
    steps = max((output.largest_error or 0) / output.lsb if output.lsb else np.inf for output in wrong)
    if steps <= _MOST_LSB_OF_A_ROUNDING + 0.01 and not criteria.allows_loss:
        return f"if the rewrite may round differently, give --lsb {np.ceil(steps - 0.01):g}"
    return None


def _layout_hint(
    first: Case, second: Model, outcome: Outcome, criteria: Criteria, comparison: Comparison
) -> str | None:
    """Where three axes have one size, a change of layout cannot be told from a lost TRANSPOSE, so the user must say."""
    shapes = [tensor.shape or () for tensor in first.model.inputs + first.model.outputs]
    is_ambiguous = any(len(shape) == 4 and len(set(shape[1:])) == 1 for shape in shapes)
    if not (outcome.failure and is_ambiguous) or criteria.permute_inputs or criteria.permute_outputs:
        return None
    for inputs, outputs in (TO_NHWC, TO_NHWC), (TO_NHWC, None), (None, TO_NHWC):
        stated = replace(criteria, permute_inputs=inputs, permute_outputs=outputs)
        with suppress(CircleError):
            if not models_compared(first, second, outcome.trials, stated, comparison).failure:
                flags = Criteria(permute_inputs=inputs, permute_outputs=outputs).arguments()
                return f"if the layout is meant to change, the models agree with {' '.join(flags)}"
    return None
