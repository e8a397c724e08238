"""Write a model in another format: .circle, .tflite or .recipe, by the suffix of OUT.

What the target format cannot hold is an error, and then nothing is written.
"""

import argparse
from pathlib import Path

from circle_ref import load, save
from circle_ref.atomic import keeping_inputs
from circle_ref.cli import frame
from circle_ref.formats.files import has_format_of_its_suffix


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write")
    frame.add_limits(parser)


@keeping_inputs()
def main(options: argparse.Namespace) -> int:
    model, out = load(options.model), Path(options.out)
    if out.is_file() and out.samefile(options.model) and has_format_of_its_suffix(out):
        print(frame.printable(f"{out} has that format already, and is left as it is."))
    else:
        save(model, options.out)
    return frame.SUCCESS
