"""Reversible maps between pixel grids. Coordinates are continuous: a pixel's centre is + 0.5."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammolens.mammogram import Pixels
from mammolens.mass import Box

Points = NDArray[np.float64]
"""An array of n x (x, y)."""


@dataclass(frozen=True, slots=True, eq=False)
class Affine:
    """A 3 x 3 matrix that takes points of one grid to another."""

    matrix: NDArray[np.float64]

    @staticmethod
    def shift(x: float, y: float) -> Affine:
        return Affine(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float))

    @staticmethod
    def scale(x: float, y: float) -> Affine:
        return Affine(np.diag([x, y, 1.0]))

    @staticmethod
    def rotation(degrees: float) -> Affine:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return Affine(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))

    def then(self, other: Affine) -> Affine:
        return Affine(other.matrix @ self.matrix)

    def inverse(self) -> Affine:
        return Affine(np.linalg.inv(self.matrix).astype(np.float64))

    def points(self, points: ArrayLike) -> Points:
        moved: Points = np.asarray(points, float) @ self.matrix[:2, :2].T + self.matrix[:2, 2]
        return moved

    def box(self, box: Box) -> Box:
        """The upright box round the mapped corners."""
        x0, y0, x1, y1 = box
        return bounds(self.points([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]))

    def warp(self, pixels: Pixels, shape: tuple[int, int]) -> Pixels:
        """Resample onto a grid of `shape` (rows, columns), with zeros outside the source."""
        transform = self
        # Linear interpolation aliases when it shrinks by more than half.
        while abs(np.linalg.det(transform.matrix)) < 0.25 and min(pixels.shape[:2]) > 1:
            rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
            even = pixels[: 2 * rows, : 2 * columns]
            pixels = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
            transform = Affine.scale(2, 2).then(transform)
        on_indices = Affine.shift(0.5, 0.5).then(transform).then(Affine.shift(-0.5, -0.5))
        return cv2.warpAffine(pixels, on_indices.matrix[:2], shape[::-1])


def bounds(points: Points) -> Box:
    (x0, y0), (x1, y1) = points.min(axis=0), points.max(axis=0)
    return float(x0), float(y0), float(x1), float(y1)


def mask_box(mask: Pixels) -> Box:
    """The box round the set pixels of a mask."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8, copy=False))
    return x, y, x + width, y + height


def convex_hull(mask: Pixels) -> Pixels:
    """The corners of the hull round a uint8 mask's set pixels, as an OpenCV contour."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(contours))


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def centred_on(point: tuple[float, float], around: Affine, shape: tuple[int, int]) -> Affine:
    """The map that applies `around` about `point`, and puts that in the middle of `shape`."""
    to_middle = Affine.shift(shape[1] / 2, shape[0] / 2)
    return Affine.shift(-point[0], -point[1]).then(around).then(to_middle)


def draw_outline(outline: ArrayLike, shape: tuple[int, int]) -> Pixels:
    """The 0/1 uint8 mask of a polygon, the pixels under its edge included."""
    sixteenths = np.rint((np.asarray(outline) - 0.5) * 16).astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [sixteenths], (1,), shift=4)
