"""mammolens calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.evaluate import Manifest, analysing
from mammolens.cli.options import Device, Model
from mammolens.cli.terminal import complain, progress, say


def command(
    manifest: Manifest,
    out: Annotated[
        Path, typer.Option("--out", "-o", file_okay=False, help="The new model's folder.")
    ],
    split: Annotated[str, typer.Option(help="val, train or all; never test rows.")] = "val",
    marks_per_image: Annotated[
        float | None,
        typer.Option(help="False marks an image to allow. Default: the threshold of best Dice."),
    ] = None,
    model: Model = None,
    device: Device = "cpu",
) -> None:
    """Fit a model's threshold and probabilities to your own scanner's validation images."""
    from mammolens.evaluation.selection import select
    from mammolens.evaluation.tuning import calibrate

    selection = select(manifest, split)
    with progress() as watch:
        tuned = calibrate(model, selection, analysing(watch, device), out, marks_per_image)
    for result in tuned.failed:
        complain(f"{result.source}: left out, as {result.message}")
    masses = sum(len(case.masses) for case in tuned.used)
    say(f"Tuned on {len(tuned.used)} images with {masses} masses.")
    for name, card, (found, false) in (
        ("Before", tuned.before, tuned.marks_before),
        ("After", tuned.after, tuned.marks_after),
    ):
        say(
            f"  {name:<6}  threshold {card.threshold:.3f}: {found} found, "
            f"{false / len(tuned.used):.2f} false marks an image; "
            f"suspicious from {card.suspicious_from:.3f}"
        )
    say(f"The model is in {out}. Use it with --model {out}, and measure it on other patients.")
    if tuned.failed:
        raise typer.Exit(1)
