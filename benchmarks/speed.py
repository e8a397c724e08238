"""Time models on circle-ref and on LiteRT's reference and default kernels, interleaved, on one thread.

With no model, networks from the suite's recipes are used. Times are CPU milliseconds for one run, the least of
several. Peak memory is that of a fresh process which loads the model and runs it once.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from processes import in_fresh_process

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.runtimes.litert import LiteRT, LiteRTXnnpack
from circle_recipes import Graph
from circle_recipes.families.networks import mobilenet, resnet
from circle_ref.seeded import Stream

LEAST_ROUNDS, LEAST_SECONDS = 9, 2  # Nine rounds of a small model may all fall in one busy moment of the machine.
LITERT_ONCE = """
import sys
from ai_edge_litert.interpreter import Interpreter, OpResolverType
interpreter = Interpreter(sys.argv[1], experimental_op_resolver_type=OpResolverType[sys.argv[2]], num_threads=1)
interpreter.allocate_tensors()
interpreter.invoke()
"""
OURS_ONCE = "import sys, circle_ref as c; model = c.load(sys.argv[1]); c.run(model, c.seeded_inputs(model))"


def own_networks() -> Iterator[tuple[str, circle_ref.Model]]:
    for network, size in ((mobilenet, 224), (resnet, 112)):
        for dtype in ("f32", "qi8"):
            g = Graph(Stream("benchmark"))
            yield f"{network.__name__} {size} {dtype}", Reference(g.case("", network(g, dtype, size))).model


def least_milliseconds(runs: list[Callable[[], object]]) -> list[float]:
    best, rounds, end = [float("inf")] * len(runs), 0, time.process_time() + LEAST_SECONDS
    while rounds < LEAST_ROUNDS or time.process_time() < end:
        rounds += 1
        for at, run in enumerate(runs):
            start = time.process_time()
            run()
            best[at] = min(best[at], 1000 * (time.process_time() - start))
    return best


def measure(name: str, model: circle_ref.Model, path: Path) -> float:
    """Print a row, and give our time over that of the reference kernels."""
    circle_ref.save(model, path)
    inputs, runtimes = (
        circle_ref.seeded_inputs(model),
        [circle_ref.Interpreter(model), LiteRT(path), LiteRTXnnpack(path)],
    )
    ours, reference, default = least_milliseconds([lambda each=each: each.run(inputs) for each in runtimes])
    programs = [(OURS_ONCE,), (LITERT_ONCE, "BUILTIN_REF"), (LITERT_ONCE, "BUILTIN")]
    peaks = [in_fresh_process(program, path, *arguments).peak_megabytes for program, *arguments in programs]
    times = f"{ours:.2f} | {reference:.2f} | {default:.2f} | {ours / reference:.2f} | {ours / default:.0f}"
    print(f"| {name} | {times} | {' / '.join(f'{peak:.0f}' for peak in peaks)} |", flush=True)
    return ours / reference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL", help="models that .tflite can hold")
    paths = parser.parse_args().models
    models = ((path.parent.name if path.stem == "model" else path.name, circle_ref.load(path)) for path in paths)
    print("| Model | Ours | Reference | Default | Ours / reference | Ours / default | Peak MB, in that order |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [measure(*each, Path(folder, "model.tflite")) for each in (models if paths else own_networks())]
    print(f"\nGeometric mean of ours / reference: {statistics.geometric_mean(ratios):.2f}")
    print(f"Greatest ours / reference: {max(ratios):.2f}")


if __name__ == "__main__":
    try:
        main()
    except circle_ref.CircleError as error:
        raise SystemExit(str(error)) from None
