"""Runs the examples in the README and the guides, each page in a folder of its own.

A block under <!-- file: NAME --> is written to that file, and one under <!-- not run --> is left out.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GUIDES = [
    *("testing-a-runtime", "ci", "testing-a-compiler", "export", "arithmetic", "debugging-a-model"),
    *("running", "pytest", "custom-operators"),
]
BLOCK = re.compile(r"(?:<!-- (.*?) -->\n)?```(\w*)\n((?s:.*?))```\n")


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{guide}.md" for guide in GUIDES)])
def test_the_examples_run(page, tmp_path):
    pytest.importorskip("ai_edge_litert")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    program, commands = "", 0
    for note, language, text in BLOCK.findall((ROOT / page).read_text("utf-8")):
        if note.startswith("file: "):
            (tmp_path / note.removeprefix("file: ")).write_text(text)
        elif language in ("sh", "python") and note != "not run":
            program += text if language == "python" else ""
            command = [sys.executable, "-c", program] if language == "python" else ["bash", "-ec", text]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
            commands += 1
    assert commands


def test_links_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M) if anchor and path.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert not broken
