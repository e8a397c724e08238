"""The geometry of sliding windows, for convolution and pooling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from circle_ref.errors import require


@dataclass(frozen=True)
class Window:
    """How a window moves over the spatial axes: (height, width), or (depth, height, width)."""

    padding: str
    strides: tuple[int, ...]
    dilations: tuple[int, ...]

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Window":
        axes = "dhw" if "stride_d" in options else "hw"
        strides = tuple(options[f"stride_{axis}"] for axis in axes)
        dilations = tuple(options.get(f"dilation_{axis}_factor", 1) for axis in axes)
        require(
            min(strides + dilations) >= 1, f"strides {list(strides)} and dilations {list(dilations)} must be positive"
        )
        return cls(options["padding"], strides, dilations)
