"""Which rows of the manifests are learnt from, and which validate."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.manifest import read_manifest
from mammolens.errors import MammolensError

Named = list[tuple[str, Case]]
"""Cases, each with the name of its data set."""


def divide(manifests: Sequence[Path], hold_out: float) -> tuple[Named, Named]:
    """Training and validation cases. Test rows and images without outlines are never used."""
    train: Named = []
    val: Named = []
    for manifest in manifests:
        name = manifest.resolve().parent.name
        cases = [case for case in read_manifest(manifest) if case.finding != "unannotated"]
        learnt = [case for case in cases if case.split in (None, "train")]
        held = [case for case in cases if case.split == "val"]
        if not learnt and not held:
            raise MammolensError(f"{manifest}: it has no annotated 'train' or 'val' rows.")
        if not held:
            patients = _held_out({case.patient for case in learnt}, hold_out)
            held = [case for case in learnt if case.patient in patients]
            learnt = [case for case in learnt if case.patient not in patients]
        train += [(name, case) for case in learnt]
        val += [(name, case) for case in held]
    for role, named in (("training", train), ("validation", val)):
        if not any(case.masses for _, case in named):
            raise MammolensError(
                f"the {role} images hold no mass. Add cases, or set the manifest's 'split' column."
            )
    return train, val


def _held_out(patients: set[str], share: float) -> set[str]:
    """The same patients whatever the seed and the order of the rows."""
    shuffled = sorted(patients, key=lambda patient: hashlib.sha256(patient.encode()).digest())
    return set(shuffled[: round(share * len(shuffled))])
