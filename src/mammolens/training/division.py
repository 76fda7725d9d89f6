"""Which rows of the manifests are learnt from, and which validate."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.checks import copies, refuse_leaks
from mammolens.datasets.manifest import read_manifest
from mammolens.errors import MammolensError


@dataclass(frozen=True, slots=True)
class Division:
    """Every case of every manifest, each with a split. The `drawn` manifests had no `val` rows."""

    manifests: dict[Path, list[Case]]
    drawn: frozenset[Path]

    def used_for(self, split: str) -> list[tuple[str, Case]]:
        """The annotated cases of a split, each with its data set's name: its manifest's folder."""
        return [
            (manifest.resolve().parent.name, case)
            for manifest, cases in self.manifests.items()
            for case in cases
            if case.split == split and case.finding != "unannotated"
        ]

    def with_copies_together(self, fingerprints: Mapping[Path, str]) -> Division:
        """A patient who was drawn for validation trains after all, if a picture of hers does."""
        everyone = [case for cases in self.manifests.values() for case in cases]
        parted = {
            case.image
            for pair in copies(everyone, fingerprints)
            for case in pair
            if {each.split for each in pair} == {"train", "val"}
        }
        manifests = dict(self.manifests)
        for path in self.drawn:
            held = [case for case in manifests[path] if case.split == "val"]
            back = {case.patient for case in held if case.image in parted}
            manifests[path] = _moved(manifests[path], back, "val", "train")
        if manifests == self.manifests:
            return _checked(self)
        return Division(manifests, self.drawn).with_copies_together(fingerprints)


def divide(manifests: Sequence[Path], hold_out: float) -> Division:
    """Rows without a split train. A manifest without `val` rows holds some patients out."""
    given = {path: read_manifest(path) for path in manifests}
    drawn = frozenset(path for path in given if all(case.split != "val" for case in given[path]))
    divided = {path: _with_splits(path, cases, hold_out) for path, cases in given.items()}
    refuse_leaks(divided, {})
    return _checked(Division(divided, drawn))


def _checked(division: Division) -> Division:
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


def _with_splits(manifest: Path, given: list[Case], hold_out: float) -> list[Case]:
    cases = [replace(case, split=case.split or "train") for case in given]
    if any(case.split == "val" for case in cases):
        return cases
    learnt = [case for case in cases if case.split == "train"]
    if not learnt:
        raise MammolensError(f"{manifest}: it has no 'train' or 'val' rows to train on.")
    return _moved(cases, _held_out(learnt, hold_out), "train", "val")


def _moved(cases: list[Case], patients: set[str], out_of: str, into: str) -> list[Case]:
    return [
        replace(case, split=into) if case.split == out_of and case.patient in patients else case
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
