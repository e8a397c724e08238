"""How much a golden's confirmations prove."""

from collections.abc import Iterable
from typing import Literal

Confirmation = Literal["runtime", "equivalent graph", "nothing"]

CONFIRMATIONS: dict[Confirmation, str] = {
    "runtime": "confirmed by another project's runtime",
    "equivalent graph": "confirmed only by an equivalent graph of ours",
    "nothing": "unconfirmed",
}

OUR_OWN_REWRITING = "litert-equivalent"
"""This adapter runs LiteRT on a graph that we derive from the case, so its agreement is not independent."""


def confirmation(confirmed_by: Iterable[str]) -> Confirmation:
    names = set(confirmed_by)
    return "runtime" if names - {OUR_OWN_REWRITING} else "equivalent graph" if names else "nothing"
