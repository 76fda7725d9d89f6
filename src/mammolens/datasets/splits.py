"""Splits and folds that keep each patient whole, with the same mix of diagnoses in every part."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from mammolens.datasets.case import Case
from mammolens.errors import UsageError

FOLD_COLUMN = "fold"


def patient_key(case: Case) -> str:
    """Ids that differ only in letter case are one patient."""
    return case.patient.casefold()


def split_cases(cases: Sequence[Case], val: float, test: float, seed: int = 0) -> list[Case]:
    """Give every case a split. A patient who has a test row stays in test, with all her rows.

    `val` and `test` are shares of the other patients.
    """
    if min(val, test) < 0 or val + test >= 1:
        raise UsageError("the val and test shares must leave patients to train on. Lower them.")
    shares = {"train": 1 - val - test, "val": val, "test": test}
    names = [name for name, share in shares.items() if share]
    parts = _deal(_outside_test(cases), [shares[name] for name in names], seed)
    splits = {patient: names[part] for patient, part in parts.items()}
    return [replace(case, split=splits.get(patient_key(case), "test")) for case in cases]


def fold_numbers(cases: Sequence[Case], folds: int, seed: int = 0) -> list[int]:
    """Each case's fold, from 1. The order of the cases does not matter."""
    if folds < 2:
        raise UsageError("cross-validation needs at least 2 folds.")
    parts = _deal(cases, [1 / folds] * min(folds, len(cases) + 1), seed)
    return [parts[patient_key(case)] + 1 for case in cases]


def with_folds(cases: Sequence[Case], folds: int, seed: int = 0) -> list[Case]:
    """Set the fold column of all cases but those of test patients, which get none."""
    free = _outside_test(cases)
    numbers = dict(zip(map(patient_key, free), fold_numbers(free, folds, seed), strict=True))
    return [_in_fold(case, numbers.get(patient_key(case))) for case in cases]


def _outside_test(cases: Sequence[Case]) -> list[Case]:
    tested = {patient_key(case) for case in cases if case.split == "test"}
    return [case for case in cases if patient_key(case) not in tested]


def _in_fold(case: Case, fold: int | None) -> Case:
    def refolded(columns: dict[str, str]) -> dict[str, str]:
        others = {name: cell for name, cell in columns.items() if name != FOLD_COLUMN}
        return others if fold is None else {**others, FOLD_COLUMN: str(fold)}

    masses = tuple(replace(mass, columns=refolded(mass.columns)) for mass in case.masses)
    return replace(case, masses=masses, columns=refolded(case.columns))


def _deal(cases: Sequence[Case], shares: Sequence[float], seed: int) -> dict[str, int]:
    """Each patient's part: one stratum after another, each patient to the part furthest behind."""
    strata: dict[str, int] = {}
    for case in cases:
        patient = patient_key(case)
        strata[patient] = min(_stratum(case), strata.get(patient, _stratum(case)))
    if len(strata) < len(shares):
        raise UsageError(
            f"{len(strata)} patient(s) outside the test split are too few to divide like this. "
            "Add patients, or ask for fewer parts."
        )
    order = sorted(
        strata, key=lambda p: (strata[p], hashlib.sha256(f"{seed} {p}".encode()).digest())
    )
    counts, parts = [0] * len(shares), {}
    for dealt, patient in enumerate(order, 1):
        must_fill = counts.count(0) > len(order) - dealt
        open_parts = [part for part, count in enumerate(counts) if not (must_fill and count)]
        parts[patient] = max(open_parts, key=lambda part: dealt * shares[part] - counts[part])
        counts[parts[patient]] += 1
    return parts


def _stratum(case: Case) -> int:
    """Lowest for the gravest finding. Images without outlines come last: they train nothing."""
    if case.finding == "unannotated":
        return 4 if case.diagnosis == "malignant" else 5
    ranks = {"malignant": 0, "benign": 1, None: 2}
    return min((ranks[mass.diagnosis] for mass in case.masses), default=3)
