"""Measure the share of faults in ops/ and quantization/ that the golden and rejection cases catch.

Prints each surviving mutant that equivalent.tsv does not list, in that file's columns, and then the score.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from mutants import FILES, PACKAGE, mutants_of
from trials import Trials

from circle_recipes.catalog import all_recipes

EQUIVALENT = Path(__file__).with_name("equivalent.tsv")
LEAST_SCORE = 0.95


def equivalent_keys():
    rows = [line.split("\t") for line in EQUIVALENT.read_text().splitlines() if not line.startswith("#")]
    return {tuple(key) for *key, _reason in rows}


def score_of(outcomes):
    return outcomes["killed"] / max(outcomes["killed"] + outcomes["survived"], 1)


def summary(title, outcomes):
    return (
        f"{title}: {outcomes.total()} mutants, {outcomes['killed']} killed"
        f" ({outcomes['killed'] / max(outcomes.total(), 1):.1%}), {outcomes['equivalent']} equivalent,"
        f" {outcomes['survived']} survived; {score_of(outcomes):.1%} of those that change behaviour were killed"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many mutants to draw at random (default 1000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--under", default="", metavar="PATH", help="only this file or folder, such as ops/pooling.py")
    options = parser.parse_args()

    mutants = [each for path in FILES if path.is_relative_to(PACKAGE / options.under) for each in mutants_of(path)]
    if not mutants:
        parser.error(f"there is nothing to mutate under {PACKAGE / options.under}")
    sample = random.Random(options.seed).sample(mutants, min(options.count, len(mutants)))
    print(f"{len(sample)} of {len(mutants)} mutants, seed {options.seed}", flush=True)

    trials, equivalent = Trials(all_recipes()), equivalent_keys()
    outcomes, subtle_outcomes = Counter(), Counter()
    for mutant in sample:
        outcome = "killed" if not trials.survives(mutant) else "equivalent" if mutant.key in equivalent else "survived"
        outcomes[outcome] += 1
        # Dropping an argument, or putting None for a value, mostly ends in an exception that any case notices.
        subtle_outcomes[outcome] += mutant.operator not in ("arg_removal", "assignment")
        if outcome == "survived":
            print(*mutant.key, sep="\t", flush=True)
    print(summary("All", outcomes))
    print(summary("Without dropped arguments and None", subtle_outcomes))
    return 0 if score_of(outcomes) >= LEAST_SCORE else 1


if __name__ == "__main__":
    raise SystemExit(main())
