import inspect
import re
import subprocess
import sys

from circle_ref.dispatch.declaration import all_kernels
from circle_ref.model import schema

UNNAMED_DECLARATIONS = """
import inspect
from circle_ref.dispatch import declaration

class Noting(declaration.Kernel):
    def __init__(self, operator, *fields):
        super().__init__(operator, *fields)
        module = next(each for each in inspect.stack(0) if each.function == "<module>").frame.f_globals["__name__"]
        print(f'"{operator}"'.encode() in declaration._sources()[module] or operator)

declaration.Kernel = Noting
declaration.all_kernels()
"""


def test_each_module_holds_the_names_of_the_operators_that_it_declares():
    """A model loads only the modules that name its operators, so a computed name would hide a kernel."""
    assert set(subprocess.check_output([sys.executable, "-c", UNNAMED_DECLARATIONS], text=True).split()) == {"True"}


def test_every_kernel_is_for_a_schema_code_and_has_a_specification():
    for operator, kernels in all_kernels().items():
        assert operator.partition(".")[0] in schema.operator_codes()
        assert all(inspect.getdoc(kernel.function) for kernel in kernels), operator


def test_every_condition_is_put_into_words_that_name_the_arithmetic_if_it_matters():
    for kernel in (kernel for kernels in all_kernels().values() for kernel in kernels if kernel.when):
        words = inspect.getdoc(kernel.when) or ""
        assert words.startswith("Whether ") and words.endswith(".") and ". " not in words, kernel.function.__name__
        if kernel.rule == "hybrid" or "arithmetic" in kernel.when.__code__.co_names:
            assert re.search("the arithmetic is `(litert|luci|micro)`", kernel.applies_when), kernel.function.__name__


def test_applies_when_joins_the_contract_and_the_condition():
    said = {kernel.function.__name__: kernel.applies_when for kernel in all_kernels()["LESS"]}
    contract = "TFLite's quantization contract holds for `x`, `y`"
    assert said == {"less": None, "less_quantized": f"{contract}; and both scales are below 1."}
