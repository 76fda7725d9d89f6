"""Outlines, masks and boxes of any data set, put on their image's pixel grid."""

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mammolens.datasets.importers.job import ImportJob
from mammolens.datasets.masks import write_mask
from mammolens.errors import MammolensError
from mammolens.imaging.geometry import draw_outline
from mammolens.mammogram import Pixels
from mammolens.mass import Box

_UNEVEN_SCALE = 0.002


@dataclass(slots=True)
class Regions:
    """Writes the masks of the image `name`, whose rows and columns are `shape`."""

    job: ImportJob
    name: str
    shape: tuple[int, int]
    written: int = 0

    def outline(self, *polygons: ArrayLike) -> Path:
        """One mask from closed polygons of (x, y), where a pixel's centre is its index + 0.5."""
        size, mask = np.array(self.shape[::-1]), np.zeros(self.shape, np.uint8)
        for polygon in polygons:
            points = np.asarray(polygon, float)
            if len(points) < 3 or not np.isfinite(points).all():
                raise MammolensError("the outline of a mass has fewer than three sound points")
            outside = ((points < 0) | (points > size)).any(axis=1)
            if outside.mean() > 0.5:
                raise MammolensError("an outline lies outside the image. Is this a reduced copy?")
            if outside.any():
                self.job.log("repaired", "an outline was clipped to the image", self.name)
            mask |= draw_outline(np.clip(points, -size, 2 * size), self.shape)
        return self.mask(mask)

    def mask(self, mask: Pixels) -> Path:
        if not mask.any():
            raise MammolensError("the mask of a mass is empty")
        self.written += 1
        stem = re.sub(r"[^a-zA-Z0-9_.-]", "_", self.name)[-100:].lstrip(".")
        if stem != self.name:
            stem += f"-{sha256(self.name.encode(errors='replace')).hexdigest()[:8]}"
        path = self.job.out / "masks" / f"{stem}_{self.written}.png"
        write_mask(path, mask)
        return path

    def fitted(self, labels: Pixels) -> Pixels:
        """uint8 labels at the image's size."""
        if labels.shape == self.shape:
            return labels
        self.scale_from(labels.shape)
        self.job.log("repaired", "a mask was resized to its image", self.name)
        return cv2.resize(labels, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def scale_from(self, shape: tuple[int, ...]) -> float:
        """The factor from the grid that was annotated to the image, which is one for both axes."""
        down, across = self.shape[0] / shape[0], self.shape[1] / shape[1]
        if abs(down / across - 1) > max(_UNEVEN_SCALE, 1 / min(*shape, *self.shape)):
            raise MammolensError(
                f"it is {self.shape[1]} x {self.shape[0]} pixels, but was annotated on "
                f"{shape[1]} x {shape[0]}, which has other proportions"
            )
        return down

    def box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        box = max(x0, 0), max(y0, 0), min(x1, self.shape[1]), min(y1, self.shape[0])
        if not (box[0] < box[2] and box[1] < box[3]):
            raise MammolensError("a box is empty or lies outside the image")
        if box != (x0, y0, x1, y1):
            self.job.log("repaired", "a box was clipped to the image", self.name)
        return box
