"""Write a part of a model as a model of its own: .circle, .tflite or .recipe, by the suffix of OUT.

A tensor is given by its name or its index, such as 12 or %12, as circle-ref inspect shows them. Give several with
spaces or commas between.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from circle_ref import InvalidInputError, cut, load, save
from circle_ref.atomic import keeping_inputs
from circle_ref.cli import frame
from circle_ref.cli.describe import tensor_line
from circle_ref.entry import entry_point
from circle_ref.model import Subgraph


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("out", metavar="OUT", help="the file to write")
    for flag, role, help in (("--from", "inputs", "begins"), ("--to", "outputs", "ends")):
        help = f"where the part {help} (default: at the model's {role})"
        parser.add_argument(flag, dest=role, nargs="+", action="extend", default=[], metavar="TENSOR", help=help)
    help = "in place of --from and --to: the operators to keep, such as 3-7, with both ends"
    parser.add_argument("--operators", type=_range, metavar="FIRST-LAST", help=help)
    parser.add_argument("--signature", metavar="KEY", help="the signature to cut from (default: subgraph 0)")
    frame.add_limits(parser)


def _range(text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text.strip())
    positions = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not positions:
        raise argparse.ArgumentTypeError("expected a position or a rising range, such as 3 or 3-7")
    return positions


@keeping_inputs()
def main(options: argparse.Namespace) -> int:
    model = load(options.model)
    graph = model.subgraphs[entry_point(model, options.signature).subgraph]
    inputs, outputs = list(_keys(options.inputs, graph)), list(_keys(options.outputs, graph))
    part = cut(model, inputs=inputs, outputs=outputs, operators=options.operators, signature=options.signature)
    save(part, options.out)
    print(frame.printable(f"wrote {len(part.subgraphs[0].operators)} operators to {options.out}"))
    for role, tensors in (("input", part.inputs), ("output", part.outputs)):
        for position, tensor in enumerate(tensors):
            print(frame.printable(f"  {role}{position} {tensor_line(tensor)}"))
    return frame.SUCCESS


def _keys(words: Sequence[str], graph: Subgraph) -> Iterator[int | str]:
    names = [tensor.name for tensor in graph.tensors]
    lists = ([word] if word in names else word.split(",") for word in words)
    for word in chain.from_iterable(lists):
        index = int(match[1]) if (match := re.fullmatch(r"%?([0-9]{1,9})", word)) else None
        # Converters from ONNX name tensors by numbers.
        if word in names and index is not None and index < len(names) and names[index] != word:
            raise InvalidInputError(f"{word} is both an index and a name; write %{index} or %{names.index(word)}")
        yield word if word in names or index is None else index
