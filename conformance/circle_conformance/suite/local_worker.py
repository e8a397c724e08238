"""Starts a local worker of pytest-xdist, in place of `python -c CODE`, which would import from the working folder."""

import signal
import sys

from circle_conformance.parallel import end_with_parent

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The run reports an interrupt. A worker has nothing to add.
    end_with_parent()
    exec(sys.argv[-1])
