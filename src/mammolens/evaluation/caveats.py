"""What a reader must know before quoting an evaluation's figures."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from mammolens.datasets.splits import patient_key
from mammolens.evaluation.detection import FALSE_MARK_RATES
from mammolens.evaluation.matching import PROTOCOL
from mammolens.evaluation.metrics import Metrics
from mammolens.evaluation.selection import Selection

FAINTEST_SCORED = 0.01
"""The protocol scores every candidate down to this."""

_FEW_PATIENTS = 20
_YES = ("yes", "y", "true", "1")


def about_answers(metrics: Metrics, listed_from: float) -> Iterator[str]:
    tallies = metrics.tallies
    if failed := sum(not tally.analysed for tally in tallies):
        yield (
            f"{failed} of {len(tallies)} images were not analysed. Their masses count as misses, "
            "and none of them counts as a clear image."
        )
    if listed_from > FAINTEST_SCORED:
        yield _cut_short(metrics, listed_from)
    if any(tally.marks for tally in tallies) and not metrics.rates_malignancy:
        yield (
            "This method does not rate malignancy. Every mark counts as suspicious, and as an even "
            "chance in the AUCs."
        )


def _cut_short(metrics: Metrics, listed_from: float) -> str:
    annotated = sum(tally.finding != "unannotated" for tally in metrics.tallies)
    end = np.count_nonzero(~metrics.detection[PROTOCOL].marks.positive) / max(annotated, 1)
    lowered = [f"sens@{rate}" for rate in FALSE_MARK_RATES if rate > end]
    text = (
        f"The stored scores stop at {listed_from:g}, which cuts the FROC curve short at {end:.2f} "
        "false marks an image. "
    )
    if lowered:
        text += f"Beyond that ({', '.join(lowered)}) sensitivity is only a lower bound. "
    if any(0 < tally.threshold < listed_from for tally in metrics.tallies):
        text += "Marks at the model's own threshold are missing too. "
    text += "The AUCs leave out fainter masses. "
    return f"{text}Run predict with --min-score {FAINTEST_SCORED}."


def about_truth(selection: Selection) -> Iterator[str]:
    cases = selection.cases
    rows = [[case.columns, *(mass.columns for mass in case.masses)] for case in cases]
    if helped := sum(any(r.get("assisted", "").lower() in _YES for r in own) for own in rows):
        yield (
            f"The truth of {helped} of {len(cases)} images was drawn with a model's marks in view. "
            "Such truth agrees with that model more than a blind reading would."
        )
    sources = Counter(
        source.lower()
        for case in cases
        for mass in case.masses
        if mass.diagnosis and (source := mass.columns.get("diagnosis_source"))
    )
    if others := sorted(sources.keys() - {"pathology", "biopsy"}):
        yield f"Not all diagnoses come from pathology: their sources include {', '.join(others)}."
    patients = {patient_key(case) for case in cases}
    elsewhere = {patient_key(c) for c in selection.everyone if c.split != selection.split}
    if selection.split in ("val", "test") and (shared := patients & elsewhere):
        yield (
            f"{len(shared)} of these patients are also in another split of the manifest. For a "
            "method that learnt from that split, this is no test."
        )
    if selection.left_out:
        yield f"{len(selection.left_out)} images were left out: the model has met their patients."
    if not any(case.finding == "none" for case in cases):
        yield "No image here is free of masses, so the figures say nothing about healthy breasts."
    if len(patients) < _FEW_PATIENTS:
        yield f"With only {len(patients)} patient(s), the intervals themselves are unreliable."
