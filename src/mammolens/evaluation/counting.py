"""From cases and a method's answers to tallies. Only a few images' pixels are held at a time."""

from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mammolens.datasets.case import Case
from mammolens.datasets.checks import THREADS
from mammolens.datasets.splits import FOLD_COLUMN, patient_key
from mammolens.evaluation.answers import Answer, Answers
from mammolens.evaluation.pixels import overlap
from mammolens.evaluation.selection import short_names
from mammolens.evaluation.tally import Tally, Target
from mammolens.evaluation.truth import mark_pixels, read_truth, shared_grid
from mammolens.header import Spacing
from mammolens.mass import Box
from mammolens.result import Result


def count(cases: Sequence[Case], answers: Answers) -> list[Tally]:
    """A tally for each case. Without a `study` column, a patient's images are one study."""
    patients = _serial(patient_key(case) for case in cases)
    studies = _serial((patient_key(case), case.study) for case in cases)

    def one(case: Case, name: str, patient: int, study: int) -> Tally:
        fold = case.columns.get(FOLD_COLUMN)
        blank = Tally(name, patient, study, case.finding, _malignant(case), fold=fold)
        return _filled(blank, case, answers.find(case))

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(one, cases, short_names(cases), patients, studies))


def _serial(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _malignant(case: Case) -> bool | None:
    diagnoses = [case.diagnosis] if case.finding == "unannotated" else []
    diagnoses += [mass.diagnosis for mass in case.masses]
    if "malignant" in diagnoses:
        return True
    return False if all(diagnoses) else None


def _filled(tally: Tally, case: Case, answer: Answer | None) -> Tally:
    truth = read_truth(case)
    result = answer.result if answer else Result("", "error", "there is no result for it.")
    shape = shared_grid(case, truth, result)
    spacing = Spacing(case.pixel_mm, case.pixel_mm) if case.pixel_mm else result.spacing
    marks = sorted(result.masses or () if result.status == "ok" else (), key=lambda m: -m.score)
    tally = replace(
        tally,
        targets=tuple(
            Target(box, mass.diagnosis, *_sizes(box, spacing, shape))
            for box, mass in zip(truth.boxes, case.masses, strict=True)
        ),
        marks=tuple(replace(mark, outline=None) for mark in marks),
        outcome=result.status if answer else "missing",
        # It may quote a file's name that is not UTF-8.
        message=result.message and result.message.encode(errors="backslashreplace").decode(),
        threshold=result.threshold or 0.0,
        suspicious_from=0.5 if result.suspicious_from is None else result.suspicious_from,
        side=case.side or result.side,
        seconds=result.seconds,
    )
    if truth.mask is None:
        return tally
    drawn = answer.pixels if answer else None
    if drawn is None:
        drawn = np.zeros_like(truth.mask)
        for mark in marks[: len(tally.shown)]:
            drawn |= mark_pixels(mark, drawn.shape)
    return replace(tally, overlap=overlap(drawn, truth.mask))


def _sizes(
    box: Box, spacing: Spacing | None, shape: tuple[int, int] | None
) -> tuple[float | None, float | None]:
    width, height = box[2] - box[0], box[3] - box[1]
    return (
        round(max(width * spacing.column_mm, height * spacing.row_mm), 2) if spacing else None,
        round(max(width, height) / max(shape), 5) if shape else None,
    )
