"""Whether a model has met the patients that it is evaluated on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mammolens.analysis.card import ModelCard
from mammolens.datasets.case import Case
from mammolens.datasets.checks import fingerprint_files
from mammolens.datasets.splits import patient_key
from mammolens.errors import MammolensError
from mammolens.evaluation.selection import Selection
from mammolens.imaging.fingerprint import matches


@dataclass(frozen=True, slots=True)
class Standing:
    """What the figures of an evaluation may be presented as."""

    kind: Literal["independent", "unchecked", "validation", "training"]
    statement: str


_UNKNOWN_MODEL = Standing(
    "unchecked",
    "Not checked for leaks: nothing records which pictures this method learnt from. For the "
    "results of a mammolens model, name its folder with --made-by.",
)
_NO_RECORD = Standing("unchecked", "Not checked for leaks: this model records no pictures.")
_TUNED_ON = Standing(
    "validation",
    "Validation figures, not a test: the model was tuned on these patients, so they flatter it.",
)
_LEARNT_FROM = Standing(
    "training",
    "Training figures, not a test: the model learnt from these patients. They say nothing about "
    "new ones.",
)
_ALLOWED = {"val": {"val"}, "train": {"train", "val"}}


def vet(
    selection: Selection, card: ModelCard | None, leave_out_seen: bool = False
) -> tuple[Selection, Standing]:
    """Refuse, or leave out, patients who are known to the model beyond what their split admits."""
    if card is None or not card.data:
        return selection, _NO_RECORD if card else _UNKNOWN_MODEL
    roles, codes = meetings(selection, card)
    admitted = _ALLOWED.get(selection.split, set())
    barred = {patient for patient, met_as in roles.items() if met_as - admitted}
    kept = [case for case in selection.cases if patient_key(case) not in barred]
    seen = [case for case in selection.cases if patient_key(case) in barred]
    if seen and not (leave_out_seen and kept):
        raise MammolensError(
            f"{selection.manifest}: {describe_seen(seen, roles, card)}, so they cannot be "
            f"presented as split '{selection.split}'. Use patients who are new to the model"
            + ("; `evaluate --leave-out-seen` keeps only those." if kept else ".")
        )
    met_as = {role for patient in roles.keys() - barred for role in roles[patient]}
    if met_as:
        standing = _LEARNT_FROM if "train" in met_as else _TUNED_ON
    elif unread := sum(case.image not in codes for case in kept):
        statement = f"Only partly checked for leaks: {unread} of the pictures could not be read."
        standing = Standing("unchecked", statement)
    else:
        known = sum(len(data.fingerprints) for data in card.data)
        standing = Standing(
            "independent",
            f"No picture of these patients is among the {known:,} that the model learnt from or "
            "was tuned on.",
        )
    return replace(selection, cases=kept, left_out=seen), standing


def meetings(selection: Selection, card: ModelCard) -> tuple[dict[str, set[str]], dict[Path, str]]:
    """The roles in which the model met each chosen patient, and the pictures' fingerprints.

    A patient's pictures in the manifest's other splits count too.
    """
    chosen = {patient_key(case) for case in selection.cases}
    patients = {c.image: patient_key(c) for c in selection.everyone if patient_key(c) in chosen}
    codes = dict(fingerprint_files(patients))
    images = list(codes)
    roles: dict[str, set[str]] = {}
    for data in card.data:
        for index, _ in matches(list(codes.values()), data.fingerprints):
            roles.setdefault(patients[images[index]], set()).add(data.role)
    return roles, codes


def describe_seen(
    seen: Sequence[Case], roles: Mapping[str, Collection[str]], card: ModelCard
) -> str:
    patients = {patient_key(case) for case in seen}
    how = "trained" if any("train" in roles[patient] for patient in patients) else "tuned"
    examples = ", ".join(case.image.name for case in seen[:3])
    return (
        f"the model {card.name} was {how} on pictures of {len(patients)} of these patients "
        f"({len(seen)} images, such as {examples})"
    )
