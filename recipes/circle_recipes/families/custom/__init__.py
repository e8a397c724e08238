"""The custom operators that need no registration."""

from typing import Any

from flatbuffers import flexbuffers


def encoded(**options: Any) -> bytes:
    """Options as a FlexBuffers map."""
    return bytes(flexbuffers.Dumps(options))
