"""Time whole commands by the clock: start-up against NumPy's import, the golden check, and the suite on LiteRT."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import circle_ref

ROUNDS = 15
SCRIPTS = Path(sys.executable).parent


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    builder = circle_ref.Builder()
    x, builder.outputs = builder.input("FLOAT32", (4,)), [builder.tensor("FLOAT32", (4,))]
    builder.operator("ADD", [x, x], builder.outputs)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "add.circle")
        circle_ref.save(builder.build(), path)
        commands = [SCRIPTS / "circle-ref", "run", path], [sys.executable, "-c", "import numpy"]
        ours, numpy = map(min, zip(*([seconds(*each) for each in commands] for _ in range(ROUNDS)), strict=True))
    print(f"circle-ref run on one operator: {ours:.3f} s, {ours / numpy:.2f} times the import of NumPy")
    for arguments in ("golden check", "test --runtime litert"):
        print(f"circle-conformance {arguments}: {seconds(SCRIPTS / 'circle-conformance', *arguments.split()):.1f} s")


if __name__ == "__main__":
    main()
