"""Telling a fault of the model from one of the inputs that were made up for it."""

from collections.abc import Iterator
from contextlib import contextmanager

from circle_ref.checking.report import check
from circle_ref.errors import InvalidInputError, InvalidModelError, UndefinedResultError
from circle_ref.model import Model


@contextmanager
def blaming_seeded_inputs(model: Model, are_seeded: bool = True) -> Iterator[None]:
    """If a run on seeded inputs fails and `check` finds no error in the model, the inputs are to blame."""
    try:
        yield
    except (InvalidModelError, UndefinedResultError) as error:
        if not are_seeded or isinstance(error, InvalidInputError):
            raise
        if any(finding.severity == "error" for finding in check(model)):
            raise
        message = f"the seeded inputs do not suit this model, so give inputs of your own ({error.message})"
        kind = UndefinedResultError if isinstance(error, UndefinedResultError) else InvalidInputError
        raise kind(message, error.place) from None
