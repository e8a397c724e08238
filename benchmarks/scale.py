"""Load and run large models, each in a fresh process on one thread. Needs about 3 GB of disk and 8 GB of memory."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from processes import in_fresh_process

import circle_ref
from circle_recipes import Graph
from circle_recipes.families.llama import Sizes, prefill
from circle_recipes.families.networks import mobilenet
from circle_ref.seeded import Stream

LOAD_AND_RUN = """
import sys, time, circle_ref
start = time.perf_counter()
model = circle_ref.load(sys.argv[1])
loaded = time.perf_counter()
circle_ref.run(model, circle_ref.seeded_inputs(model))
print(loaded - start, time.perf_counter() - loaded)
"""


def llama() -> circle_ref.Model:
    g = Graph(Stream("llama"))
    sizes = Sizes(vocabulary=49152, layers=30, heads=9, head_size=64, feed_forward=1280, slots=27)
    return g.case("", prefill(g, sizes, 27)).model


def over_two_gigabytes() -> circle_ref.Model:
    g, width = Graph(Stream("wide")), 8192
    x = g.input("f32", (1, width))
    for layer in range(9):
        x = g.op("FULLY_CONNECTED", x, g.constant(np.full((width, width), (1 + layer) / width, np.float32), "f32"))
    return g.case("", x).model


def chain(operators: int) -> circle_ref.Model:
    g = Graph(Stream("chain"))
    x = g.input("f32", (16,))
    for _ in range(operators):
        x = g.op("ADD", x, g.random_constant("f32", (16,)))
    return g.case("", x).model


def images(size: int) -> circle_ref.Model:
    g = Graph(Stream("images"))
    return g.case("", mobilenet(g, "qi8", size)).model


MODELS: dict[str, Callable[[], circle_ref.Model]] = {
    "Llama-shaped, 27 tokens": llama,
    "Nine dense layers": over_two_gigabytes,
    "Chain of ADD": lambda: chain(3_000),
    "Ten times the operators and tensors": lambda: chain(30_000),
    "MobileNetV2 int8, 224 by 224": lambda: images(224),
    "Ten times the pixels": lambda: images(708),
}


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Model | Operators | File, MB | Load, s | First run, s | Peak, MB | Peak / file |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.circle")
        for name, build in MODELS.items():
            circle_ref.save(build(), path)
            operators, size = len(circle_ref.load(path).subgraphs[0].operators), path.stat().st_size / 1e6
            (load, run), peak = in_fresh_process(LOAD_AND_RUN, path)
            figures = f"{size:.1f} | {float(load):.2f} | {float(run):.2f} | {peak:.0f} | {peak / size:.2f}"
            print(f"| {name} | {operators} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
