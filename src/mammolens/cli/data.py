"""mammolens data"""

import os
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from mammolens.cli.terminal import complain, progress, say
from mammolens.errors import UsageError

command = typer.Typer(
    help="Import, check and split data sets.", no_args_is_help=True, rich_markup_mode=None
)


@command.command("import")
def import_(
    kind: Annotated[
        str, typer.Argument(help="cbis-ddsm, inbreast, ddsm, bcdr, mias, vindr or folder.")
    ],
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The download.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", file_okay=False, help="For manifest.csv and masks.")
    ],
    masks: Annotated[
        Path | None,
        typer.Option(exists=True, help="folder: the masks' folder, or a COCO file, if elsewhere."),
    ] = None,
    diagnoses: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="folder: a CSV table of diagnoses."),
    ] = None,
    patient_pattern: Annotated[
        str | None,
        typer.Option(help="folder: a regular expression that finds the patient in a file's path."),
    ] = None,
    unmarked_are_clear: Annotated[
        bool,
        typer.Option("--unmarked-are-clear", help="folder: an image with no mask has no mass."),
    ] = False,
) -> None:
    """Turn a data set, as it was downloaded, into a manifest and masks."""
    from mammolens.datasets.importers import FolderOptions, import_data_set

    options = FolderOptions(masks, diagnoses, patient_pattern, unmarked_are_clear)
    with progress() as show:
        job = import_data_set(kind, folder, out, options, lambda done: show("Importing", done, ""))
    say("\n".join(job.summary()))
    raise typer.Exit(int(job.failed))


@command.command()
def check(
    manifests: Annotated[
        list[Path], typer.Argument(exists=True, dir_okay=False, help="Several are pooled.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The contact sheet's folder. Default: the manifest's."),
    ] = None,
) -> None:
    """Find leaks, copies, missing files and bad masks, and draw a contact sheet."""
    from mammolens.datasets.audit import audit
    from mammolens.datasets.contact_sheet import write_contact_sheet
    from mammolens.datasets.manifest import read_manifest
    from mammolens.datasets.summary import counted, describe

    sheet = _new_sheet(out or _beside(manifests[0]))
    pooled = {manifest: read_manifest(manifest) for manifest in manifests}
    with progress() as show:
        problems = audit(pooled, lambda done: show("Checking", done, ""))
    for manifest, cases in pooled.items():
        say("\n".join([str(manifest), *describe(cases)]))
    say(f"{counted(len(problems), 'problem')}:" if problems else "No problem found.")
    for problem in problems:
        say(f"  {problem.message}")
    everything = [case for cases in pooled.values() for case in cases]
    try:
        write_contact_sheet(sheet, everything, [case for p in problems for case in p.cases])
        say(f"Contact sheet: {sheet}")
    except OSError as error:
        complain(f"{sheet}: it cannot be written ({error.strerror}). Name a folder with --out.")
    raise typer.Exit(int(bool(problems)))


@command.command()
def split(
    manifest: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A new file. Default: NAME-split.csv, beside NAME.csv."),
    ] = None,
    val: Annotated[float, typer.Option(min=0, max=1, help="Share of the patients.")] = 0.15,
    test: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Default: 0.2, or 0 with --folds or existing test rows."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Also number this many folds, outside test.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    redraw_test: Annotated[
        bool, typer.Option("--redraw-test", help="Discard the manifest's own test split.")
    ] = False,
) -> None:
    """Write a copy of a manifest, split by patient and stratified by diagnosis."""
    from mammolens.datasets.splitting import SplitPlan, split_manifest

    out = out or _beside(manifest) / f"{manifest.stem}-split.csv"
    plan = SplitPlan(val, test, folds, seed, redraw_test)
    with progress() as show:
        lines = split_manifest(manifest, out, plan, lambda done: show("Finding copies", done, ""))
    say("\n".join([f"Wrote {out}", *lines]))


def _beside(manifest: Path) -> Path:
    """Shared data sets are often read-only, and then the current folder takes what is written."""
    folder = manifest.parent
    # Root has access whatever the mode says.
    return folder if os.access(folder, os.W_OK) and folder.stat().st_mode & 0o222 else Path.cwd()


def _new_sheet(out: Path) -> Path:
    """A PNG file that the user names, or else the first free name in a folder."""
    if out.suffix.lower() == ".png":
        if out.exists():
            raise UsageError(f"{out}: it exists already. Name a new file.")
        return out
    names = (f"contact-sheet{f'-{n}' if n > 1 else ''}.png" for n in count(1))
    return next(out / name for name in names if not (out / name).exists())
