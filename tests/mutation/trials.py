"""Running the golden and rejection cases against one mutant, in a forked process."""

import ast
import builtins
import gc
import importlib
import os
import re
import resource
import signal
import sys
import time
import warnings
from collections import Counter, defaultdict
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import get_origin

from mutants import FILES, PACKAGE

from circle_conformance.cases.goldens import golden_problem
from circle_conformance.cases.reference import Reference, run_case
from circle_golden.store import Goldens
from circle_ref import LimitError
from circle_ref.dispatch import declaration
from circle_ref.fast import twins
from circle_ref.formats import arithmetics

MUTATED_PACKAGES = tuple(f"circle_ref.{name}" for name in ("ops", "quantization", "products", "windows"))
twins.ENABLED = False  # The mutants are in the definitions, so the cases must run those.
MEMORY_BYTES = 2 << 30
SECONDS_PER_CASE = 2
"""Beyond ten times its usual time. This is processor time, so that a busy machine kills no mutant."""

GOLDENS = Goldens()
USUAL_CODE = SourceFileLoader.get_code


def passes(recipe):
    """What the suite's test_golden or test_rejection asks. Any other exception is a failure too."""
    if not recipe.refusal:
        return golden_problem(Reference(recipe.build()), GOLDENS.of(recipe.operator).get(recipe.id), True) is None
    case, (error, text) = recipe.build(), recipe.refusal
    try:
        run_case(case)
    except error as raised:
        return text in str(raised) and raised.__cause__ is None
    return False


def _modules(prefixes):
    return [module for name, module in sys.modules.items() if name.startswith(prefixes)]


def _is_defined_there(value):
    is_definition = callable(value) and get_origin(value) is None  # An annotation takes the module of its type.
    return is_definition and (getattr(value, "__module__", None) or "").startswith(MUTATED_PACKAGES)


def _switch_to(code_by_path):
    """Import ops/ and quantization/ anew from this code, and renew the names that other modules took from them."""
    SourceFileLoader.get_code = lambda loader, name: code_by_path.get(loader.path) or USUAL_CODE(loader, name)
    for module in _modules(MUTATED_PACKAGES):
        del sys.modules[module.__name__]
    for value in vars(arithmetics).values():  # A loaded preset holds rules of the classes that are replaced.
        getattr(value, "cache_clear", lambda: None)()
    declaration._KERNELS.clear()
    declaration.all_kernels.cache_clear()
    declaration.declared_kernels.cache_clear()
    for module in _modules("circle_"):
        for name, value in list(vars(module).items()):
            if isinstance(value, ModuleType) and value.__name__.startswith(MUTATED_PACKAGES):
                setattr(module, name, importlib.import_module(value.__name__))
            elif _is_defined_there(value):
                setattr(module, name, getattr(importlib.import_module(value.__module__), value.__name__))


def _reporting_code(path):
    """The module with a call of `note_line` before each statement, which costs far less than tracing."""
    tree = ast.parse(path.read_text())
    for node in list(ast.walk(tree)):
        for block in (getattr(node, field, None) for field in ("body", "orelse", "finalbody")):
            if isinstance(block, list):
                notes = [ast.parse(f"note_line(({str(path)!r}, {each.lineno}))").body[0] for each in block]
                block[:] = [statement for pair in zip(notes, block, strict=True) for statement in pair]
    return compile(tree, str(path), "exec")


class Trials:
    """Knows which cases reach which statements."""

    def __init__(self, recipes):
        self.recipes = recipes
        self.code = {str(path): compile(path.read_text(), str(path), "exec") for path in FILES}
        self.cases_by_line, self.cases_by_file, self.seconds = defaultdict(set), defaultdict(set), {}
        self._record()
        gc.freeze()
        self._check_the_method()

    def _record(self):
        reached = set()
        builtins.note_line = reached.add
        _switch_to({str(path): _reporting_code(path) for path in FILES})
        declaration.all_kernels()
        self.import_lines = reached.copy()
        values = [value for module in _modules(MUTATED_PACKAGES) for value in vars(module).values()]
        caches = [value for value in values if hasattr(value, "cache_clear")]
        for number, recipe in enumerate(self.recipes):
            reached.clear()
            for cache in caches:
                cache.cache_clear()
            start = time.process_time()
            try:
                if not passes(recipe):
                    raise SystemExit(f"{recipe.id} fails without any mutation")
            except LimitError:
                print(f"Left out, because only a twin is quick enough: {recipe.id}", flush=True)
                continue
            self.seconds[number] = time.process_time() - start
            for file, line in reached:
                self.cases_by_line[file, line].add(number)
                self.cases_by_file[file].add(number)

    def _check_the_method(self):
        path = PACKAGE / "ops" / "padding.py"
        cases = [*self.cases_by_file[str(path)], *list(self.seconds)[::20]]
        if not self._survives(path, path.read_text(), cases):
            raise SystemExit("the cases fail in a forked process without any mutation")
        if self._survives(path, "", cases):
            raise SystemExit("a forked process does not load the mutated module")

    def cases_for(self, mutant):
        """The cases that could notice the mutant: one of each recipe first, and the cheapest first."""
        place = (str(mutant.path), mutant.line)
        cases = self._cases_of_module(mutant.path) if place in self.import_lines else self.cases_by_line[place]
        seen, order = Counter(), []
        for number in sorted(cases, key=self.seconds.get):
            recipe = tuple(self.recipes[number].id.split("/")[:2])
            order.append((seen[recipe], self.seconds[number], number))
            seen[recipe] += 1
        return [number for *_, number in sorted(order)]

    def _cases_of_module(self, path):
        """What runs on import may matter wherever the module is used, and to each operator that it declares."""
        imports_it, text = re.compile(rf"^from circle_ref.*\b{path.stem}\b", re.MULTILINE), path.read_text()
        users = [path, *(other for other in FILES if imports_it.search(other.read_text()))]
        declared = {number for number in self.seconds if f'"{self.recipes[number].operator}"' in text}
        return declared.union(*(self.cases_by_file[str(user)] for user in users))

    def survives(self, mutant):
        return self._survives(mutant.path, mutant.source, self.cases_for(mutant))

    def _survives(self, path, source, cases):
        code = compile(source, str(path), "exec")
        if child := os.fork():
            return os.waitpid(child, 0)[1] == 0
        status = 1
        try:
            warnings.simplefilter("ignore")
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
            signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_CASE)
            _switch_to(self.code | {str(path): code})
            status = 0 if all(self._passes_in_time(number) for number in cases) else 1
        finally:
            os._exit(status)

    def _passes_in_time(self, number):
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_CASE + 10 * self.seconds[number])
        return passes(self.recipes[number])
