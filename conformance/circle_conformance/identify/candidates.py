"""The requantization rules that are still possible for one operator, and the probes that tell them apart.

A rule is a way to make the multiplier and a way to round the product. There are some 100,000 such pairs, so all
multipliers are widened to 32 bits, and each way to round is then applied to all of them at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np

from circle_conformance.identify.probes import Form, Probe
from circle_ref.inner import FLOAT_MULTIPLIERS, MULTIPLIER_BITS, Mode, Multiplier, Rule, Scales, multiplied
from circle_ref.model.types import Array

_WIDE = 32
_MODES: tuple[Mode, ...] = get_args(Mode)
ROUNDINGS = (*product(_MODES), *product(_MODES, _MODES))
MULTIPLIER_ROUNDINGS: tuple[dict[str, Any], ...] = (
    *({"multiplier_rounding": mode, "saturate_multiplier": False} for mode in ("ties_away", "ties_even", "floor")),
    {"multiplier_rounding": "from_31_bits", "saturate_multiplier": False},
    *({"multiplier_rounding": mode, "saturate_multiplier": True} for mode in ("ties_away", "ties_even")),
)
_USUAL_BITS_FIRST = sorted(MULTIPLIER_BITS, key=lambda bits: (bits != 31, -bits))
SPACES = ("usual", "fraction_bits", "other shifts")
"""Sets of rules. Each is searched only if no rule of those before it fits."""

Result = tuple[Probe, Array]
"""A probe, and the runtime's results for its accumulators."""


class _Family(NamedTuple):
    rounding: Rule
    """With a multiplier of 32 bits, or a float."""
    headroom: int
    members: Array
    """Positions in `_multipliers()`."""


@cache
def _multipliers() -> list[Rule]:
    """Simple ones come first. A float32 ratio has 24 bits, so all longer multipliers hold it alike."""
    kinds: list[dict[str, Any]] = [{"multiplier": each} for each in reversed(FLOAT_MULTIPLIERS)]
    kinds += [{"multiplier": bits, **how} for how in MULTIPLIER_ROUNDINGS for bits in _USUAL_BITS_FIRST]
    limits = product((16, 32), range(5, 33), MULTIPLIER_ROUNDINGS[:3])
    kinds += [{"multiplier": bits, "fraction_bits": limit, **how} for bits, limit, how in limits]
    rules = [Rule(**kind, rounding=("ties_up",), scales=scales) for kind in kinds for scales in get_args(Scales)]
    return [rule for rule in rules if not _repeats_31_bits(rule)]


def _repeats_31_bits(rule: Rule) -> bool:
    is_long = isinstance(rule.multiplier, int) and rule.multiplier >= 24 and not rule.fraction_bits
    return is_long and rule.scales in ("float32_ratio", "float32") and rule != Rule(31, rule.rounding, rule.scales)


@cache
def _families(space: str) -> list[_Family]:
    def those(kind: str | None = None, *, is_limited: bool = False) -> Array:
        kinds = [(r.multiplier if r.multiplier in FLOAT_MULTIPLIERS else None, bool(r.fraction_bits)) for r in every]
        return np.flatnonzero([each == (kind, is_limited) for each in kinds])

    every = _multipliers()
    integers, limited = those(), those(is_limited=True)
    if space == "fraction_bits":
        return [_Family(Rule(_WIDE, modes), 0, limited) for modes in ROUNDINGS]
    if space == "usual":
        floats = [_Family(Rule(kind, (mode,)), 0, those(kind)) for kind in FLOAT_MULTIPLIERS for mode in _MODES]
        return floats + [_Family(Rule(_WIDE, modes), 0, integers) for modes in ROUNDINGS]
    splits: list[dict[str, Any]] = [{"shift_first": True}, *({"second_shift": bits} for bits in range(1, 25))]
    splits += [{"first_shift": _WIDE + offset} for offset in (-1, 1, -2, 2)]
    return [_Family(Rule(_WIDE, modes, **how), 0, integers) for how in splits for modes in product(_MODES, _MODES)]


class Candidates:
    """The rules that get the fewest of the results so far wrong."""

    def __init__(self, form: Form, exact: Sequence[Result], space: str) -> None:
        """It starts with the results of `exact_probes`, for which one multiplier stands for all."""
        self._form = form
        headrooms = form.headrooms[:1] if space == "other shifts" else form.headrooms
        families = [each._replace(headroom=bits) for bits in headrooms for each in _families(space)]
        misses = [each[0] for each in self._misses([f._replace(members=f.members[-1:]) for f in families], exact)]
        self.misses = int(min(misses))
        self._families = [family for family, count in zip(families, misses, strict=True) if count == self.misses]

    def __len__(self) -> int:
        return sum(each.members.size for each in self._families)

    def narrow(self, results: Sequence[Result]) -> None:
        if not results:
            return
        misses = self._misses(self._families, results)
        fewest = min(each.min() for each in misses)
        self.misses += int(fewest)
        pairs = zip(self._families, misses, strict=True)
        self._families = [f._replace(members=f.members[counts == fewest]) for f, counts in pairs if fewest in counts]

    def rules(self) -> list[Rule]:
        """Simple ones come first."""
        pairs = [(member, family.rounding) for family in self._families for member in family.members]
        joined = (_joined(_multipliers()[member], how) for member, how in sorted(pairs, key=lambda pair: pair[0]))
        return list(dict.fromkeys(joined))

    def bits(self) -> list[int]:
        """The lengths that the multiplier may have."""
        lengths = {_multipliers()[member].multiplier for family in self._families for member in family.members}
        return sorted({each if isinstance(each, int) else 24 for each in lengths})

    def most_telling(self, points: Probe, count: int) -> list[Probe]:
        """Up to this many of the points. Each separates the most pairs of rules that those before it leave together."""
        results = np.concatenate(list(self._results(self._families, points)))[..., 0]
        differs = (results != results[0]).astype(np.float32)
        groups, rows = np.zeros(len(results), int), []
        for _ in range(count):
            members = (groups == np.unique(groups)[:, np.newaxis]).astype(np.float32)
            differing = members @ differs
            separated = (differing * (members.sum(axis=1, keepdims=True) - differing)).sum(axis=0)
            if not separated.any():
                break
            rows.append(int(separated.argmax()))
            groups = 2 * groups + differs[:, rows[-1]].astype(int)
        return [Probe(*(each[row] for each in points)) for row in rows]

    def _misses(self, families: Sequence[_Family], results: Sequence[Result]) -> list[Array]:
        probes, outputs = zip(*results, strict=True)
        rows = Probe(*(np.reshape(each, (len(probes), -1)) for each in zip(*probes, strict=True)))
        given = self._saturated(np.array(outputs))
        return [(each != given).sum(axis=(1, 2)) for each in self._results(families, rows)]

    def _results(self, families: Sequence[_Family], rows: Probe) -> Iterator[Array]:
        """For each family, an array [member, row, accumulator]."""
        members = np.unique(np.concatenate([family.members for family in families]))
        products = rows.x_scale * rows.weights_scale
        table = _widened(members.tobytes(), products.tobytes(), rows.output_scale.tobytes())
        for rounding, headroom, own in families:
            multipliers = Multiplier(*(each[np.searchsorted(members, own)] for each in table)).shifted(-headroom)
            yield self._saturated(multiplied(rows.accumulators[np.newaxis] << headroom, multipliers, rounding))

    def _saturated(self, results: Array) -> Array:
        """The least stored value is left out, as some runtimes never write it."""
        return np.clip(results, -self._form.greatest, self._form.greatest)


@lru_cache(maxsize=8)
def _widened(members: bytes, products: bytes, output_scales: bytes) -> Multiplier:
    """Arrays [member, row, 1]. All operators begin with the same scales, and so share this work."""
    scales = [np.frombuffer(each)[:, np.newaxis] for each in (products, output_scales)]
    usual = {each: Multiplier.of(Rule(31, ("ties_up",), each).ratio(*scales)) for each in get_args(Scales)}
    rules = [_multipliers()[member] for member in np.frombuffer(members, np.intp)]
    mantissa, shift, ratio = map(np.array, zip(*(usual[rule.scales].for_rule(rule) for rule in rules), strict=True))
    spare = [_WIDE - rule.multiplier if isinstance(rule.multiplier, int) else 0 for rule in rules]
    return Multiplier(mantissa << np.reshape(spare, (-1, 1, 1)), shift, ratio)


def _joined(multiplier: Rule, rounding: Rule) -> Rule:
    first = rounding.first_shift and max(rounding.first_shift - _WIDE + int(multiplier.multiplier), 1)
    details: dict[str, Any] = {"second_shift": rounding.second_shift, "shift_first": rounding.shift_first}
    return replace(multiplier, rounding=rounding.rounding, first_shift=first, **details)
