"""The rule of comparison stands in Python and in C. Both must judge these boundary values as listed."""

import subprocess
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from circle_conformance import export
from circle_conformance.judging.compare import mismatch
from circle_ref.model import types


def vectors():
    """Type, the runtime's value, the expected value, the bound, and whether the value is accepted."""
    for type, fraction_bits in {"FLOAT16": 10, "BFLOAT16": 7, "FLOAT32": 23, "FLOAT64": 52}.items():
        dtype, ulp = types.dtype_of(type), 2.0**-fraction_bits
        tiny, largest = np.nextafter(np.array([0, inf], dtype), np.array([1, 0], dtype))
        second = np.nextafter(largest, dtype.type(0))
        right = [(nan, nan, 0), (-nan, nan, 0), (inf, inf, 0), (-inf, -inf, 0), (largest, inf, 0), (-largest, -inf, 0)]
        right += [(-0.0, 0.0, 0), (0.0, -0.0, 0), (tiny, tiny, 0), (tiny, 0, max(float(tiny), 2.0**-149))]
        right += [(1.5, 1, 0.5), (0.5, 1, 0.5), (1 + ulp, 1, ulp), (nan, 1, inf), (largest, -largest, inf)]
        wrong = [(nan, 1, 3e38), (1, nan, 3e38), (nan, inf, 0), (inf, nan, 0), (nan, 0, 0), (inf, -inf, 3e38)]
        wrong += [(inf, largest, 3e38), (-largest, inf, 3e38), (second, inf, 3e38), (largest, -largest, 1e5)]
        wrong += [(second, largest, 1), (tiny, 0, 0), (-tiny, tiny, 0), (-tiny, tiny, float(tiny))]
        wrong += [(1.5 + ulp, 1, 0.5), (0.5 - ulp, 1, 0.5), (1 + ulp, 1, 0), (2, 1, nan)]
        yield from [(type, *each, True) for each in right] + [(type, *each, False) for each in wrong]
    for type in ("COMPLEX64", "COMPLEX128"):
        right = [(4 + 5j, 1 + 1j, 5), (complex(nan, 1), complex(2, nan), 0), (complex(inf, 1), complex(inf, 1), 0)]
        wrong = [(4 + 5j, 1 + 1j, 4.99), (complex(1, nan), 1, 9), (complex(inf, 1), complex(inf, 2), 9), (1j, -1j, 0)]
        yield from [(type, *each, True) for each in right] + [(type, *each, False) for each in wrong]
    for type in (f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)):
        low, high = types.range_of(type)
        right = [(low, low, 0), (high, high, 0), (high - 1, high, 1), (low + 1, low, 1), (low, high, high - low + 1)]
        wrong = [(high - 1, high, 0), (low + 2, low, 1), (low + 1, low, 0.99), (low, high, high // 2), (high, low, 1)]
        yield from [(type, *each, True) for each in right] + [(type, *each, False) for each in wrong]
    yield from [("BOOL", True, True, 0, True), ("BOOL", True, False, 0, False), ("BOOL", False, True, 1, False)]


def arrays(type, got, expected, bound):
    return np.array([got], types.dtype_of(type)), np.array([expected], types.dtype_of(type)), np.float32([bound])


def test_python_judges_the_boundary_values():
    for *vector, is_right in vectors():
        got, expected, bound = arrays(*vector)
        assert (mismatch(got, expected, bound.copy) is None) == is_right, vector


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_is_wrong_without_a_warning():
    unwritten = np.uint32([0x7FA00000]).view(np.float32)
    assert "is nan for 1.0" in mismatch(unwritten, np.float32([1]), lambda: 0)


PROGRAM = """
#include <stdio.h>
#include "circle_case.h"
static const struct { circle_type type; size_t bytes; const char *got, *expected, *bound; } vectors[] = { %s };
int main(void) {
  for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
    float bound;
    circle_tensor expected = {"y", vectors[i].type, 0, NULL, 1, vectors[i].bytes, vectors[i].expected, &bound};
    memcpy(&bound, vectors[i].bound, sizeof bound);
    printf("%%d", (int)circle_mismatches(&expected, vectors[i].got, vectors[i].bytes));
  }
  return 0;
}
"""


@pytest.mark.parametrize("level", ["-O0", "-Ofast"])
@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-std=c++11"]], ids=["c", "c++"])
def test_c_judges_the_boundary_values(tmp_path, compiler, level):
    rows = []
    for *vector, _ in vectors():
        given = arrays(*vector)
        literals = ['"' + "".join(f"\\x{byte:02x}" for byte in each.tobytes()) + '"' for each in given]
        rows.append(f"{{CIRCLE_{vector[0]}, {given[0].nbytes}, {', '.join(literals)}}}")
    (tmp_path / "main.c").write_text(PROGRAM % ",\n".join(rows))
    flags = [level, "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", Path(export.__file__).parent]
    subprocess.run([*compiler, *flags, "main.c", "-lm", "-o", "main"], check=True, cwd=tmp_path)
    said = subprocess.run([tmp_path / "main"], check=True, capture_output=True, text=True).stdout
    assert [each for each, count in zip(vectors(), said, strict=True) if (count == "0") != each[-1]] == []
