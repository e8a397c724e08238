"""ONE's runtime with its CPU backend, through its Python wheel."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from onert.native.libnnfw_api_pybind import infer, prepare_config

from circle_conformance.runtimes.adapter import Runtime
from circle_conformance.runtimes.names import traits_of
from circle_ref.model.types import Array


class Onert(Runtime):
    """Drives the native session. The wheel's own `infer` casts inputs in silence, and fails on all of type uint8."""

    format, arithmetic, one_step, compare, precision = traits_of("onert")
    version = metadata.version("onert")

    def __init__(self, path: Path) -> None:
        self._session = infer.nnfw_session(str(path), "cpu")
        self._is_prepared = False

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        session = self._session
        # onert keeps the address of each array, ignores its strides, and may write to it.
        arrays = [values.copy(order="C") for values in inputs]
        for position, values in enumerate(arrays):
            self._declare(position, values)
        if not self._is_prepared:
            session.set_prepare_config(prepare_config.ENABLE_INTERNAL_OUTPUT_ALLOC)
            session.prepare()
            self._is_prepared = True
        for position, values in enumerate(arrays):
            session.set_input(position, values)
        session.run()
        return [session.get_output(position) for position in range(session.output_size())]

    def _declare(self, position: int, values: Array) -> None:
        info = self._session.input_tensorinfo(position)
        if info.dtype != values.dtype.name:
            raise TypeError(f"onert takes input {position} as {info.dtype}, not {values.dtype}")
        if tuple(info.dims) != values.shape:
            info.dims = list(values.shape)
            self._session.set_input_tensorinfo(position, info)


Adapter = Onert
