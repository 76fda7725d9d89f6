"""The true masses of one image, and marks drawn on the same pixels."""

from contextlib import suppress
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
    """`mask` joins all of the masses. It is None unless there are some, and each has a mask.

    `shape` is that of the masks, if there are any.
    """

    boxes: tuple[Box, ...]
    mask: Pixels | None
    shape: tuple[int, int] | None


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
    shape = None if joined is None else (joined.shape[0], joined.shape[1])
    return Truth(tuple(boxes), joined if all(mass.mask for mass in case.masses) else None, shape)


def shared_grid(case: Case, truth: Truth, result: Result) -> tuple[int, int] | None:
    """The rows and columns of the image, its masks and its marks. A misfit scores at random."""
    grids = {}
    with suppress(InputError, OSError):
        grids["the image"] = read_size(case.image)
    if truth.shape:
        grids["its true mask"] = truth.shape
    if result.height and result.width:
        grids[f"the answer from {result.source}"] = result.height, result.width
    if len(set(grids.values())) > 1:
        sizes = ", ".join(f"{what} has {grid[1]} x {grid[0]}" for what, grid in grids.items())
        raise MammolensError(
            f"{case.image}: the sizes in pixels differ: {sizes}. Give each at the image's own size."
        )
    return next(iter(grids.values()), None)


def mark_pixels(mass: Mass, shape: tuple[int, ...]) -> Pixels:
    """The boolean mask of a mark. One without an outline fills its box."""
    x0, y0, x1, y1 = mass.box
    outline = mass.outline or ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
    return draw_outline(outline, (shape[0], shape[1])).view(np.bool_)
