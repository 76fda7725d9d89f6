"""A detector to draw on in millimetres, so that one seed gives one breast at every size."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mammolens.imaging.geometry import Points
from mammolens.mammogram import Pixels

HEIGHT_MM, WIDTH_MM = 240.0, 180.0


@dataclass(frozen=True, slots=True)
class Canvas:
    """Makes float32 layers of `rows` rows. The chest wall is at x = 0."""

    rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, round(WIDTH_MM / self.pixel_mm)

    @property
    def pixel_mm(self) -> float:
        return HEIGHT_MM / self.rows

    def coordinates(self) -> tuple[Pixels, Pixels]:
        """x as a row and y as a column."""
        y, x = ((np.arange(n, dtype=np.float32) + 0.5) * self.pixel_mm for n in self.shape)
        return x[None], y[:, None]

    def noise(self, rng: Generator, *grains_mm: float, slope: float = 0.5) -> Pixels:
        """Smooth noise of about unit variance, whose amplitude is grain ** slope."""
        layer = np.zeros(self.shape, np.float32)
        weights = np.power(grains_mm, slope)
        for grain, weight in zip(grains_mm, weights / np.linalg.norm(weights), strict=True):
            cells = round(HEIGHT_MM / grain), round(WIDTH_MM / grain)
            values = rng.standard_normal(cells, np.float32) * float(weight)
            method = cv2.INTER_CUBIC if grain > self.pixel_mm else cv2.INTER_AREA
            layer += cv2.resize(values, self.shape[::-1], interpolation=method)
        return layer

    def blur(self, layer: Pixels, sigma_mm: float) -> Pixels:
        return cv2.GaussianBlur(layer, (0, 0), sigma_mm / self.pixel_mm)

    def fill(self, polygon: Points) -> Pixels:
        """1 inside the polygon."""
        layer = np.zeros(self.shape, np.uint8)
        cv2.fillPoly(layer, [self._sixteenths(polygon)], (1,), shift=4)
        return layer.astype(np.float32)

    def strokes(self, curves: Points, width_mm: float) -> Pixels:
        """Soft lines through curves x points x (x, y), about 1 along their middles."""
        layer = np.zeros(self.shape, np.uint8)
        cv2.polylines(layer, list(self._sixteenths(curves)), False, (255,), 1, cv2.LINE_AA, 4)
        return self.blur(layer * np.float32(width_mm / self.pixel_mm / 320), width_mm / 2.5)

    def _sixteenths(self, points: Points) -> Pixels:
        return np.rint((points / self.pixel_mm - 0.5) * 16).astype(np.int32)


def step(values: Pixels) -> Pixels:
    """A smooth rise from 0 to 1, most of it between -1 and 1."""
    return 0.5 + 0.5 * np.tanh(values)
