"""Write a model in another format: .circle, .tflite or .recipe, by the suffix of OUT.

What the target format cannot hold is an error, and then nothing is written.
"""

import argparse

from circle_ref import load, save
from circle_ref.cli import frame


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write")
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    save(load(options.model), options.out)
    return frame.SUCCESS
