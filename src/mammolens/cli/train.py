"""mammolens train"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.terminal import progress, say
from mammolens.extras import require

Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a recipe value, as in framing.size=256; may be repeated.",
    ),
]


def command(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe's name, or a TOML file.")],
    data: Annotated[
        list[Path], typer.Option(exists=True, dir_okay=False, help="A manifest; may be repeated.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", file_okay=False, help="The run's folder.")],
    minutes: Annotated[
        float | None,
        typer.Option(min=0.001, help="Train this long, in place of the recipe's steps."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    start_from: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this model: a folder, or 'shipped'.")
    ] = None,
    teachers: Annotated[
        list[Path] | None,
        typer.Option("--teacher", help="Learn from this finished run too; may be repeated."),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    changes: Changes = None,
) -> None:
    """Train a model. The same command again goes on where it stopped."""
    require("train")
    from mammolens.training.recipe import read_recipe

    chosen = read_recipe(recipe, changes or ())
    from mammolens.training.run import Training

    training = Training(
        chosen, data, out, minutes, seed, start_from, device, teachers=teachers or ()
    )
    if int(os.environ.get("RANK", 0)):
        training.run()
        return
    with progress() as watch:
        model = replace(training, watch=watch).run()
    say(f"The model is in {model}. Use it with: mammolens predict --model {out} ...")
