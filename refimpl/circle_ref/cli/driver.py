"""A stand-in for ONE's circle-interpreter and luci_eval_driver.

Reads the raw files INPUT_PREFIX0, INPUT_PREFIX1, ... and writes OUTPUT_PREFIX0, ..., each with a .shape file.
As with those programs, the exit status is 0 for success and 1 for any error.
"""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from circle_ref import Interpreter, InvalidInputError, load
from circle_ref.atomic import keeping_inputs
from circle_ref.cli import frame
from circle_ref.formats.tensor_files import read_raw, write_raw
from circle_ref.limits import Limits, limited_by

_PROGRAM = "circle-ref-interpreter"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(frame.FAILED, f"{self.prog}: error: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(_PROGRAM, description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    frame.add_model(parser)
    parser.add_argument("count", nargs="?", type=int, metavar="NUM_INPUTS", help="must be the model's number of inputs")
    parser.add_argument("inputs", metavar="INPUT_PREFIX", help="the input files' names without their numbers")
    parser.add_argument("outputs", metavar="OUTPUT_PREFIX", help="the same for the output files")
    frame.add_arithmetic(parser)
    frame.add_limits(parser)
    frame.add_version(parser)

    def run() -> int:
        options = parser.parse_intermixed_args(arguments)
        with limited_by(Limits(**dict(options.limit))):
            return _run(options)

    return frame.reporting_errors(_PROGRAM, run, status=frame.FAILED)


@keeping_inputs()
def _run(options: argparse.Namespace) -> int:
    interpreter = Interpreter(load(options.model), arithmetic=options.arithmetic)
    tensors = interpreter.model.inputs
    if options.count not in (None, len(tensors)):
        raise InvalidInputError(f"NUM_INPUTS is {options.count}, but the model has {len(tensors)} inputs")
    # luci_eval_driver, which is the one that takes NUM_INPUTS, ignores whatever follows a tensor's bytes.
    inputs = read_raw(options.inputs, tensors, may_be_longer=options.count is not None)
    write_raw(options.outputs, interpreter.run(inputs))
    return frame.SUCCESS
