"""Whether the pixels show a mammogram at all, and which way round their grey levels are."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from mammolens.errors import UnsupportedError
from mammolens.imaging.arrays import percentiles, sample
from mammolens.imaging.breast import find_breast, is_negative
from mammolens.imaging.geometry import convex_hull
from mammolens.imaging.painted_air import without_painted_air
from mammolens.mammogram import Breast, Mammogram, Pixels

_FEWEST_PIXELS = 256 * 256
_FEWEST_GREYS = 12
_SAMPLED_SIDE = 800
# Real mammograms lie above 0.14, below 4.1 and below 6.2.
_LEAST_FINE_DETAIL, _MOST_UNEVEN_DETAIL, _MOST_UNEVEN_COARSE = 0.075, 5, 10
_SMALLEST_BREAST_PX, _SMALL_BREAST_PX = 40, 100
_UNUSUAL_VIEWS = {"spot compression", "magnification", "implant", "partial view", "cleavage"}


@dataclass(frozen=True, slots=True)
class Looks:
    """What the largest bright part of a picture is like. Grey levels are shares of its range."""

    size_px: float
    """The side of a square of the same area."""
    air: float
    """The share of its box that is dark and flat."""
    chest_wall: float
    """How much of a side of its box it lies against."""
    convexity: float
    spread: float
    """From its darker to its brighter grey levels."""
    structure: float
    """The share of its contrast that outlasts a blur."""
    edges: float
    """How far its sharpest gradients stand out from its ordinary ones."""

    @property
    def has_skin_line(self) -> bool:
        return self.air >= 0.02


def check_not_thumbnail(rows: int, columns: int) -> None:
    if rows * columns < _FEWEST_PIXELS:
        raise UnsupportedError(
            f"this is a thumbnail ({columns} x {rows} pixels). Give the full-size mammogram."
        )


def checked(mammogram: Mammogram, stated: bool) -> Mammogram:
    """The mammogram with its air dark. Raises UnsupportedError if it shows something else.

    `stated` is whether a header vouches for it, as one of the mammography class does.
    """
    check_not_thumbnail(mammogram.height, mammogram.width)
    pixels, header = without_painted_air(mammogram.pixels), mammogram.header
    small = sample(pixels, _SAMPLED_SIDE)
    _check_grey_levels(small)
    unusual = bool(_UNUSUAL_VIEWS.intersection(header.flags))
    negative = not unusual and is_negative(small)
    if negative and stated:
        # Without air there is no telling from the pixels, and the header stands.
        negative = _air(small.max() - small) > max(_air(small), 0.05)
    pixels = pixels.max() - pixels if negative else pixels
    breast = find_breast(Mammogram(pixels, header))
    levels, unsmoothed = _under_mask(pixels, breast)
    looks = _measure(levels, unsmoothed, breast)
    cause = _fault(looks, stated, unusual)
    if not (cause or stated or unusual) and not _has_grain(levels, breast.core > 0):
        cause = (
            "this image lacks the grain of breast tissue, as a photograph or a blurred copy does"
        )
    if cause:
        raise UnsupportedError(f"{cause}. Give a whole 2D mammogram.")
    cautions = {
        "stored as a negative": negative,
        "no skin line": not looks.has_skin_line,
        "low resolution": looks.size_px < _SMALL_BREAST_PX,
    }
    flags = header.flags + tuple(flag for flag, holds in cautions.items() if holds)
    return Mammogram(pixels, replace(header, flags=flags), breast)


def _under_mask(pixels: Pixels, breast: Breast) -> tuple[Pixels, Pixels]:
    """Shares of the grey range on the mask's grid: averaged, and picked with their noise."""
    (x0, y0, x1, y1), size = breast.box, breast.mask.shape[::-1]
    step = max(1, max(pixels.shape) // _SAMPLED_SIDE)
    crop = pixels[y0:y1:step, x0:x1:step].astype(np.float32)
    crop = (crop - breast.air) / (breast.bright - breast.air)
    averaged = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
    return averaged, cv2.resize(crop, size, interpolation=cv2.INTER_NEAREST)


def _measure(levels: Pixels, unsmoothed: Pixels, breast: Breast) -> Looks:
    mask, core = breast.mask, breast.core > 0
    smooth, blurred = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (1, 2))
    flat = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) < 0.02
    gradient = np.hypot(cv2.Sobel(levels, -1, 1, 0), cv2.Sobel(levels, -1, 0, 1))[core] / 8
    ordinary, sharpest = percentiles(gradient, 25, 97)
    inset = min(round(0.06 * float(mask.sum()) ** 0.5), min(mask.shape) // 2)
    sides = mask[:, inset], mask[:, -1 - inset], mask[inset], mask[-1 - inset]
    return Looks(
        size_px=breast.area_px**0.5,
        air=float(np.mean(flat & (smooth < 0.08))),
        chest_wall=max(float(side.mean()) for side in sides),
        convexity=float(mask.sum()) / (cv2.contourArea(convex_hull(mask)) + 1),
        spread=float(np.ptp(percentiles(unsmoothed[core], 10, 90))),
        structure=float(blurred[core].std() / (levels[core].std() + 1e-6)),
        edges=sharpest - 2.5 * ordinary,
    )


def _has_grain(levels: Pixels, core: Pixels) -> bool:
    """Tissue has detail of every size, all over. A photograph has smooth faces between edges."""
    blurs = [levels, *(cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (1, 2, 4))]
    # An implant, or tissue past the window's top, is smooth too.
    tissue = core & (blurs[1] <= max(0.9, blurs[1][core].min()))
    (fine, _), (usual, strong), (usual_coarse, coarse) = (
        percentiles(np.abs(sharper - softer)[tissue], 50, 90) for sharper, softer in pairwise(blurs)
    )
    even = strong < _MOST_UNEVEN_DETAIL * usual and coarse < _MOST_UNEVEN_COARSE * usual_coarse
    return even and fine > _LEAST_FINE_DETAIL * coarse


def _air(pixels: Pixels) -> float:
    try:
        breast = find_breast(Mammogram(pixels))
    except UnsupportedError:
        return 0.0
    return _measure(*_under_mask(pixels, breast), breast).air


def _check_grey_levels(pixels: Pixels) -> None:
    counts = np.bincount(pixels.ravel())[pixels.min() :]
    greys = np.count_nonzero(counts)
    if greys == 1:
        raise UnsupportedError("this image is blank. Export the mammogram again.")
    # JPEG gives a mask many grey levels, but all of them near black or white.
    dark, *between, bright = (int(part.sum()) for part in np.array_split(counts, 6))
    if greys < _FEWEST_GREYS or sum(between) < min(0.1 * dark, 0.1 * bright, 0.003 * pixels.size):
        raise UnsupportedError(
            "this image has only a few grey levels, as a mask has. Give the mammogram itself."
        )


def _fault(looks: Looks, stated: bool, unusual: bool) -> str | None:
    if looks.spread < 0.01:
        return "this image shows flat shapes, as a mask or a drawing does"
    if looks.structure < 0.35:
        return "this image shows only noise"
    if looks.edges < 0:
        return "this image shows only an even shading"
    if looks.size_px < _SMALLEST_BREAST_PX:
        return "what this image shows is no larger than a thumbnail"
    if unusual:
        return None
    # Dense tissue under a hard window has fairly sharp edges too, but within a breast's outline.
    sharpest = 0.16
    if not stated and looks.air < 0.07:
        sharpest = 0.085
    elif not stated and looks.convexity < 0.93:
        sharpest = 0.12
    if looks.edges > sharpest:
        return "this image has the sharp edges of a photograph or a document"
    if not stated and not looks.has_skin_line:
        return "no skin line against air can be seen, as in a photograph or a cut-out"
    if not stated and looks.chest_wall < 0.62:
        return "what this image shows has no chest wall, as in a photograph or a specimen"
    return None
