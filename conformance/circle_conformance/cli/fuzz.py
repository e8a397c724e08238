"""Try random models on a runtime or a converter, and save the simplest of each kind that it gets wrong.

A wrong result, a crash and a hang are findings. A model that the runtime refuses is only counted.
A converter gets pattern graphs, and mostly those of the kinds that it changes.
"""

import argparse
import importlib.util
import itertools
import math
import shlex
import time
from dataclasses import replace
from fnmatch import filter as matching
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from circle_conformance.cli import options as shared
from circle_conformance.export.layouts import EXPORT
from circle_conformance.export.writing import export
from circle_conformance.judging.comparison import Comparison
from circle_conformance.judging.verdict import UNCHANGED
from circle_conformance.selection import Selection
from circle_recipes.families.patterns.kit.declaring import PATTERN
from circle_ref import InvalidInputError
from circle_ref.inner import Progress, frame

if TYPE_CHECKING:
    from circle_conformance.fuzzing.campaign import Campaign

_DEFAULT_SECONDS = 60
_REASONS_SHOWN = 5


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_runtime(parser)
    shared.add_claims(parser)
    help = f"stop after this time (default: {_DEFAULT_SECONDS}, unless --models is given)"
    parser.add_argument("--seconds", type=shared.positive, metavar="N", help=help)
    parser.add_argument("--models", type=shared.count, metavar="N", help="stop after this many models")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives other models (default: 0)")
    help = "operators, with commas between, such as 'ADD,REDUCE_*'; CHAIN and PATTERN are graphs of several"
    parser.add_argument("--op", action="append", default=[], metavar="NAMES", help=help)
    help = "the folder for the findings (default: %(default)s)"
    parser.add_argument("--out", default="circle-fuzz", metavar="FOLDER", help=help)


def main(options: argparse.Namespace) -> int:
    shared.take_defaults_from_profile(options)
    choice = shared.runtime_choice(options)
    if not choice.name:
        raise InvalidInputError("give --runtime, --command or --converter")
    shared.check_converter(choice)
    if importlib.util.find_spec("hypothesis") is None:
        raise InvalidInputError("fuzzing needs Hypothesis, which comes with circle-ref's extra [fuzz]")
    from circle_conformance.fuzzing.campaign import Campaign
    from circle_conformance.fuzzing.faults import faults_of
    from circle_conformance.fuzzing.strategies import leaving_no_files

    operators = _operators(options.op or [PATTERN if choice.converter else "*"])
    EXPORT.require_replaceable(Path(options.out))
    chosen = Selection(level=options.level, profile=options.profile)
    faults = (chosen.claims and chosen.claims.recognizable_faults) or faults_of(choice.runtime)
    with leaving_no_files(), choice.start() as runner:
        campaign = Campaign(runner, faults, partial(chosen.objection, format=runner.format))
        try:
            _search(campaign, operators, options, runner.comparison)
        finally:
            _summarize(campaign, options)
    return frame.FAILED if campaign.findings or not campaign.compared else frame.SUCCESS


def _operators(listed: list[str]) -> list[str]:
    from circle_conformance.fuzzing.catalog import generators

    chosen = set()
    for pattern in ",".join(listed).split(","):
        if not (names := matching(generators(), pattern.strip().upper())):
            raise InvalidInputError(f"no operator that is fuzzed matches {pattern!r}")
        chosen.update(names)
    return sorted(chosen)


def _search(campaign: "Campaign", operators: list[str], options: argparse.Namespace, comparison: Comparison) -> None:
    seconds = options.seconds or (math.inf if options.models else _DEFAULT_SECONDS)
    start, shown = time.monotonic(), 0
    with Progress("models" if options.models else "seconds", options.models or math.ceil(seconds)) as progress:
        for finding in itertools.islice(campaign.run(operators, options.seed), options.models):
            if finding:
                # Saved at once, so that an interrupt loses nothing.
                references = [each.reference for each in campaign.findings]
                more = {each.reference.case.id: each.evidence.write for each in campaign.findings if each.evidence}
                export(Path(options.out), references, comparison=comparison, more_files=more)
                print(frame.printable(f"{finding.reference.case.id}: {finding.verdict.detail}"), flush=True)
            elapsed = time.monotonic() - start
            if elapsed >= seconds:
                break
            done = campaign.counts.total() if options.models else int(elapsed)
            progress.advance(done - shown)
            shown = done


def _summarize(campaign: "Campaign", options: argparse.Namespace) -> None:
    counts = ", ".join(f"{count} {kind}" for kind, count in campaign.counts.most_common())
    print(f"Seed {options.seed}: {campaign.counts.total()} models, {campaign.compared} compared ({counts or 'none'}).")
    for case, count in campaign.known.most_common():
        print(f"{count:7} known, like {case}")
    for reason, count in campaign.left_out.most_common(_REASONS_SHOWN):
        print(frame.printable(f"{count:7} left out: {reason}"))
    for source, count in campaign.favourites.changed.most_common(_REASONS_SHOWN) if campaign.favourites else ():
        print(f"{count:7} changed, from {source}")
    if campaign.findings:
        again = replace(shared.runtime_choice(options), arithmetic=None, compare=None, precision=None).arguments()
        command = shlex.join(["circle-conformance", "test", "--exported", options.out, *again])
        print(
            frame.printable(f"Distinct findings: {len(campaign.findings)}. Each is a case in {options.out}: {command}")
        )
    elif campaign.counts[UNCHANGED] and not campaign.compared:
        print("NOTHING WAS TESTED: the converter changed no model.")
    elif not campaign.compared:
        print("Nothing was compared: the runtime ran none of the models.")
