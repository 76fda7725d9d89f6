"""mammolens predict"""

import errno
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mammolens.batch.options import DEFAULT_KINDS, KINDS, Options
from mammolens.cli.options import Device, Model, words
from mammolens.cli.terminal import complain, progress, say
from mammolens.errors import MammolensError, UsageError
from mammolens.header import SIDES

if TYPE_CHECKING:
    from mammolens.batch.run import Tally

_GOES_ON = "The results so far are kept, and the same command goes on from there."


def command(
    inputs: Annotated[
        list[str] | None, typer.Argument(help="Files and folders: DICOM, PNG, TIFF, PGM, JPEG.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", file_okay=False, help="A new folder, or an earlier run's."),
    ] = None,
    model: Model = None,
    min_score: Annotated[
        float | None,
        typer.Option(help="List masses from this score. Default: the model's threshold."),
    ] = None,
    write: Annotated[str, typer.Option(help=f"Any of {','.join(KINDS)}.")] = ",".join(
        DEFAULT_KINDS
    ),
    keep_tags: Annotated[
        list[str] | None,
        typer.Option(
            help="DICOM tags to copy into the results, such as AccessionNumber,StudyDate."
        ),
    ] = None,
    pixel_mm: Annotated[float | None, typer.Option(help="The size of a pixel in mm.")] = None,
    side: Annotated[str | None, typer.Option(help="The breast: L or R.")] = None,
    view: Annotated[str | None, typer.Option(help="The view, such as CC or MLO.")] = None,
    from_list: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, allow_dash=True, help="A file of inputs, one to a line."
        ),
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all.")] = None,
    device: Device = "cpu",
    cluster: Annotated[str | None, typer.Option(help="A Ray cluster: HOST:PORT or auto.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count from the headers alone, and write no results.")
    ] = False,
) -> None:
    """Find the masses in mammograms. The same command again goes on where it stopped."""
    from mammolens.batch.inputs import read_list
    from mammolens.batch.run import predict_into

    if not inputs and not from_list:
        raise UsageError("name the files or folders to analyse: mammolens predict INPUT -o OUT")
    if side is not None and side.upper() not in SIDES:
        raise UsageError(f"--side takes L or R, not '{side}'.")
    paths = list(inputs or ())
    if from_list:
        content = sys.stdin.buffer.read() if str(from_list) == "-" else from_list.read_bytes()
        paths += read_list(content, str(from_list))
    breast, tags = SIDES.get((side or "").upper()), words(*keep_tags or ())
    options = Options(model, min_score, pixel_mm, breast, view, tags, device, workers)
    if dry_run:
        raise typer.Exit(_dry_run(paths, options))
    if out is None:
        raise UsageError("name a folder for the results with -o.")
    kinds = words(write.lower())
    try:
        with progress() as watch:
            tally = predict_into(out, paths, options, write=kinds, cluster=cluster, watch=watch)
    except KeyboardInterrupt:
        complain(f"interrupted. {_GOES_ON}")
        raise typer.Exit(130) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise MammolensError(f"{out}: {error.strerror}. Make room. {_GOES_ON}") from None
    show_tally(tally, out / ("report.html" if "report" in kinds else "results.jsonl"))


def show_tally(tally: Tally, look_at: Path) -> None:
    """Sum a run up, and exit with 1 if a file of it was not analysed."""
    for result in tally.failures:
        complain(f"{result.source}: {result.message}")
    if more := tally.failed - len(tally.failures):
        complain(f"{more:,} more were not analysed. results.jsonl gives each cause.")
    counts, total = tally.counts, tally.counts.total()
    failed = counts["error"] + counts["unsupported"]
    earlier = f" ({total - tally.tried:,} done earlier)" if total > tally.tried else ""
    say(f"{total - failed:,} of {total:,} files analysed{earlier}")
    for kind in ("suspicious", "benign-looking", "no mass", "unsupported", "error"):
        if counts[kind]:
            caution = "not analysed: " if kind in ("unsupported", "error") else ""
            say(f"{counts[kind]:>8,}  {caution}{kind}")
    say(f"{'Report' if look_at.suffix == '.html' else 'Results'}: {look_at}")
    if tally.failed:
        raise typer.Exit(1)


def _dry_run(paths: list[str], options: Options) -> int:
    from mammolens.batch.inputs import list_sources
    from mammolens.batch.survey import survey

    sources = list_sources(paths)
    with progress() as watch:
        found = survey(sources, options, watch)
    say(f"{found.accepted:,} of {len(sources):,} files would be analysed, going by their headers")
    say(f"{found.studies:>8,}  studies")
    say(f"{found.without_spacing:>8,}  without a pixel size, so with no sizes in mm")
    for cause, count in found.refusals.most_common(20):
        say(f"{count:>8,}  refused, such as {found.examples[cause]}: {cause}")
    return 1 if found.refusals else 0
