"""Measuring a program in a process of its own."""

import subprocess
import sys
from typing import NamedTuple

# The kernel's own figure for this process. getrusage would count the memory of the parent that started it.
_REPORT_PEAK = "\nprint(*(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"


class Measured(NamedTuple):
    printed: list[str]
    peak_megabytes: float


def in_fresh_process(program: str, *arguments: object) -> Measured:
    command = [sys.executable, "-c", program + _REPORT_PEAK, *map(str, arguments)]
    *printed, kibibytes = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return Measured(printed, int(kibibytes) * 1024 / 1e6)
