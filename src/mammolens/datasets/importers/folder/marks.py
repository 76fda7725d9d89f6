"""From what someone painted and called it, to one row for each mass."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from mammolens.datasets.case import Diagnosis, TrueMass
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.masks import read_mask
from mammolens.errors import MammolensError
from mammolens.imaging.geometry import mask_box
from mammolens.mammogram import Pixels
from mammolens.mass import box_iou

_MASS = re.compile("mass|tumou?r|nodule")
_NO_MASS = re.compile("calc|distort|asymm|pectoral|muscle|nipple|skin|implant|clip|background")
_ANATOMY = re.compile(r"((left|right|whole) )?breast( (area|region|tissue))?|normal")
_SPECK = 0.003
"""Of the image's longer side: under a millimetre."""
_MOST_MASSES = 50
_SAME_MASS_IOU = 0.5


def is_mass(regions: Regions, name: str) -> bool:
    """A label such as "Segment 1" is taken for a mass; only a known other thing is not."""
    label = name.lower().replace("_", " ").strip()
    if (_NO_MASS.search(label) and not _MASS.search(label)) or _ANATOMY.fullmatch(label):
        regions.job.log("left out", f"its regions called {name!r}, being no masses", regions.name)
        return False
    return True


def diagnosis_in(name: str) -> Diagnosis | None:
    benign, malignant = "benign" in name.lower(), "malign" in name.lower()
    if benign == malignant or re.search(r"\bno[nt]\b", name.lower().replace("_", " ")):
        return None
    return "benign" if benign else "malignant"


def painted_masses(regions: Regions, labels: Pixels, name: str = "") -> list[TrueMass]:
    """A mass for each connected part of each label."""
    return [
        TrueMass(regions.mask(part), None, diagnosis_in(name), {"region": "outline"})
        for part in _parts(regions, regions.fitted(labels))
    ]


def refuse_doubles(marks: Sequence[tuple[Path, TrueMass]]) -> None:
    """One mass in two files, from two readers or two exports, would count as two masses."""
    if len({file for file, _ in marks}) < 2:
        return
    boxes = [(file, mask_box(read_mask(m.mask)) if m.mask else m.box) for file, m in marks]
    for (one, box), (other, its_box) in combinations(boxes, 2):
        if one != other and box and its_box and box_iou(box, its_box) >= _SAME_MASS_IOU:
            raise MammolensError(f"{one} and {other} mark the same mass. Keep one of them")


def _parts(regions: Regions, labels: Pixels) -> Iterator[Pixels]:
    if np.count_nonzero(labels) > labels.size / 2:
        raise MammolensError("its mask covers most of the picture. The background must be 0")
    kept = 0
    for label in np.unique(labels[labels > 0]):
        count, parts, stats, _ = cv2.connectedComponentsWithStats((labels == label).view(np.uint8))
        extents = stats[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
        large = np.flatnonzero(extents > max(2, _SPECK * max(labels.shape))) + 1
        if len(large) < count - 1:
            regions.job.log("repaired", "stray specks were taken out of its mask", regions.name)
        if (kept := kept + len(large)) > _MOST_MASSES:
            raise MammolensError(f"its mask has over {_MOST_MASSES} parts, so it marks no masses")
        yield from (_filled(regions, (parts == part).view(np.uint8)) for part in large)
    if labels.any() and not kept:
        raise MammolensError("its mask holds nothing but specks")


def _filled(regions: Regions, part: Pixels) -> Pixels:
    """People also draw only the line round a mass."""
    contours, _ = cv2.findContours(part, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(part.copy(), contours, -1, (1,), cv2.FILLED)
    if np.count_nonzero(filled) > np.count_nonzero(part):
        regions.job.log("repaired", "a hollow mask was filled", regions.name)
    return filled
