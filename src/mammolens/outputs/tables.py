"""masses.csv, images.csv, breasts.csv and studies.csv. What is unknown is an empty cell."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mammolens.analysis.verdict import is_suspicious
from mammolens.atomic import replacing
from mammolens.datasets.cells import as_text
from mammolens.outputs.studies import Group, gather_studies
from mammolens.result import Result

Row = Sequence[str | float | None]

_IMAGE = ("source", "study", "side", "view")
_GROUP = ("verdict", "complete", "suspicion", "images", "failed", "passed_over", "views")
TABLES = {
    "masses.csv": (
        *(*_IMAGE, "mass", "score", "malignancy", "marked", "suspicious"),
        *("x0", "y0", "x1", "y1", "long_axis_mm", "area_mm2"),
    ),
    "images.csv": (
        *(*_IMAGE, "status", "verdict", "suspicion", "masses", "message", "flags"),
        *("width", "height", "row_mm", "column_mm", "spacing_source", "model"),
    ),
    "breasts.csv": ("study", "side", *_GROUP, "first_source"),
    "studies.csv": ("study", *_GROUP, "first_source"),
}


def write_tables(results: Iterable[Result], folder: Path, tags: Sequence[str] = ()) -> None:
    """Write the four tables in one pass, each with a column for each of the kept `tags`."""
    with ExitStack() as stack:
        masses, images, breasts, studies = (
            stack.enter_context(_table(folder / name, (*columns, *tags)))
            for name, columns in TABLES.items()
        )

        def listed() -> Iterator[Result]:
            for result in results:
                kept = _kept([result], tags)
                images((*_image_row(result), *kept))
                for row in _mass_rows(result):
                    masses((*row, *kept))
                yield result

        for study in gather_studies(listed()):
            studies((study.study, *_group_row(study), *_kept(study.views, tags)))
            for breast in study.breasts():
                breasts((study.study, breast.side, *_group_row(breast), *_kept(breast.views, tags)))


@contextmanager
def _table(path: Path, columns: Row) -> Iterator[Callable[[Row], object]]:
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(columns)
        yield lambda row: writer.writerow(as_text(c) if isinstance(c, str) else c for c in row)


def _image_row(r: Result) -> Row:
    spacing = (r.spacing.row_mm, r.spacing.column_mm, r.spacing.source) if r.spacing else [None] * 3
    count = None if r.masses is None else len(r.masses)
    return (
        *(r.source, r.study, r.side, r.view, r.status, r.verdict, r.suspicion, count, r.message),
        *("; ".join(r.flags), r.width, r.height, *spacing, r.model),
    )


def _mass_rows(r: Result) -> Iterator[Row]:
    for number, mass in enumerate(r.masses or (), 1):
        marked = mass.score >= (r.threshold or 0)
        suspicious = marked and is_suspicious(mass, r.suspicious_from or 0)
        yield (
            *(r.source, r.study, r.side, r.view, number, mass.score, mass.malignancy),
            *(_yes(marked), _yes(suspicious), *mass.box, mass.long_axis_mm, mass.area_mm2),
        )


def _group_row(group: Group) -> Row:
    summary = group.summary
    analysed = {f"{v.side or '?'} {v.view or '?'}" for v in group.views if v.status == "ok"}
    return (
        *(summary.verdict, _yes(summary.complete), summary.suspicion, summary.images),
        *(summary.failed, len(group.passed_over), "; ".join(sorted(analysed))),
        next(view.source for view in group.views if view.study),
    )


def _kept(results: Sequence[Result], tags: Sequence[str]) -> list[str]:
    """For each tag, the different values that the files have."""
    return ["; ".join(dict.fromkeys(filter(None, (r.tags.get(t) for r in results)))) for t in tags]


def _yes(fact: bool) -> str:
    return "yes" if fact else "no"
