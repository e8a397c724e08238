"""Put damaged files through everything that reads them. Each must end in a result or a CircleError.

    python tests/bad_input/fuzz_readers.py --count 100000 --seed 1

An escape is any other exception, a file that uses up its CPU time, or an allocation that no limit has caught.
The limits are set low, so that the last two stand out. A "last resort" is an error of NumPy's that the interpreter
reports as an invalid model, where a kernel should have named the rule. The exit status is 1 if there is an escape.
"""

import argparse
import faulthandler
import gc
import hashlib
import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from random import Random

from file_kinds import KINDS
from hypothesis import HealthCheck, Phase, given, seed, settings, strategies

from circle_ref import CircleError, InternalError, InvalidModelError, LimitError, Limits
from circle_ref.limits import limited_by
from circle_ref.progress import Progress

ADDRESS_SPACE = 2**31
CPU_SECONDS_PER_FILE = 10
LIMITS = Limits(tensor_elements=2**16, work=2**22, loop_iterations=300, zip_bytes=2**24, filler_elements=2**16)
OUTCOMES = ("result", "malformed", "refused", "last resort", "escape")
_BATCH = 1000
_SECONDS_PER_BATCH = 900


class OutOfTime(BaseException):
    """No handler of ordinary errors may swallow it."""


def _out_of_time(*_):
    raise OutOfTime


def _origin(error):
    """The first error in the chain that led to this one."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error


def _outcome_of(error):
    if not isinstance(error, CircleError) or isinstance(error, InternalError):
        return "escape"
    if isinstance(error, LimitError) and isinstance(_origin(error), MemoryError):
        return "escape"
    if type(error) is InvalidModelError and error.__cause__ is not None:
        return "last resort"
    return "malformed" if error.kind == "malformed file" else "refused"


def _site(error):
    """The type of the error, and the innermost lines of ours that it passed."""
    error = _origin(error) if isinstance(error, CircleError) else error
    frames = [each for each in traceback.extract_tb(error.__traceback__) if "/circle_" in each.filename]
    lines = [f"{Path(each.filename).name}:{each.lineno}" for each in frames[:-3:-1]]
    return f"{type(error).__name__} at {' from '.join(lines)}"


class Campaign:
    def __init__(self, kinds, folder, keep):
        self.kinds, self.folder, self.keep = kinds, folder, keep
        self.counts, self.sites, self.examples, self.seen = Counter(), Counter(), {}, set()

    def try_one(self, random):
        kind = random.choices(self.kinds, [KINDS[each][1] for each in self.kinds])[0]
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        try:
            steps = KINDS[kind][0](random, self.folder)
        except CircleError:
            return  # The format cannot hold this model.
        if self._is_new():
            outcomes = [self._note(error) for error in self._errors(steps)]
            self.counts[kind, max(outcomes, key=OUTCOMES.index, default="result")] += 1

    def _is_new(self):
        contents = b"".join(path.read_bytes() for path in sorted(self.folder.rglob("*")) if path.is_file())
        count = len(self.seen)
        self.seen.add(hashlib.sha256(contents).digest())
        return len(self.seen) > count

    def _errors(self, steps):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_FILE)
        for name, step in steps.items():
            try:
                with limited_by(LIMITS):
                    step()
            except (Exception, OutOfTime) as error:
                # A sound model may still be one that the chosen format cannot hold.
                if name != "save" or _outcome_of(error) in ("last resort", "escape"):
                    yield error
                if name == "load" or isinstance(error, OutOfTime):
                    break
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _note(self, error):
        outcome = _outcome_of(error)
        if outcome in ("last resort", "escape"):
            node = f"{outcome}: {_site(error)}"
            self.sites[node] += 1
            if node not in self.examples:
                self.examples[node] = ascii(str(error))[:240]
                if self.keep:
                    self.examples[node] += f" [{shutil.copytree(self.folder, self.keep / str(len(self.sites)))}]"
                print(f"{node}: {self.examples[node]}", file=sys.stderr, flush=True)
        return outcome

    def run(self, count, first_seed):
        """Hypothesis keeps every example that it has made, so it starts afresh for each batch."""
        with Progress("files", count) as progress:
            while (done := self.counts.total()) < count:

                @seed(f"{first_seed}/{done}")
                @settings(
                    max_examples=min(count - done + 20, _BATCH),
                    phases=[Phase.generate],
                    database=None,
                    deadline=None,
                    suppress_health_check=list(HealthCheck),
                )
                @given(strategies.binary(min_size=16, max_size=16))
                def batch(entropy):
                    if (before := self.counts.total()) < count:
                        self.try_one(Random(entropy))
                        progress.advance(self.counts.total() - before)

                # Compiled code never sees the alarm. This ends a run that is stuck, and leaves the file in its folder.
                faulthandler.dump_traceback_later(_SECONDS_PER_BATCH, exit=True)
                batch()
                gc.freeze()  # Spares the collector the cases that are kept as seeds.

    def report(self):
        print(f"{'kind':22}" + "".join(f"{name:>12}" for name in ("files", *OUTCOMES)))
        rows = {kind: [self.counts[kind, outcome] for outcome in OUTCOMES] for kind in self.kinds}
        rows["all"] = [sum(column) for column in zip(*rows.values(), strict=True)]
        for kind, counts in rows.items():
            print(f"{kind:22}" + "".join(f"{count:12}" for count in (sum(counts), *counts)))
        for node, count in self.sites.most_common():
            print(f"{count:5} {node}: {self.examples[node]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=1000, help="how many different files to try")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kind", action="append", choices=KINDS, help="only files of this kind")
    parser.add_argument("--keep", type=Path, help="a new folder for one example of each escape and last resort")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGPROF, _out_of_time)
    faulthandler.enable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory(prefix="fuzz-readers-") as folder:
        campaign = Campaign(options.kind or list(KINDS), Path(folder), options.keep)
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            try:
                campaign.run(options.count, options.seed)
            except KeyboardInterrupt:
                print("interrupted; these are the files so far", file=sys.stderr)
    campaign.report()
    return int(any(outcome == "escape" for _, outcome in campaign.counts))


if __name__ == "__main__":
    sys.exit(main())
