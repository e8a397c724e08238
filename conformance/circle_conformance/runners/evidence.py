"""What a bug report on a converter needs: the model before and after, the inputs, and a command that compares them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from circle_recipes.graph import Call
from circle_ref import InvalidInputError
from circle_ref.inner import replacing, write_npz, write_text


@dataclass
class Evidence:
    converter: str
    before: bytes
    calls: Sequence[Call]
    arguments: Sequence[str]
    """Those of `diff` that judge as the run did."""
    after: bytes | None = None
    step: int = 0
    """The call that fails."""
    verdict: str = ""

    def write(self, folder: Path) -> None:
        models = {"before": self.before} | ({} if self.after is None else {"after": self.after})
        files = {f"{name}.{format_of(content)}": content for name, content in models.items()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for stale in ("after.circle", "after.tflite"):
                (folder / stale).unlink(missing_ok=True)
        except OSError as error:
            raise InvalidInputError(f"cannot write {folder}: {error.strerror}") from None
        for name, content in files.items():
            with replacing(folder / name) as file:
                file.write(content)
        for step, call in enumerate(self.calls):
            write_npz(folder / f"inputs{step}.npz", input=call.inputs)
        lines = [f"Converter: {self.converter}", self.verdict]
        if self.after is not None:
            signature = self.calls[self.step].signature
            words = ["--inputs", f"inputs{self.step}.npz", *([] if signature is None else ["--signature", signature])]
            lines += ["", shlex.join(["circle-conformance", "diff", *files, *words, *self.arguments])]
        if self.step:
            lines += ["", "That makes one call. If the model has state, the earlier calls may be needed too."]
        write_text(folder / "report.txt", "\n".join(lines) + "\n")


def format_of(content: bytes) -> str:
    return "tflite" if content[4:8] == b"TFL3" else "circle"
