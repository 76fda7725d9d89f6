"""Leaks: a patient or a picture on two sides of a split."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.splits import FOLD_COLUMN, patient_key
from mammolens.errors import InputError, MammolensError
from mammolens.imaging.fingerprint import fingerprint, matches
from mammolens.imaging.reading import read_mammogram

Manifests = Mapping[Path, Sequence[Case]]
"""The cases of each manifest, by its path."""

THREADS = min(8, os.cpu_count() or 1)
"""How many full-size images are held at once."""

_DIGITS_OF_A_REAL_ID = 5
_SHOWN = 10


def refuse_leaks(manifests: Manifests, fingerprints: Mapping[Path, str]) -> None:
    """Raise if a patient or a picture is in two splits. A row without a split counts as train.

    An image that has no fingerprint is compared by its path and its patient alone.
    """
    cases = [case for cases in manifests.values() for case in cases]
    leaks = list(split_patients(manifests))
    leaks += [
        describe_copy(one, other)
        for one, other in copies(cases, fingerprints)
        if _side(one) != _side(other)
    ]
    if leaks:
        more = [f"and {len(leaks) - _SHOWN} more"] if len(leaks) > _SHOWN else []
        raise MammolensError(
            "\n  ".join(
                [f"the split of {', '.join(map(str, manifests))} leaks:", *leaks[:_SHOWN], *more]
            )
            + "\nKeep each patient and each picture in one split ('mammolens data split' does), "
            "and give different patients different ids."
        )


def split_patients(manifests: Manifests) -> Iterator[str]:
    """A sentence for each patient who is in two splits, or in two folds of one manifest.

    Two data sets may both have a patient "1". So a short id names one patient only among
    manifests that share a folder, their own or their images'. An id with five digits or more is
    no counter, and names one patient everywhere.
    """
    collections = _collections(manifests)
    splits: dict[tuple[Path | None, str], dict[str, Case]] = {}
    folds: dict[tuple[Path | None, str], dict[str, Case]] = {}
    for manifest, cases in manifests.items():
        for case in cases:
            key = patient_key(case)
            is_real = sum(map(str.isdigit, key)) >= _DIGITS_OF_A_REAL_ID
            scope = None if is_real else collections[manifest]
            splits.setdefault((scope, key), {}).setdefault(_side(case), case)
            if fold := case.columns.get(FOLD_COLUMN):
                folds.setdefault((manifest, key), {}).setdefault(f"fold {fold}", case)
    for sides in (*splits.values(), *folds.values()):
        if len(sides) > 1:
            places = " and ".join(f"{side} ({case.image.name})" for side, case in sides.items())
            yield f"patient {next(iter(sides.values())).patient} is in {places}"


def copies(cases: Sequence[Case], fingerprints: Mapping[Path, str]) -> Iterator[tuple[Case, Case]]:
    """Each case whose picture is that of an earlier one, after the first case that has it."""
    by_path: dict[Path, Case] = {}
    for case in cases:
        if case.image in by_path:
            yield by_path[case.image], case
        by_path.setdefault(case.image, case)
    known = [case for case in by_path.values() if case.image in fingerprints]
    codes = [fingerprints[case.image] for case in known]
    reported = set()
    for later, earlier in matches(codes, codes):
        if earlier < later and later not in reported:
            reported.add(later)
            yield known[earlier], known[later]


def join_copies(cases: Sequence[Case], fingerprints: Mapping[Path, str]) -> list[Case]:
    """The cases, with one id for patients who share a picture. Split these, and none leaks."""
    joined: dict[str, str] = {}

    def first_id(case: Case) -> str:
        key = patient_key(case)
        while key in joined:
            key = joined[key]
        return key

    for one, other in copies(cases, fingerprints):
        kept, dropped = sorted((first_id(one), first_id(other)))
        if kept != dropped:
            joined[dropped] = kept
    ids = {patient_key(case): case.patient for case in cases}
    return [replace(case, patient=ids[first_id(case)]) for case in cases]


def describe_copy(one: Case, other: Case) -> str:
    places = (
        f"{case.image} ({', '.join(filter(None, (f'patient {case.patient}', case.split)))})"
        for case in (one, other)
    )
    return f"{' and '.join(places)} are the same picture"


def fingerprint_files(images: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each readable image with its fingerprint. Whoever uses the others reports their faults."""

    def read(image: Path) -> tuple[Path, str]:
        try:
            return image, fingerprint(read_mammogram(image))
        except InputError, OSError:
            return image, ""

    with ThreadPoolExecutor(THREADS) as pool:
        yield from (pair for pair in pool.map(read, images) if pair[1])


def _side(case: Case) -> str:
    return case.split or "train"


def _collections(manifests: Manifests) -> dict[Path, Path]:
    """For each manifest, one that stands for all those with which it shares a folder."""
    groups: list[tuple[set[Path], list[Path]]] = []
    for manifest, cases in manifests.items():
        folders = {manifest.resolve().parent, *(case.image.parent for case in cases)}
        members = [manifest]
        for group in [group for group in groups if group[0] & folders]:
            groups.remove(group)
            folders |= group[0]
            members += group[1]
        groups.append((folders, members))
    return {member: members[0] for _, members in groups for member in members}
