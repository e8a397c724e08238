"""Running a runtime's cases without pytest, whose start and reports take longer than the cases do."""

import gc
import traceback
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any

from circle_conformance.parallel import LOST, shared_out
from circle_conformance.suite.one_case import result_of
from circle_conformance.suite.settings import Settings
from circle_conformance.suite.tally import Tally
from circle_recipes.catalog import Recipe
from circle_ref import CircleError

Message = tuple[str, Any]


def run_directly(settings: Settings, processes: int, tally: Tally) -> None:
    """The results are left in the tally. With no processes, the cases run in this one."""
    cases = settings.selection.cases
    tally.collected = len(cases)
    gc.set_threshold(50_000)  # Goldens and results are many objects, which each full collection walks again.
    gc.freeze()
    messages: Generator[Message, None, None] = shared_out(partial(_messages, settings), cases, processes)
    with closing(tally), closing(messages):
        for subject, content in messages:
            if subject == "unusable":
                raise content
            if subject == "traits":
                tally.traits = content
                continue
            if subject == "result":
                tally.results[content.id] = content
            elif subject == LOST:
                tally.errors["a worker process died, perhaps for lack of memory"].append(content.id)
            else:
                tally.errors[content[1]].append(content[0])
            tally.advance()


def _messages(settings: Settings, recipes: Iterable[Recipe]) -> Generator[Message, None, None]:
    try:
        runner = settings.runtime.start()
    except CircleError as error:
        yield "unusable", error
        return
    with runner:
        yield "traits", runner.traits
        for recipe in recipes:
            try:
                message: Message = "result", result_of(recipe, runner, settings)
            except CircleError as error:
                message = "error", (recipe.id, str(error))
            except Exception:  # A bug of ours ends one case, and fails the run.
                message = "error", (recipe.id, traceback.format_exc())
            yield message
