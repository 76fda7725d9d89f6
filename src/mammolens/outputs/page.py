"""The viewer as one HTML page that loads nothing from anywhere else."""

import base64
import secrets
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

VIEWER = Path(__file__).parent / "viewer"


def render_page(template: Path, **values: object) -> Iterator[str]:
    """Fill a template that extends the viewer's. Modules beside either are imported by name."""
    folders = list(dict.fromkeys([VIEWER, template.parent]))
    environment = Environment(loader=FileSystemLoader(folders), autoescape=True)
    modules = {
        script.stem: data_url("text/javascript", script.read_bytes())
        for folder in folders
        for script in sorted(folder.glob("*.js"))
    }
    return environment.get_template(template.name).generate(
        modules=modules, nonce=secrets.token_urlsafe(), **values
    )


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
