"""Which rows of the manifests are learnt from, and which validate."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.checks import refuse_leaks
from mammolens.datasets.manifest import read_manifest
from mammolens.errors import MammolensError


@dataclass(frozen=True, slots=True)
class Division:
    """Every case of every manifest, each with a split."""

    manifests: dict[Path, list[Case]]

    def used_for(self, split: str) -> list[tuple[str, Case]]:
        """The annotated cases of a split, each with its data set's name: its manifest's folder."""
        return [
            (manifest.resolve().parent.name, case)
            for manifest, cases in self.manifests.items()
            for case in cases
            if case.split == split and case.finding != "unannotated"
        ]


def divide(manifests: Sequence[Path], hold_out: float) -> Division:
    """Rows without a split train. A manifest without `val` rows holds some patients out."""
    division = Division({path: _with_splits(path, hold_out) for path in manifests})
    refuse_leaks(division.manifests, {})
    for split in ("train", "val"):
        named = division.used_for(split)
        if not any(case.masses for _, case in named):
            raise MammolensError(
                f"the {split} images hold no mass. Training needs patients with masses both to "
                "learn from and to validate on: add cases, or set the manifest's 'split' column."
            )
        for _, case in named:
            for file in (case.image, *(mass.mask for mass in case.masses if mass.mask)):
                if not file.is_file():
                    raise MammolensError(f"{file} is missing. 'mammolens data check' lists all.")
    return division


def _with_splits(manifest: Path, hold_out: float) -> list[Case]:
    cases = [replace(case, split=case.split or "train") for case in read_manifest(manifest)]
    if any(case.split == "val" for case in cases):
        return cases
    learnt = [case for case in cases if case.split == "train"]
    if not learnt:
        raise MammolensError(f"{manifest}: it has no 'train' or 'val' rows to train on.")
    held = _held_out(learnt, hold_out)
    return [
        replace(case, split="val") if case.split == "train" and case.patient in held else case
        for case in cases
    ]


def _held_out(cases: list[Case], share: float) -> set[str]:
    """The same patients whatever the seed and the rows' order, with masses left on both sides."""
    patients = {case.patient for case in cases}
    shuffled = sorted(patients, key=lambda patient: hashlib.sha256(patient.encode()).digest())
    with_mass = {case.patient for case in cases if case.masses}
    held = set(shuffled[: round(share * len(shuffled))])
    if share and len(with_mass) > 1:
        first, *_, last = (patient for patient in shuffled if patient in with_mass)
        return (held | {first}) - {last}
    return held
