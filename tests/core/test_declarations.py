import inspect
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
