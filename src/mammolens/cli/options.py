"""Options that several subcommands share."""

from typing import Annotated

import typer

Model = Annotated[
    str | None,
    typer.Option(help="A model folder, a finished training run or region-growing."),
]
Device = Annotated[str, typer.Option(help="cpu or cuda.")]
