"""Outlines on the stored pixel grid, and their sizes in millimetres."""

import math
from dataclasses import replace

import cv2
import numpy as np

from mammolens.analysis.candidate import Region
from mammolens.header import Spacing
from mammolens.imaging.geometry import Affine, bounds
from mammolens.mass import Box, Mass, Point

_FINEST_GRID = 400


def trace(
    region: Region, from_source: Affine, around: Box, limits: Box
) -> tuple[Point, ...] | None:
    """The polygon through the centres of a region's outermost pixels, within `limits`."""
    margin = 0.3 * max(around[2] - around[0], around[3] - around[1]) + 2
    x0, y0 = (math.floor(max(around[i] - margin, limits[i])) for i in (0, 1))
    x1, y1 = (math.ceil(min(around[i] + margin, limits[i])) for i in (2, 3))
    step = math.ceil(max(x1 - x0, y1 - y0, 1) / _FINEST_GRID)
    shape = (y1 - y0) // step, (x1 - x0) // step
    if min(shape) < 1:
        return None
    to_source = Affine.scale(step, step).then(Affine.shift(x0, y0))
    onto_grid = to_source.then(from_source).then(region.from_view).inverse()
    inside = (onto_grid.warp(region.inside, shape) >= 0.5).astype(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.6, closed=True)[:, 0]
    if len(corners) < 3:
        return None
    return tuple((x, y) for x, y in to_source.points(corners + 0.5).tolist())


def outline_box(outline: tuple[Point, ...]) -> Box:
    """The box round the pixels that an outline runs through."""
    x0, y0, x1, y1 = bounds(np.array(outline))
    return math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)


def measured(mass: Mass, spacing: Spacing | None) -> Mass:
    """The mass with its sizes. They are None without a spacing; a bare box has no area."""
    if spacing is None:
        return replace(mass, long_axis_mm=None, area_mm2=None)
    pixel = np.array([spacing.column_mm, spacing.row_mm])
    if mass.outline is None:
        sides = np.subtract(mass.box[2:], mass.box[:2]) * pixel
        return replace(mass, long_axis_mm=round(float(sides.max()), 1), area_mm2=None)
    points = np.array(mass.outline, np.float32)
    hull = cv2.convexHull(points)[:, 0] * pixel
    # The outline runs half a pixel inside the mass's edge.
    longest = np.linalg.norm(hull[:, None] - hull, axis=2).max() + pixel.mean()
    pixels = cv2.contourArea(points) + cv2.arcLength(points, closed=True) / 2 + 1
    return replace(
        mass, long_axis_mm=round(float(longest), 1), area_mm2=round(pixels * float(pixel.prod()), 1)
    )
