import subprocess
import sys
import tracemalloc
from pathlib import Path
from random import Random

import fuzz_readers
import numpy as np
import pytest

from circle_ref import MalformedFileError
from circle_ref.dispatch.binding import BoundKernel
from circle_ref.formats.tensor_files.npy import read_npy
from circle_ref.limits import active_limits
from circle_ref.model import Tensor


def test_no_damaged_file_escapes():
    command = [sys.executable, Path(fuzz_readers.__file__), "--count", "600", "--seed", "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ["all", "600"] in [line.split()[:2] for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [(lambda: {}[0], "escape"), (lambda: np.empty(2**59), "escape"), (lambda: np.ones(2).reshape(3), "last resort")],
)
def test_a_planted_fault_is_counted(monkeypatch, tmp_path, fault, outcome):
    original = BoundKernel.__call__

    def faulty(self, inputs):
        return fault() if fuzz_readers.LIMITS is active_limits() else original(self, inputs)

    monkeypatch.setattr(BoundKernel, "__call__", faulty)
    campaign = fuzz_readers.Campaign([".circle, structured"], tmp_path, None)
    for seed in range(10):
        campaign.try_one(Random(seed))
    assert campaign.counts[".circle, structured", outcome] > 0


def test_the_length_that_a_npy_header_declares_is_not_allocated(tmp_path):
    (tmp_path / "x.npy").write_bytes(b"\x93NUMPY\2\0\xff\xff\xff\xff{}")
    tracemalloc.start()
    try:
        with pytest.raises(MalformedFileError, match="header"):
            read_npy(tmp_path / "x.npy", Tensor())
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
