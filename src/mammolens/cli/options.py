"""Options that several subcommands share."""

import re
from typing import Annotated

import typer

Model = Annotated[
    str | None,
    typer.Option(help="A model folder, a finished training run or region-growing."),
]
Device = Annotated[str, typer.Option(help="cpu or cuda.")]


def words(*texts: str) -> tuple[str, ...]:
    """Split at commas and spaces, but not inside a tag such as (0008,0050)."""
    return tuple(dict.fromkeys(re.findall(r"\(?\d\w{3},\w{4}\b\)?|[^,\s]+", " ".join(texts))))
