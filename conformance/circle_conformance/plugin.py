"""The pytest plugin. It adds one fixture, and imports nothing until a test asks for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from circle_conformance.oracle import Oracle


@pytest.fixture(scope="session")
def circle_oracle() -> Iterator["Oracle"]:
    """Asserts that a runtime, or given arrays, agree with circle-ref on a model."""
    from circle_conformance.oracle import Oracle

    with Oracle() as oracle:
        yield oracle
