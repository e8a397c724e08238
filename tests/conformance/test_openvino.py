import importlib.util
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(importlib.util.find_spec("openvino") is None, reason="openvino is not installed")

IMPORT = """
import os, sys
def forbid(event, _):
    if event.startswith(("socket.", "urllib.", "subprocess.", "os.fork")):
        os._exit(3)
sys.addaudithook(forbid)
import circle_conformance.runtimes.openvino
assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")
assert sys.platform != "linux" or len(os.listdir("/proc/self/task")) == 1
"""


def test_the_import_sends_nothing_writes_nothing_and_starts_no_thread(tmp_path):
    settings = {"HOME": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", IMPORT], env=os.environ | settings, check=True)
    assert list(tmp_path.iterdir()) == []
