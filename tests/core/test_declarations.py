import inspect

from circle_ref.kernels.declaration import _sources, all_kernels
from circle_ref.model import schema


def test_the_module_that_declares_a_kernel_is_found_by_the_operators_name():
    for operator, kernels in all_kernels().items():
        naming = {module for module, source in _sources().items() if f'"{operator}"'.encode() in source}
        assert {kernel.module for kernel in kernels} <= naming, operator


def test_every_kernel_is_for_a_schema_code_and_has_a_specification():
    for operator, kernels in all_kernels().items():
        assert operator.partition(".")[0] in schema.operator_codes()
        assert all(inspect.getdoc(kernel.function) for kernel in kernels), operator
