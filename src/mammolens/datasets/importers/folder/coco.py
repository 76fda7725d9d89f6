"""COCO JSON: a box, polygons or run lengths for each mass."""

import json
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt, ValidationError

from mammolens.datasets.case import TrueMass
from mammolens.datasets.importers.folder.marks import diagnosis_in, is_mass
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.table import read_text
from mammolens.errors import MammolensError
from mammolens.imaging.limits import check_pixels
from mammolens.mammogram import Pixels
from mammolens.settings import faults


class Picture(BaseModel):
    id: int | str
    file_name: str
    width: PositiveInt | None = None
    height: PositiveInt | None = None


class RunLengths(BaseModel):
    size: tuple[PositiveInt, PositiveInt]
    counts: list[int] | str


class Mark(BaseModel):
    image_id: int | str
    category_id: int | str | None = None
    bbox: list[FiniteFloat] | None = None
    segmentation: list[list[FiniteFloat]] | RunLengths | None = None


class _Category(BaseModel):
    id: int | str
    name: str = ""


class _Coco(BaseModel):
    images: list[Picture]
    annotations: list[Mark]
    categories: list[_Category] = Field(default_factory=list)


Marks = list[tuple[str, Mark]]
"""Each with the name of its category."""


def read_coco(path: Path) -> list[tuple[Picture, Marks]] | None:
    """The pictures that have marks, or None for some other JSON file."""
    try:
        content = json.loads(read_text(path))
        if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
            return None
        coco = _Coco.model_validate(content)
    except (ValueError, RecursionError) as error:
        cause = faults(error) if isinstance(error, ValidationError) else error
        raise MammolensError(
            f"{path}: it is not sound COCO JSON ({cause}). Export it again."
        ) from None
    categories = {str(category.id): category.name for category in coco.categories}
    marks: dict[str, Marks] = {str(picture.id): [] for picture in coco.images}
    if len(marks) < len(coco.images) or any(str(m.image_id) not in marks for m in coco.annotations):
        raise MammolensError(f"{path}: its image ids are repeated or missing. Export it again.")
    for mark in coco.annotations:
        marks[str(mark.image_id)].append((categories.get(str(mark.category_id), ""), mark))
    return [(picture, own) for picture in coco.images if (own := marks[str(picture.id)])]


def coco_masses(picture: Picture, marks: Marks, regions: Regions) -> list[TrueMass]:
    scale = 1.0
    if picture.height and picture.width and (picture.height, picture.width) != regions.shape:
        scale = regions.scale_from((picture.height, picture.width))
        regions.job.log("repaired", "its marks were scaled to its size", regions.name)
    return [_mass(regions, name, mark, scale) for name, mark in marks if is_mass(regions, name)]


def _mass(regions: Regions, category: str, mark: Mark, scale: float) -> TrueMass:
    mask, box = None, None
    if isinstance(mark.segmentation, RunLengths):
        mask = regions.mask(regions.fitted(_painted(mark.segmentation)))
    elif polygons := [polygon for polygon in mark.segmentation or () if polygon]:
        if any(len(polygon) % 2 for polygon in polygons):
            raise MammolensError("a polygon has an x without its y")
        mask = regions.outline(*(scale * np.reshape(polygon, (-1, 2)) for polygon in polygons))
    elif mark.bbox and len(mark.bbox) == 4:
        x, y, width, height = (scale * value for value in mark.bbox)
        box = regions.box(x, y, x + width, y + height)
    else:
        raise MammolensError("an annotation has neither a segmentation nor a box")
    return TrueMass(mask, box, diagnosis_in(category), {"region": "box" if box else "outline"})


def _painted(runs: RunLengths) -> Pixels:
    """Runs of background and of mass in turn, down each column."""
    rows, columns = runs.size
    check_pixels(rows, columns)
    counts = _unpacked(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if sum(counts) != rows * columns or min(counts) < 0:
        raise MammolensError("the run lengths of a mask do not add up to its size")
    values = np.repeat((np.arange(len(counts)) % 2).astype(np.uint8), counts)
    return np.ascontiguousarray(values.reshape(columns, rows).T)


def _unpacked(text: str) -> list[int]:
    """Signed numbers at five bits a letter. From the fourth on, each adds to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        bits = ord(letter) - 48
        value, shift = value | (bits & 31) << shift, shift + 5
        if not bits & 32 or shift > 60:
            value -= 1 << shift if bits & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
