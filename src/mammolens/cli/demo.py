"""mammolens demo"""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.predict import show_tally
from mammolens.cli.terminal import progress, say

_NOTE = "Synthetic study: these images were drawn by a program and show no real person."


def command(
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", help="The folder to make. It is numbered if the name is taken."
        ),
    ] = Path("mammolens-demo"),
) -> None:
    """Draw a synthetic four-view study, analyse it and write its report."""
    from mammolens.batch.run import predict_into
    from mammolens.datasets.synthetic import write_study

    folder, numbers = out, count(2)
    while folder.exists() and (folder.is_file() or any(folder.iterdir())):
        folder = out.parent / f"{out.name or 'mammolens-demo'}-{next(numbers)}"
    say(f"Drawing a synthetic study in {folder / 'study'}")
    views = write_study(folder / "study")
    with progress() as watch:
        tally = predict_into(folder / "results", views, watch=watch, note=_NOTE)
    show_tally(tally, (folder / "results" / "report.html").absolute())
