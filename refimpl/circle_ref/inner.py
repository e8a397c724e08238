"""What the conformance package may use beyond the public names and `circle_ref.model`. It is not promised to users."""

from circle_ref.atomic import keeping_inputs, replacing, require_no_input, write_text
from circle_ref.checking.blame import blaming_seeded_inputs
from circle_ref.cli import frame
from circle_ref.cli.calls import calls_from, feeds_from, with_feeds
from circle_ref.cli.streams import Forgiving
from circle_ref.dispatch.accuracy import DEVIATIONS
from circle_ref.dispatch.choosing import KernelChoice
from circle_ref.dispatch.declaration import all_kernels
from circle_ref.dispatch.leeway import Leeway
from circle_ref.dispatch.lookup import definition_name, shipped_kernels_only
from circle_ref.entry import Entry, Inputs, bound_inputs, entry_point, fits
from circle_ref.execution.dumping import DUMP
from circle_ref.execution.events import Event, Observer
from circle_ref.execution.interpreter import kernel_choices, observed_run
from circle_ref.folders import FolderKind, generator_name, holds_anything, require_outside
from circle_ref.formats import to_bytes
from circle_ref.formats.arithmetics import (
    PRESETS,
    ArithmeticSource,
    arithmetic_document,
    arithmetic_from,
    name_or_value,
)
from circle_ref.formats.foreign import reading
from circle_ref.formats.nnpackage import write_metadata
from circle_ref.formats.opening import read_input
from circle_ref.formats.recipe import read_recipe, recipe_lines
from circle_ref.formats.tensor_files import read_samples, write_npz, write_raw
from circle_ref.formats.tensor_files.npy import read_npz
from circle_ref.formats.tensor_files.raw import read_raw_file
from circle_ref.limits import checked_shape, limited_by
from circle_ref.progress import Progress
from circle_ref.quantization.arithmetic import CHOICES
from circle_ref.quantization.requantize import Multiplier, multiplied
from circle_ref.quantization.rounding import Mode
from circle_ref.quantization.rules import FLOAT_MULTIPLIERS, MULTIPLIER_BITS, Rule, Scales
from circle_ref.quantization.tensors import Operand, TensorSpec
from circle_ref.seeded import Stream
from circle_ref.spelling import no_such

__all__ = [
    "CHOICES",
    "DEVIATIONS",
    "DUMP",
    "FLOAT_MULTIPLIERS",
    "MULTIPLIER_BITS",
    "PRESETS",
    "ArithmeticSource",
    "Entry",
    "Event",
    "FolderKind",
    "Forgiving",
    "Inputs",
    "KernelChoice",
    "Leeway",
    "Mode",
    "Multiplier",
    "Observer",
    "Operand",
    "Progress",
    "Rule",
    "Scales",
    "Stream",
    "TensorSpec",
    "all_kernels",
    "arithmetic_document",
    "arithmetic_from",
    "blaming_seeded_inputs",
    "bound_inputs",
    "calls_from",
    "checked_shape",
    "definition_name",
    "entry_point",
    "feeds_from",
    "fits",
    "frame",
    "generator_name",
    "holds_anything",
    "keeping_inputs",
    "kernel_choices",
    "limited_by",
    "multiplied",
    "name_or_value",
    "no_such",
    "observed_run",
    "read_input",
    "read_npz",
    "read_raw_file",
    "read_recipe",
    "read_samples",
    "reading",
    "recipe_lines",
    "replacing",
    "require_no_input",
    "require_outside",
    "shipped_kernels_only",
    "to_bytes",
    "with_feeds",
    "write_metadata",
    "write_npz",
    "write_raw",
    "write_text",
]
