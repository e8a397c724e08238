"""Self-contained HTML pages. Autoescaping keeps every name from a model as text."""

from pathlib import Path
from typing import Any

from circle_ref.inner import write_text


def write_page(path: str, template: str, **values: Any) -> None:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    write_text(path, environment.get_template(template).render(values))
