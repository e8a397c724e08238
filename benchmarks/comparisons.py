"""Measure how fair and how sharp the comparisons are, on the cases of the core level.

A simulated runtime makes each kind of output from the reference's. A fault counts only where it changes an output.
"""

import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from multiprocessing import Pool

import numpy as np

from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.judging.comparison import Comparison
from circle_conformance.runners.runner import Runner, judge
from circle_conformance.selection import Selection
from circle_ref import Arithmetic, CircleError
from circle_ref.inner import PRESETS

ANY_ROUNDING, FLOAT16 = Comparison("any-rounding"), Comparison(precision="float16")
TRUNCATING = Arithmetic().with_rule(multiplier=31, rounding="floor")
CASES = Selection(level="core").cases


class Simulated(Runner):
    def __init__(self, name, comparison, outputs_of, is_faulty=False):
        super().__init__(name)
        self.comparison, self.outputs_of, self.is_faulty = comparison, outputs_of, is_faulty

    def run(self, case, model, expected):  # noqa: ARG002
        return "ran", self.outputs_of(case)


def changed(dtype, change, case):
    return [[change(each) if each.dtype == dtype else each for each in call] for call in run_case(case)]


def truncated(case):
    """A lone operator's real-valued result, rounded down. A graph is run with a truncating arithmetic."""
    reference = Reference(case)
    if reference.operators_run == 1 and [each.dtype for each in reference.outputs[0]] == [np.int8]:
        for band in reference.tolerances(ANY_ROUNDING)[0][0].bands[:1]:
            return [[np.floor(band.centre).astype(np.int8)]]
    return run_case(case, TRUNCATING)


lowered = partial(changed, np.int8, lambda values: np.maximum(values, -127) - np.int8(1))
rounded = partial(changed, np.float32, lambda values: values.astype(np.float16).astype(np.float32))
scaled = partial(changed, np.float32, lambda values: values * 1.05)


def runtimes_for(reference):
    for name in () if reference.case.arithmetic else PRESETS:
        yield Simulated(f"the arithmetic {name}", ANY_ROUNDING, partial(run_case, arithmetic=name))
    first = [each.dtype for each in reference.outputs[0][:1]]
    if first == [np.int8] and reference.bounds(Comparison("one-step"))[0][0].any():
        yield Simulated("int8 outputs 1 LSB low", ANY_ROUNDING, lowered, is_faulty=True)
        yield Simulated("int8 outputs truncated", ANY_ROUNDING, truncated, is_faulty=True)
    if first == [np.float32]:
        yield Simulated("outputs rounded to float16", FLOAT16, rounded)
        yield Simulated("outputs 5% off", FLOAT16, scaled, is_faulty=True)


def verdicts(number):
    warnings.simplefilter("ignore")
    reference, found = Reference(CASES[number].build()), []
    for runtime in runtimes_for(reference):
        with suppress(CircleError), np.errstate(all="ignore"):
            if not runtime.is_faulty or first_mismatch(runtime.outputs_of(reference.case), reference.outputs):
                kind = judge(runtime, reference, reference.outputs, runtime.comparison).kind
                if kind == "wrong" and not runtime.is_faulty:
                    print(f"False alarm for {runtime.name}: {reference.case.id}", flush=True)
                found.append((runtime.name, kind))
    return found


if __name__ == "__main__":
    counts = defaultdict(Counter)
    with Pool() as pool:
        for found in pool.imap(verdicts, range(len(CASES)), 16):
            for name, kind in found:
                counts[name][kind] += 1
    print("| Simulated runtime | Passed | Wrong | Skipped |\n|---|--:|--:|--:|")
    for name, kinds in sorted(counts.items()):
        print(f"| {name} | {kinds['passed']:,} | {kinds['wrong']:,} | {kinds['skipped']:,} |")
