"""The mutants of ops/ and quantization/, made by mutmut's mutation operators.

mutmut's own runner skips decorated functions and module-level code, which is every kernel and table. Here they are
mutated too. Left out by rule is what no result depends on: type annotations, docstrings, the sizes of caches, and the
wording of messages and of the operator reference (the arguments listed below, and any string of several words).
"""

import ast
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

import circle_ref

PACKAGE = Path(circle_ref.__file__).parent
_MUTATED = ("ops/**/*.py", "quantization/*.py", "products.py", "windows.py")
FILES = sorted(path for pattern in _MUTATED for path in PACKAGE.glob(pattern))

# The functions that take a message, or an operand's name for one, and the position of that argument.
WORDING_ARGUMENTS = {
    **dict.fromkeys(["Accuracy", "warn", "_layout", "_require_all_or_none", "_require_output_count"], 0),
    **dict.fromkeys(["require", "require_defined", "require_rank", "require_shape", "single", "_present"], 1),
    **dict.fromkeys(["sized", "positive", "positive_operand", "distinct_axes", "sorted_axes", "sizes_within"], 1),
    **dict.fromkeys(["_as_matrices", "_height_and_width", "_window_dims"], 1),
    "_quotient": 2,
    "_along": 3,
    "_starts": 3,
}
WORDING_KEYWORDS = {"ignores", "source", "maxsize"}
UNMUTATED_NODES = (cst.Annotation, cst.Import, cst.ImportFrom, cst.BaseParenthesizableWhitespace, cst.Comma)


@dataclass(frozen=True)
class Mutant:
    path: Path
    scope: str
    """The function or class that holds it, or "-"."""
    line: int
    """Where its statement begins."""
    operator: str
    span: slice
    replacement: cst.CSTNode

    @property
    def source(self):
        original = self.path.read_text()
        return original[: self.span.start] + cst.Module([]).code_for_node(self.replacement) + original[self.span.stop :]

    @property
    def key(self):
        """File, scope, and the lines that differ, before and after. Edits elsewhere in the file do not change it."""
        before, after = ([line.strip() for line in text.splitlines()] for text in (self.path.read_text(), self.source))
        head = _common_length(before, after)
        tail = _common_length(before[head:][::-1], after[head:][::-1])
        texts = (" ".join(lines[head : len(lines) - tail]) for lines in (before, after))
        return self.path.relative_to(PACKAGE).as_posix(), self.scope, *texts


def _common_length(first, second):
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def mutants_of(path):
    source = path.read_text()
    finder = _Finder(path, source)
    MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True).visit(finder)
    return finder.mutants


def _is_prose(node):
    return isinstance(node, cst.SimpleString) and len(node.raw_value.split()) > 1


def _names_a_type(node):
    """An alias or a type variable, which only annotations use."""
    target = node.targets[0].target if isinstance(node, cst.Assign) else None
    return isinstance(target, cst.Name) and re.fullmatch(r"_?[A-Z]([a-z]\w*)?", target.value)


def _wording_in(call):
    function = call.func.attr if isinstance(call.func, cst.Attribute) else call.func
    name = function.value if isinstance(function, cst.Name) else ""
    return [
        argument
        for position, argument in enumerate(call.args)
        if name.endswith("Error")
        or position == WORDING_ARGUMENTS.get(name)
        or (argument.keyword and argument.keyword.value in WORDING_KEYWORDS)
    ]


class _Finder(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, path, source):
        self.path, self.mutants, self.scopes, self.wording = path, [], [], set()
        self.statement_lines = _statement_lines(source)
        self.line_starts = [0, 0] + [at + 1 for at, character in enumerate(source) if character == "\n"]

    def on_visit(self, node):
        if node in self.wording or isinstance(node, UNMUTATED_NODES) or _is_prose(node) or _names_a_type(node):
            return False
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            self.scopes.append(node.name.value)
        if isinstance(node, cst.Assert):
            self.wording.add(node.msg)
        wording = set(_wording_in(node)) if isinstance(node, cst.Call) else set()
        self.wording |= wording
        for kind, operator in mutation_operators:
            for mutated in operator(node) if isinstance(node, kind) else ():
                if not wording or wording <= set(mutated.args):
                    self._add(node, mutated, operator.__name__.removeprefix("operator_"))
        return True

    def on_leave(self, original_node):
        if isinstance(original_node, cst.FunctionDef | cst.ClassDef):
            self.scopes.pop()

    def _add(self, node, mutated, operator):
        place = self.get_metadata(PositionProvider, node)
        span = slice(*(self.line_starts[end.line] + end.column for end in (place.start, place.end)))
        line = self.statement_lines[place.start.line]
        self.mutants.append(Mutant(self.path, ".".join(self.scopes) or "-", line, operator, span, mutated))


def _statement_lines(source):
    """For each line, where the innermost statement around it begins. A decorator belongs to its definition."""
    starts = {}
    for node in ast.walk(ast.parse(source)):  # Outer statements come first.
        if isinstance(node, ast.stmt):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            starts.update(dict.fromkeys(range(first, node.end_lineno + 1), node.lineno))
    return starts
