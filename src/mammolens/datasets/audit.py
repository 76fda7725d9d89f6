"""Everything that can be wrong with the files that manifests name."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.checks import THREADS, Manifests, copies, describe_copy, split_patients
from mammolens.datasets.masks import read_mask
from mammolens.errors import InputError, MammolensError
from mammolens.imaging.fingerprint import fingerprint
from mammolens.imaging.reading import read_mammogram


@dataclass(frozen=True, slots=True)
class Problem:
    """A sentence that names what is wrong, and the images on which it can be seen."""

    message: str
    cases: tuple[Case, ...] = ()


def audit(
    manifests: Manifests, watch: Callable[[float], None] = lambda done: None
) -> list[Problem]:
    """Open every image and mask once. `watch` is told the share that is done."""
    cases = [case for cases in manifests.values() for case in cases]
    problems = [Problem(message) for message in split_patients(manifests)]
    fingerprints = {}
    with ThreadPoolExecutor(THREADS) as pool:
        opened = zip(cases, pool.map(_open, cases), strict=True)
        for done, (case, (code, faults)) in enumerate(opened, 1):
            problems += [Problem(fault, (case,)) for fault in faults]
            if code:
                fingerprints[case.image] = code
            watch(done / len(cases))
    return problems + [Problem(describe_copy(*pair), pair) for pair in copies(cases, fingerprints)]


def _open(case: Case) -> tuple[str | None, list[str]]:
    """The image's fingerprint, and its faults."""
    code, shape, faults = None, None, []
    try:
        mammogram = read_mammogram(case.image)
        code, shape = fingerprint(mammogram), (mammogram.height, mammogram.width)
    except InputError as error:
        cause = error if case.image.exists() else "this image is missing. Correct its path."
        faults.append(f"{case.image}: {cause}")
    for mass in case.masses:
        try:
            faults += _faults(mass, case, shape)
        except MammolensError as error:
            faults.append(str(error))
    return code, faults


def _faults(mass: TrueMass, case: Case, shape: tuple[int, int] | None) -> Iterator[str]:
    if mass.box and shape:
        x0, y0, x1, y1 = mass.box
        if not (0 <= x0 + x1 <= 2 * shape[1] and 0 <= y0 + y1 <= 2 * shape[0]):
            yield (
                f"{case.image}: the box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) lies outside its "
                f"{shape[1]} x {shape[0]} pixels. Give it in this picture's pixels, x first."
            )
    if mass.mask:
        mask = read_mask(mass.mask)
        if shape and mask.shape != shape:
            yield (
                f"{mass.mask}: this mask has the wrong size, {mask.shape[1]} x {mask.shape[0]} "
                f"pixels, and {case.image.name} has {shape[1]} x {shape[0]}. Draw it on that image."
            )
        if not mask.any():
            yield f"{mass.mask}: this mask is empty. Draw the mass, or set finding to 'none'."
        elif mask.mean() > 0.5:
            yield f"{mass.mask}: this mask covers most of the picture. The background must be 0."
