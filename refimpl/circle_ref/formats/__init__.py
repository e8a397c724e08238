"""Model files: .circle, .tflite and test.recipe."""

from circle_ref.formats.files import load, save, to_bytes

__all__ = ["load", "save", "to_bytes"]
