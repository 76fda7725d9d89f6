"""Training and validation curves, as a table and a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

from mammolens.atomic import replacing


def write_curves(history: list[dict[str, float]], stem: Path, warning: str = "") -> None:
    """A `warning` becomes a column of the table and the picture's title."""
    warned = {"warning": warning} if warning else {}
    with replacing(stem.with_suffix(".csv")) as partial, partial.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*history[-1], *warned])
        writer.writeheader()
        writer.writerows({**record, **warned} for record in history)
    names = [key.removeprefix("train_") for key in history[-1] if key.startswith("train_")]
    steps = [record["step"] for record in history]
    figure = Figure((4 * len(names), 3.2), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        for role, label in (("train", "training, augmented"), ("val", "validation")):
            values = [record.get(f"{role}_{name}", float("nan")) for record in history]
            axes.plot(steps, values, marker=".", label=label)
        axes.set(xlabel="step", title=name.replace("_", " "))
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    if warning:
        figure.suptitle(warning, color="firebrick", fontsize="small", wrap=True)
    with replacing(stem.with_suffix(".png")) as partial:
        figure.savefig(partial)
