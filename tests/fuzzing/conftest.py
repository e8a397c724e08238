from contextlib import suppress
from functools import cache

import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.fuzzing.strategies import leaving_no_files, seeded_model
from circle_ref import UndefinedResultError


@pytest.fixture(autouse=True)
def _no_caches_in_the_working_folder():
    with leaving_no_files():
        yield


@cache
def _references(operator, count):
    found = []
    for number in range(count):
        with suppress(UndefinedResultError):
            found.append(Reference(seeded_model(operator, f"tests/{operator}/{number}")))
    return found


@pytest.fixture
def references():
    """Gives so many seeded models of an operator, but for those with no defined result. An invalid one is an error."""
    return _references
