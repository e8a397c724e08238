"""A runtime that hangs: an adapter, and as a script an executable. It and its child write their ids to a file."""

import os
import subprocess
import sys
import time
from pathlib import Path


def hang():
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
    Path("ids.draft").write_text(f"{os.getpid()} {child.pid}")
    Path("ids.draft").rename("ids")
    time.sleep(600)


if __name__ == "__main__":
    hang()
else:
    from circle_conformance import Runtime

    class Stuck(Runtime):
        def __init__(self, path):
            self.path = path

        def run(self, _):
            hang()
