"""LiteRT on an equivalent graph: a second opinion on what lies outside its own kernels.

LiteRT does the arithmetic. The rewriting asks the reference which rule an operator follows, but runs no kernel of it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import circle_ref
from circle_conformance.runtimes.adapter import NotApplicable, Runtime
from circle_conformance.runtimes.litert import LiteRT
from circle_conformance.runtimes.litert_equivalent.rewriting import rewritten
from circle_conformance.runtimes.names import traits_of
from circle_ref.model.types import Array


class LiteRTEquivalent(Runtime):
    format, arithmetic, one_step, compare, precision = traits_of("litert-equivalent")
    version = LiteRT.version

    def __init__(self, path: Path) -> None:
        model = rewritten(circle_ref.load(path))
        with _within_reach(), TemporaryDirectory() as folder:
            equivalent = Path(folder, "equivalent.tflite")
            circle_ref.save(model, equivalent)
            self._litert = LiteRT(equivalent)

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        with _within_reach():
            return self._litert.run(inputs)

    def run_signature(self, key: str, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        with _within_reach():
            return self._litert.run_signature(key, inputs)


@contextmanager
def _within_reach() -> Iterator[None]:
    try:
        yield
    except (circle_ref.UnsupportedError, RuntimeError, ValueError) as error:
        raise NotApplicable(f"the equivalent graph is beyond LiteRT too: {' '.join(str(error).split())}") from error


Adapter = LiteRTEquivalent
