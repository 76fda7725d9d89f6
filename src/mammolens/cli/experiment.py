"""mammolens experiment"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.evaluate import analysing
from mammolens.cli.terminal import progress, say
from mammolens.errors import UsageError
from mammolens.extras import require


class Name(StrEnum):
    COMPARISON = "paper1-comparison"
    ABLATIONS = "paper1-ablations"
    FOLDS = "paper2-folds"
    FILM = "paper2-film"
    PUBLISHED_PROTOCOL = "published-protocol"


def command(
    name: Annotated[Name, typer.Argument(help="published-protocol leaks, and says so.")],
    data: Annotated[
        list[Path], typer.Option(exists=True, dir_okay=False, help="A manifest to train on.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", file_okay=False, help="Its folder.")],
    test: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="Paper 1: a manifest to report on."),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="The paper's sizes and schedules.")] = False,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Train each model this long.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Or each network this far.")] = None,
    folds: Annotated[int, typer.Option(min=2, help="For paper 2.")] = 5,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="[METHOD:]KEY=VALUE", help="Change a recipe value."),
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run this method alone.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Annotated[str, typer.Option(help="To train on: auto, cpu or cuda.")] = "auto",
) -> None:
    """Repeat an experiment of the papers. The same command goes on where it stopped."""
    require("train")
    if minutes and steps:
        raise UsageError("give only one of --minutes and --steps.")
    from mammolens.training.experiments import paper1, paper2
    from mammolens.training.experiments.bench import Bench
    from mammolens.training.experiments.published_protocol import published_protocol

    experiment = {
        Name.COMPARISON: paper1.comparison,
        Name.ABLATIONS: paper1.ablations,
        Name.FOLDS: paper2.folds,
        Name.FILM: paper2.film,
        Name.PUBLISHED_PROTOCOL: published_protocol,
    }[name]
    with progress() as watch:
        bench = Bench(
            data,
            out,
            analysing(watch),
            tests=test or (),
            full=full,
            minutes=minutes,
            steps=steps,
            folds=folds,
            changes=changes or (),
            only=only or (),
            seed=seed,
            device=device,
            watch=watch,
        )
        summary = experiment(bench)
    say(f"{summary.text}\nThis page is {summary.path}.")
    if summary.incomplete:
        raise typer.Exit(1)
