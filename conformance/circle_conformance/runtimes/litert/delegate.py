"""A base class for testing a delegate library that LiteRT loads."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

from circle_conformance.runtimes.tflite_api import TFLiteInterface


class LiteRTDelegate(TFLiteInterface):
    """Operators that the delegate leaves run on LiteRT's reference kernels. If it leaves all, the model is refused."""

    library: ClassVar[str]
    """The path of a shared library that has `tflite_plugin_create_delegate`."""
    options: ClassVar[Mapping[str, object]] = {}

    def __init_subclass__(cls) -> None:
        # A library that does not load must stop the run, and not pass for a refusal of each case.
        load_delegate(str(cls.library), cls.options)

    def interpreter_for(self, content: bytes) -> Any:
        interpreter = Interpreter(
            model_content=content,
            experimental_delegates=[load_delegate(str(self.library), self.options)],
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
            num_threads=1,
        )
        if all(node["op_name"] != "DELEGATE" for node in interpreter._get_ops_details()):
            raise NotImplementedError("the delegate takes no operator of this model")
        return interpreter
