"""Dumps, layers, spans, steps and quantization loss."""

import json
from pathlib import Path

import numpy as np
import pytest

import circle_ref
import circle_ref.cli
from circle_ref import affine

WIDTH = 64
RUNTIMES = """
import circle_ref
from circle_conformance import Runtime

class Fuses(Runtime):
    "It goes wrong where a TANH reads the result of an ADD."

    def __init__(self, path):
        self.model = circle_ref.load(path)

    def run(self, inputs):
        operators = self.model.subgraphs[0].operators
        sums = {each.outputs[0] for each in operators if each.name == "ADD"}
        is_fused = any(each.name == "TANH" and each.inputs[0] in sums for each in operators)
        return [output + is_fused for output in circle_ref.run(self.model, inputs)]

class SaturatesAtThree(Fuses):
    def run(self, inputs):
        return [output.clip(None, 3) for output in circle_ref.run(self.model, inputs)]
"""


def network(quantized=True, names="block/{}:0", gains=(1, 1, 1, 1), fused=True):
    """Four dense layers, of which the first two are siblings, and their sum."""
    b, weights = circle_ref.Builder(), np.random.default_rng(0).normal(0, WIDTH**-0.5, (4, WIDTH, WIDTH))

    def tensor(number, gain=1):
        fields = {"quantization": affine(gain / 40)} if quantized else {}
        return b.tensor("INT8" if quantized else "FLOAT32", (2, WIDTH), name=names.format(number), **fields)

    def dense(number, x, activation="NONE"):
        stored = np.round(weights[number] * 200).astype(np.int8)
        w = b.constant(stored, quantization=affine(1 / 200)) if quantized else b.constant(weights[number].astype("f"))
        y = tensor(number, gains[number])
        b.operator("FULLY_CONNECTED", [x, w, None], [y], {"fused_activation_function": activation if fused else "NONE"})
        if activation != "NONE" and not fused:
            b.operator(activation, [y], [y := tensor("relu")])
        return y

    x = b.input("INT8", (2, WIDTH), quantization=affine(1 / 40)) if quantized else b.input("FLOAT32", (2, WIDTH))
    siblings = {number: dense(number, x) for number in ((0, 1) if fused else (1, 0))}
    b.operator("ADD", [dense(2, siblings[0], "RELU"), siblings[1]], [total := tensor(4)])
    b.outputs = [dense(3, total)]
    return b.build()


def result_of(model, operator):
    return model.subgraphs[0].operators[operator].outputs[0]


@pytest.fixture
def dump(conformance):  # noqa: ARG001
    """The file of each operator's result."""
    circle_ref.save(model := network(), "m.circle")
    assert circle_ref.cli.main(["run", "m.circle", "--dump", "dump"]) == 0
    return [Path(f"dump/{result_of(model, at)}.npy") for at in range(5)]


def damage(path):
    np.save(path, np.load(path) // 2)


def test_a_right_dump_passes(conformance, dump):
    out = conformance("diff", "m.circle", "--dump", "dump")
    assert f"No operator diverges: {len(dump)} tensors" in out
    assert "All are equal to the arithmetic litert" in out


@pytest.mark.usefixtures("dump")
def test_any_rounding_passes_until_an_arithmetic_is_named(conformance):
    circle_ref.save(network(gains=(1.25,) * 4), "m.circle")
    assert circle_ref.cli.main(["run", "m.circle", "--dump", "dump", "--arithmetic", "luci"]) == 0
    conformance("diff", "m.circle", "--dump", "dump")
    conformance("diff", "m.circle", "--dump", "dump", "--compare", "any-rounding")
    conformance("diff", "m.circle", "--dump", "dump", "--arithmetic", "litert", status=1)


def test_one_lsb_is_no_rounding_where_the_rest_is_exact(conformance, dump):
    values = np.load(dump[4])
    values[0, 0] ^= 1
    np.save(dump[4], values)
    assert "Nearly all others equal the arithmetic litert" in conformance(
        "diff", "m.circle", "--dump", "dump", status=1
    )
    assert "1 are within tolerance" in conformance("diff", "m.circle", "--dump", "dump", "--compare", "one-step")


def test_a_damaged_file_is_traced_to_its_operator_alone(conformance, verdicts, dump):
    damage(dump[2])
    out = conformance("diff", "m.circle", "--dump", "dump", "--report", "page.html", status=1)
    assert "1 of 5 tensors diverge. The first is from subgraph 0, operator 2 (FULLY_CONNECTED)." in out
    again = verdicts("--exported", "circle-diff", "--runtime", "FAULTY:Right")
    assert again == {"FULLY_CONNECTED/subgraph0_operator2": "passed"}


def test_an_error_does_not_accumulate(conformance, dump):
    damage(dump[3])
    rest = circle_ref.cut(network(), operators=[4])
    np.save(dump[4], circle_ref.run(rest, [np.load(dump[3])])[0])
    assert "1 of 5 tensors diverge" in conformance("diff", "m.circle", "--dump", "dump", status=1)


def test_operators_without_a_file_are_judged_with_the_next(conformance, dump):
    dump[2].unlink()
    dump[4].unlink()
    assert "1 operators lead to no tensor of the dump" in conformance("diff", "m.circle", "--dump", "dump")
    damage(dump[3])
    assert "operator 2 (FULLY_CONNECTED) + operator 3 (ADD)" in conformance(
        "diff", "m.circle", "--dump", "dump", status=1
    )


def test_files_may_be_raw_or_flat_and_named_by_tensor(conformance, dump):
    Path("device/block").mkdir(parents=True)
    np.load(dump[0]).tofile("device/block_0_0.bin")
    np.load(dump[1]).tofile("device/block/1:0")
    np.save("device/block-2-0.npy", np.load(dump[2]).ravel())
    np.load(dump[3]).tofile(f"device/tensor_{dump[3].stem}.RAW")
    Path("device/notes.txt").touch()
    out = conformance("diff", "m.circle", "--dump", "device")
    assert "the dump lacks the input" in out
    assert "1 files are named by no tensor, and were not read: notes.txt" in out
    assert "4 tensors were judged" in conformance("diff", "m.circle", "--dump", "device", "--seed", "0")
    conformance("diff", "m.circle", "--dump", "device", "--seed", "1", status=1)


def test_a_dump_that_shows_nothing_is_no_pass(conformance, dump):
    Path("empty").mkdir()
    conformance("diff", "m.circle", "--dump", "empty", status=2)
    dump[4].rename("empty/" + dump[4].name)
    conformance("diff", "m.circle", "--dump", "empty", status=2)
    np.load(dump[0]).tofile(dump[0].with_suffix(".bin"))
    conformance("diff", "m.circle", "--dump", "dump", status=2)


def test_a_number_that_is_both_an_index_and_a_name_is_not_guessed(conformance):
    circle_ref.save(model := network(names="{}"), "m.circle")
    interpreter = circle_ref.Interpreter(model, keep_intermediates=True)
    interpreter.run(circle_ref.seeded_inputs(model))
    Path("dump").mkdir()
    np.save("dump/2.npy", interpreter.tensor("2"))
    conformance("diff", "m.circle", "--dump", "dump", "--seed", "0", status=2)


@pytest.mark.usefixtures("dump")
def test_each_layer_is_exported_as_a_case(conformance, verdicts):
    conformance("export", "layers", "m.circle", "--layers")
    found = verdicts("--exported", "layers", "--runtime", "FAULTY:Right")
    assert len(found) == 5
    assert found["ADD/subgraph0_operator3"] == "passed"


def test_the_smallest_span_that_fails_is_saved(conformance, verdicts):
    Path("runtimes.py").write_text(RUNTIMES)
    b = circle_ref.Builder()
    last = x = b.input("FLOAT32", (4,))
    for name in ["TANH", "NEG", "ADD", "ABS", "NEG", "ADD", "TANH", "NEG", "ABS"]:
        b.operator(name, [last, x] if name == "ADD" else [last], [last := b.tensor("FLOAT32", (4,))])
    b.outputs = [last]
    circle_ref.save(b.build(), "m.circle")
    out = conformance("diff", "m.circle", "--runtime", "runtimes.py:Fuses", status=1)
    assert "The smallest span that fails is subgraph 0, operator 5 (ADD) + operator 6 (TANH)" in out
    again = verdicts("--exported", "circle-diff", "--runtime", "runtimes.py:Fuses", status=1)
    assert again == {"GRAPH/subgraph0_operator5_to_6": "wrong"}


def test_a_fault_in_a_later_step_or_sample_is_found(conformance):
    Path("runtimes.py").write_text(RUNTIMES)
    b = circle_ref.Builder()
    b.outputs = [b.tensor("FLOAT32", (1,), name="new")]
    b.operator("ADD", [b.input("FLOAT32", (1,), name="old"), b.constant(np.float32(1))], b.outputs)
    circle_ref.save(b.build(), "m.circle")
    np.save("low.npy", np.zeros(1, np.float32))
    np.save("high.npy", np.full(1, 9, np.float32))
    command = ["diff", "m.circle", "--runtime", "runtimes.py:SaturatesAtThree", "--inputs", "low.npy"]
    conformance(*command, "--feed", "new=old", "--steps", "3")
    assert "1 of 1 operators diverge" in conformance(*command, "--feed", "new=old", "--steps", "4", status=1)
    assert "sample 1 of 2: wrong" in conformance(*command, "high.npy", status=1)


def layers_of(conformance, quantized):
    circle_ref.save(network(quantized=False, names="other_{}", fused=False), "float.circle")
    circle_ref.save(quantized, "m.circle")
    out = conformance("diff", "float.circle", "m.circle", "--json", "out.json", "--report", "page.html", status=1)
    assert len(out) < 2500
    return json.loads(Path("out.json").read_text())["layers"]


def test_tensors_are_matched_by_structure(conformance):
    layers = layers_of(conformance, network(names="<i>{}"))
    assert len(layers) == 6
    assert all(layer["alone"]["sqnr_db"] > 30 and layer["alone"]["cosine"] > 0.999 for layer in layers)
    assert "<i>" not in Path("page.html").read_text()
    conformance("diff", "float.circle", "m.circle", "--min-sqnr", "25")


@pytest.mark.parametrize("gain", [1 / 16, 16])
@pytest.mark.parametrize(("number", "operator"), [(0, 0), (1, 1), (2, 2), (3, 4)])
def test_a_spoiled_scale_ranks_first(conformance, number, operator, gain):
    worst, second, *_ = layers_of(conformance, network(gains=[gain if at == number else 1 for at in range(4)]))
    assert worst["place"].startswith(f"operator {operator} ")
    assert (worst["alone"]["clipped"] > 0.1) == (gain < 1)
    assert second["alone"]["sqnr_db"] > worst["alone"]["sqnr_db"] + 6
