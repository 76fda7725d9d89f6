"""mammolens cross-validate"""

from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.evaluate import analysing, summarise
from mammolens.cli.terminal import progress
from mammolens.cli.train import Changes
from mammolens.extras import require


def command(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe's name, or a TOML file.")],
    data: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="A manifest.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", file_okay=False, help="The folder for all the folds.")
    ],
    folds: Annotated[
        int | None, typer.Option(min=2, help="Default: the manifest's fold column, or else 5.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Train each fold this long.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For training; the folds stay the same.")] = 0,
    start_from: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this model in each fold.")
    ] = None,
    device: Annotated[str, typer.Option(help="To train on: auto, cpu or cuda.")] = "auto",
    changes: Changes = None,
) -> None:
    """Train and evaluate over folds of patients. The same command goes on where it stopped."""
    require("train")
    from mammolens.training.recipe import read_recipe

    chosen = read_recipe(recipe, changes or ())
    from mammolens.training.cross_validation import CrossValidation

    with progress() as watch:
        evaluation = CrossValidation(
            chosen, data, out, analysing(watch), folds, minutes, seed, start_from, device, watch
        ).run()
    summarise(evaluation, out)
