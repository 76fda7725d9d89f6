"""An evaluation from start to end."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from mammolens.atomic import write_whole
from mammolens.datasets.cells import csv_text
from mammolens.errors import UsageError
from mammolens.evaluation.answers import Answers
from mammolens.evaluation.caveats import about_answers, about_truth
from mammolens.evaluation.counting import count
from mammolens.evaluation.gallery import gallery
from mammolens.evaluation.groups import break_down
from mammolens.evaluation.independence import Standing, vet
from mammolens.evaluation.matching import FALSE, PROTOCOL
from mammolens.evaluation.metrics import Metrics
from mammolens.evaluation.record import RECORD, Evaluation
from mammolens.evaluation.report import render_report
from mammolens.evaluation.selection import Selection
from mammolens.evaluation.tally import Tally

FILES = ("metrics.json", "images.csv", "report.html", RECORD)


def evaluate(
    selection: Selection,
    answers: Answers,
    out: Path,
    by: Sequence[str] = (),
    hit_rule: str = PROTOCOL,
    standing: Standing | None = None,
) -> Evaluation:
    """Score the answers and write FILES to `out`.

    `by` names the columns to report by, and `hit_rule` the one that the report leads with.
    Leaks and earlier files are refused, unless a `standing` from `vet` shows that the caller has
    made its own checks.
    """
    if standing is None:
        refuse_to_replace(out, FILES)
        selection, standing = vet(selection, answers.card)
    tallies = count(selection.cases, answers)
    metrics = Metrics(tallies)
    notes = *about_answers(metrics, answers.listed_from), *answers.notes, *about_truth(selection)
    evaluation = Evaluation(
        method=answers.method,
        data_set=selection.data_set,
        split=selection.split,
        standing=standing,
        notes=notes,
        left_out=len(selection.left_out),
        metrics=metrics.estimates(),
        groups=break_down(selection.cases, tallies, by),
        tallies=tuple(tallies),
    )
    pictures = gallery(selection.cases, tallies, answers)
    contents = (
        json.dumps({name: asdict(each) for name, each in evaluation.metrics.items()}, indent=1),
        csv_text(_image_rows(tallies)),
        render_report(evaluation, metrics, pictures, hit_rule),
        evaluation.model_dump_json(),
    )
    for name, content in zip(FILES, contents, strict=True):
        write_whole(out / name, content)
    return evaluation


def refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    if present := [name for name in names if (folder / name).exists()]:
        raise UsageError(f"{folder}: it already holds {present[0]}. Choose a new folder.")


def _image_rows(tallies: Sequence[Tally]) -> Iterator[Sequence[object]]:
    yield "image", "status", "finding", "masses", "found", "false_marks", "dice", "iou"
    for tally in tallies:
        taken = tally.taken()[: len(tally.shown)]
        counts: tuple[int | None, ...] = len(tally.targets), sum(i >= 0 for i in taken)
        counts += (taken.count(FALSE) if tally.analysed else None,)
        areas = tally.overlap and (round(tally.overlap.dice, 4), round(tally.overlap.iou, 4))
        if tally.finding == "unannotated":
            counts = None, None, None
        yield tally.image, tally.outcome, tally.finding, *counts, *(areas or (None, None))
