import inspect
import re
import subprocess
import sys

import pytest

from circle_ref.dispatch import Quantized, Real, declaration, kernel
from circle_ref.dispatch.declaration import INDEX, all_kernels, index_text
from circle_ref.model import schema


def modules_loaded_for(operator, index="declaration._index()"):
    script = f"""
import sys
from circle_ref.dispatch import declaration
index = {index}
declaration._index = lambda: index
assert declaration.declared_kernels({operator!r})
print(*(name for name in sys.modules if name.startswith("circle_ref.ops.")))
"""
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_the_index_is_up_to_date():
    assert INDEX.read_text() == index_text(), "run docs/generate.py"


def test_an_operator_loads_only_its_own_module():
    assert modules_loaded_for("LOGICAL_OR") == ["circle_ref.ops.logical"]


@pytest.mark.parametrize("index", [{}, {"TILE": "circle_ref.ops.gone"}, {"TILE": "circle_ref.ops.logical"}])
def test_a_stale_index_hides_no_kernel(index):
    assert "circle_ref.ops.reshaping" in modules_loaded_for("TILE", index)


def test_kernels_out_of_order_or_in_two_modules_are_refused(monkeypatch):
    def general(x: Real) -> Real: ...

    def special(x: Quantized) -> Real: ...

    monkeypatch.setattr(declaration, "_KERNELS", {"ABS": list(all_kernels()["ABS"])})
    with pytest.raises(TypeError, match="belong in one module"):
        kernel("ABS", types={"u8"})(general)
    kernel("NEG", types={"f32", "qi8"})(general)
    kernel("NEG", types={"qi16"})(special)
    with pytest.raises(TypeError, match="declare special before general"):
        kernel("NEG", types={"qi8"})(special)


def test_every_kernel_is_for_a_schema_code_and_has_a_specification():
    for operator, kernels in all_kernels().items():
        assert operator.partition(".")[0] in schema.operator_codes()
        assert all(inspect.getdoc(each.function) for each in kernels), operator


def test_every_condition_is_put_into_words_that_name_the_choices_of_the_arithmetic_that_it_reads():
    for each in (each for kernels in all_kernels().values() for each in kernels if each.when):
        words, source = " ".join(inspect.getdoc(each.when).split()), inspect.getsource(each.when)
        assert words.startswith("Whether ") and words.endswith(".") and ". " not in words, each.function.__name__
        read = {*re.findall(r"arithmetic\.(\w+)", source), *["hybrid_kernels"] * (each.rule == "hybrid")}
        assert read == set(re.findall(r"`(\w+) = ", words)), each.function.__name__
        assert all(f"`{key} = {value}`" in words for key, value in re.findall(r'arithmetic\.(\w+) == (".*?")', source))


def test_applies_when_joins_the_contract_and_the_condition():
    said = {each.function.__name__: each.applies_when for each in all_kernels()["LESS"]}
    contract = "TFLite's quantization contract holds for `x`, `y`"
    assert said == {"less": None, "less_quantized": f"{contract}; and both scales are below 1."}
