"""What a list of cases holds, in words."""

from collections import Counter
from collections.abc import Sequence

from mammolens.datasets.case import Case
from mammolens.datasets.splits import FOLD_COLUMN, patient_key


def describe(cases: Sequence[Case]) -> list[str]:
    """A line for each split, then one for each fold."""
    parts: dict[str, list[Case]] = {"train": [], "val": [], "test": [], "no split": []}
    folds: dict[str, list[Case]] = {}
    for case in cases:
        parts[case.split or "no split"].append(case)
        if fold := case.columns.get(FOLD_COLUMN):
            folds.setdefault(f"fold {fold}", []).append(case)
    parts |= {name: folds[name] for name in sorted(folds, key=lambda name: (len(name), name))}
    return [f"  {name}: {_counts(part)}" for name, part in parts.items() if part]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def _counts(cases: Sequence[Case]) -> str:
    findings = Counter[str](case.finding for case in cases)
    diagnoses = Counter(mass.diagnosis or "no diagnosis" for case in cases for mass in case.masses)
    kinds = ", ".join(f"{count:,} {name}" for name, count in sorted(diagnoses.items()))
    parts = [
        counted(len(set(map(patient_key, cases))), "patient"),
        counted(len(cases), "image"),
        counted(diagnoses.total(), "mass") + (f" ({kinds})" if kinds else ""),
    ]
    for finding, words in (("none", "free of masses"), ("unannotated", "without outlines")):
        if findings[finding]:
            parts.append(f"{counted(findings[finding], 'image')} {words}")
    return ", ".join(parts)
