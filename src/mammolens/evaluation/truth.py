"""The true masses of one image, and marks drawn on the same pixels."""

from dataclasses import dataclass

import numpy as np

from mammolens.datasets.case import Case
from mammolens.datasets.masks import read_mask
from mammolens.errors import InputError, MammolensError
from mammolens.imaging.geometry import draw_outline, mask_box
from mammolens.imaging.reading import read_size
from mammolens.mammogram import Pixels
from mammolens.mass import Box, Mass
from mammolens.result import Result


@dataclass(frozen=True, slots=True, eq=False)
class Truth:
    """`mask` joins all of the masses. It is None unless there are some, and each has a mask."""

    boxes: tuple[Box, ...]
    mask: Pixels | None


def read_truth(case: Case) -> Truth:
    boxes: list[Box] = []
    joined: Pixels | None = None
    for mass in case.masses:
        if mass.mask:
            mask = read_mask(mass.mask)
            if not mask.any():
                raise MammolensError(f"{mass.mask}: this mask is empty. Correct or remove its row.")
            if joined is not None and joined.shape != mask.shape:
                raise MammolensError(
                    f"{mass.mask}: its size differs from the other masks of {case.image}. "
                    "Run `mammolens data check` on the manifest."
                )
            boxes.append(mask_box(mask))
            joined = mask if joined is None else joined | mask
        elif mass.box:
            boxes.append(mass.box)
    return Truth(tuple(boxes), joined if all(mass.mask for mass in case.masses) else None)


def shared_grid(case: Case, truth: Truth, result: Result) -> tuple[int, int] | None:
    """The grid that the truth is on. Marks on any other would score at random."""
    stated = (result.height, result.width) if result.height and result.width else None
    try:
        rows, columns = read_size(case.image) if truth.mask is None else truth.mask.shape
    except (InputError, OSError):
        return stated
    if stated and stated != (rows, columns):
        what = "the image" if truth.mask is None else "its true mask"
        raise MammolensError(
            f"{case.image}: {what} is {columns} x {rows} pixels, but the answer from "
            f"{result.source} is for {stated[1]} x {stated[0]}. Give both at the image's own size."
        )
    return rows, columns


def mark_pixels(mass: Mass, shape: tuple[int, ...]) -> Pixels:
    """The boolean mask of a mark. One without an outline fills its box."""
    x0, y0, x1, y1 = mass.box
    outline = mass.outline or ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
    return draw_outline(outline, (shape[0], shape[1])).view(np.bool_)
