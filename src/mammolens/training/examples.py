"""Framed images with their labels, cached on disk so that a data set need not fit in memory."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mammolens.atomic import replacing
from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.masks import read_mask
from mammolens.errors import InputError, MammolensError
from mammolens.imaging.framing import AnyFraming, SquareFraming
from mammolens.imaging.geometry import centre, mask_box
from mammolens.imaging.reading import read_mammogram
from mammolens.mammogram import Pixels
from mammolens.mass import Box


@dataclass(frozen=True, slots=True)
class Example:
    """`file` holds the view, then a 0/255 mask for each mass; `boxes` lie on the view.

    `digest` names those pixels, wherever their files lie and whenever they were copied.
    """

    case: Case
    data_set: str
    file: Path
    boxes: tuple[Box, ...]
    digest: str

    def planes(self) -> Pixels:
        planes: Pixels = np.load(self.file, mmap_mode="r")
        return planes


def prepare_examples(
    cases: Sequence[tuple[str, Case]], framing: AnyFraming, cache: Path
) -> Iterator[Example]:
    """Frame each (data set, case), unless the cache already has it."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(lambda named: _prepare(named[0], named[1], framing, cache), cases)


def _prepare(data_set: str, case: Case, framing: AnyFraming, cache: Path) -> Example:
    sources = [case.image, *(mass.mask for mass in case.masses if mass.mask)]
    file = cache / f"{state_key(sources, [mass.box for mass in case.masses], framing)}.npy"
    if not file.exists():
        with replacing(file) as partial:
            np.save(partial, _planes(case, framing))
    planes = np.load(file)
    boxes = tuple(mask_box(mask > 127) for mask in planes[1:])
    return Example(case, data_set, file, boxes, hashlib.sha256(planes.tobytes()).hexdigest()[:24])


def drop_unused(cache: Path, examples: Sequence[Example]) -> None:
    """Each fresh copy of a data set is framed anew, and would add to the cache."""
    for file in set(cache.glob("*.npy")) - {example.file for example in examples}:
        file.unlink()


def state_key(files: Sequence[Path], *settings: object) -> str:
    """A name for what is made from these files, which changes when one of them does."""
    states = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((states, *settings)).encode()).hexdigest()[:24]


def _planes(case: Case, framing: AnyFraming) -> Pixels:
    try:
        mammogram = read_mammogram(case.image)
        view = framing.frame(mammogram)
    except InputError as error:
        raise MammolensError(f"{case.image}: {error}") from None
    planes = [view.pixels]
    for mass in case.masses:
        mask = _mask(mass, (mammogram.height, mammogram.width))
        planes.append(view.from_source.warp(mask, view.pixels.shape))
        if isinstance(framing, SquareFraming) and 0 < planes[-1].max() <= 127:
            # The papers' views are so coarse that a real mass can be less than a pixel.
            planes[-1] = (planes[-1] == planes[-1].max()) * np.uint8(255)
        if planes[-1].max() <= 127:
            raise MammolensError(
                f"{case.image}: the mass {mass.mask or mass.box} is empty, tiny or outside the "
                "breast. Correct its row of the manifest."
            )
    return np.stack(planes)


def _mask(mass: TrueMass, shape: tuple[int, int]) -> Pixels:
    """A mass that has only a box is taken for the ellipse inside it."""
    if mass.mask:
        mask = read_mask(mass.mask)
        if mask.shape != shape:
            raise MammolensError(f"{mass.mask}: its size {mask.shape} is not its image's {shape}.")
        return mask.astype(np.uint8) * 255
    x0, y0, x1, y1 = box = mass.box or (0, 0, 0, 0)
    return cv2.ellipse(np.zeros(shape, np.uint8), (centre(box), (x1 - x0, y1 - y0), 0), (255,), -1)
