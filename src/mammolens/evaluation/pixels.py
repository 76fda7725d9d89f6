"""Two masks against each other, by area and by boundary."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from mammolens.mammogram import Pixels

_TOLERANCE_OF_DIAGONAL = 0.0075
_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True, slots=True)
class Overlap:
    """One image's confusion matrix in pixels, and the boundary F1 of each of the two classes."""

    both: int
    only_marked: int
    only_true: int
    neither: int
    mass_boundary: float | None
    background_boundary: float | None

    @property
    def dice(self) -> float:
        return 2 * self.both / (2 * self.both + self.only_marked + self.only_true)

    @property
    def iou(self) -> float:
        return self.both / (self.both + self.only_marked + self.only_true)


def overlap(marked: Pixels, true: Pixels) -> Overlap:
    """Compare two boolean masks of one shape, of which `true` is not empty."""
    both, all_marked, all_true = (int(np.count_nonzero(m)) for m in (marked & true, marked, true))
    tolerance = _TOLERANCE_OF_DIAGONAL * math.hypot(*true.shape)
    return Overlap(
        both=both,
        only_marked=all_marked - both,
        only_true=all_true - both,
        neither=true.size - all_marked - all_true + both,
        mass_boundary=boundary_f1(marked, true, tolerance),
        background_boundary=boundary_f1(~marked, ~true, tolerance),
    )


def boundary_f1(marked: Pixels, true: Pixels, tolerance: float) -> float | None:
    """MATLAB's `bfscore` of two boolean masks: None if either is empty."""
    first, second = _boundary(marked), _boundary(true)
    if not len(first) or not len(second):
        return None
    precision, recall = _near(first, second, tolerance), _near(second, first, tolerance)
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def _boundary(mask: Pixels) -> Pixels:
    """The points of the pixels with a 4-neighbour outside the mask or beyond the image."""
    inner = cv2.erode(
        mask.view(np.uint8), _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    return np.column_stack(np.divmod(np.flatnonzero(mask ^ inner.view(np.bool_)), mask.shape[1]))


def _near(points: Pixels, others: Pixels, tolerance: float) -> float:
    tree = KDTree(others, balanced_tree=False, compact_nodes=False)
    distances, _ = tree.query(points, distance_upper_bound=tolerance)
    return float(np.mean(distances < tolerance))
