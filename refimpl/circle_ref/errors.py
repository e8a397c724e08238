"""The things that can go wrong, as exceptions."""

from typing import ClassVar


class CircleError(Exception):
    """Base of every error that circle-ref raises. Its text names the kind, the place and the rule."""

    kind: ClassVar[str] = "error"

    def __init__(self, message: str, place: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.place = place

    def __str__(self) -> str:
        return ": ".join(part for part in (self.kind, self.place, self.message) if part)


class MalformedFileError(CircleError):
    """A file cannot be read or written as what it should be."""

    kind = "malformed file"


class InvalidModelError(CircleError):
    """The model breaks a rule of the format or of an operator."""

    kind = "invalid model"


class InvalidInputError(InvalidModelError):
    """The arrays or arguments given do not fit the model."""

    kind = "invalid input"


class UnsupportedError(CircleError):
    """The model may be valid, but it uses a feature that has no definition here."""

    kind = "unsupported feature"


class LimitError(UnsupportedError):
    """The work passes one of the `Limits`."""

    kind = "unsupported, over a limit"


class UndefinedResultError(CircleError):
    """The model is valid, but it has no result for these inputs."""

    kind = "undefined result"


class InternalError(CircleError):
    """circle-ref's own code failed. The model is not to blame."""

    kind = "internal error"


def require(condition: object, rule: str) -> None:
    """Refuse the model unless a rule on its shapes, types or options holds."""
    if not condition:
        raise InvalidModelError(rule)


def require_defined(condition: object, rule: str) -> None:
    """Refuse the inputs unless a rule on their values holds."""
    if not condition:
        raise UndefinedResultError(rule)
