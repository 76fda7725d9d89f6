"""Where the breast is, which way it faces, and which grey levels are tissue."""

import cv2
import numpy as np

from mammolens.errors import UnsupportedError
from mammolens.imaging.arrays import percentiles
from mammolens.imaging.geometry import convex_hull
from mammolens.mammogram import Breast, Mammogram, Pixels

_THUMBNAIL_SIDE = 320
_TISSUE_ABOVE_AIR = 0.05
_FAT_ABOVE_AIR = 0.01
_SECOND_BREAST_SHARE = 0.35


def is_negative(pixels: Pixels) -> bool:
    """Whether air is bright. Air is smooth and lies around the breast; tissue is neither."""
    small, _ = _thumbnail(pixels)
    texture = cv2.blur(np.abs(small - cv2.blur(small, (5, 5))), (5, 5))
    rows, columns = np.ogrid[-1 : 1 : small.shape[0] * 1j, -1 : 1 : small.shape[1] * 1j]
    radius = np.hypot(rows, columns)
    # A film's clear border is as smooth and as outlying as air, at the other end of the scale.
    inner = (np.abs(rows) < 0.9) & (np.abs(columns) < 0.9)
    if not inner.any():
        return False
    low, high = percentiles(small[inner], 8, 92)
    dark, bright = inner & (small <= low), inner & (small >= high)
    floor = 0.002 * (high - low) + 1e-6
    rougher = np.log((np.median(texture[dark]) + floor) / (np.median(texture[bright]) + floor))
    more_central = radius[bright].mean() - radius[dark].mean()
    hollow = _hollowness(small[::2, ::2] / (high - low + 1e-6), inner[::2, ::2])
    return bool(rougher + 0.5 * more_central + 0.5 * hollow > 0)


def _hollowness(levels: Pixels, where: Pixels) -> float:
    """-1 where lines of equal grey bend round something bright, 1 where round something dark."""
    smooth = cv2.GaussianBlur(levels, (0, 0), 4)
    across, down = (cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    slope = np.hypot(across, down) + 0.0005
    bend = cv2.Sobel(across / slope, -1, 1, 0) + cv2.Sobel(down / slope, -1, 0, 1)
    return float(np.clip((bend * slope)[where].sum() / (8 * np.pi), -1, 1))


def find_breast(mammogram: Mammogram) -> Breast:
    """Find the breast. Raises UnsupportedError where nothing stands out from the air."""
    if mammogram.breast:
        return mammogram.breast
    small, (left, top, right, bottom) = _thumbnail(mammogram.pixels)
    smooth = cv2.GaussianBlur(small, (0, 0), 1)
    low, peak = percentiles(smooth, 0.5, 98)
    air = _air_level(smooth, low, peak)
    tissue, area = _largest_parts(smooth > air + _TISSUE_ABOVE_AIR * (peak - air))
    if not area:
        raise UnsupportedError(
            "no breast stands out from the background. Give a whole 2D mammogram.",
            mammogram.header,
        )
    size = area**0.5
    core = cv2.erode(tissue, _disc(0.05 * size), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    core = core if core.any() else tissue
    dark, bright = percentiles(small[core > 0], 2, 99.5)
    x, y, width, height = cv2.boundingRect(tissue)
    heights = tissue[:, x : x + width].sum(axis=0)
    faces_right = np.average(np.arange(width), weights=heights) <= (width - 1) / 2

    faint = smooth > air + _FAT_ABOVE_AIR * (peak - air)
    mask = cv2.dilate(_with_dark_fat(tissue, faint), _disc(0.03 * size))
    x, y, width, height = cv2.boundingRect(mask)
    across, down = (right - left) / small.shape[1], (bottom - top) / small.shape[0]
    return Breast(
        mask=mask[y : y + height, x : x + width],
        core=core[y : y + height, x : x + width],
        box=(
            left + round(x * across),
            top + round(y * down),
            left + round((x + width) * across),
            top + round((y + height) * down),
        ),
        area_px=area * across * down,
        faces_right=bool(faces_right),
        air=air,
        dark=dark,
        bright=max(bright, dark + 1),
    )


def _thumbnail(pixels: Pixels) -> tuple[Pixels, tuple[int, int, int, int]]:
    """A small float copy without the flat margins, and the box of `pixels` that it shows."""
    left, top, right, bottom = _content(pixels)
    step = max(1, max(right - left, bottom - top) // (4 * _THUMBNAIL_SIDE))
    content = pixels[top:bottom:step, left:right:step].astype(np.float32)
    scale = _THUMBNAIL_SIDE / max(content.shape)
    size = max(1, round(content.shape[1] * scale)), max(1, round(content.shape[0] * scale))
    return cv2.resize(content, size, interpolation=cv2.INTER_AREA), (left, top, right, bottom)


def _content(pixels: Pixels) -> tuple[int, int, int, int]:
    """The box left when flat rows and columns are peeled off, padding of any grey among them."""
    step = max(1, min(pixels.shape) // 256)
    left, top, right, bottom = 0, 0, pixels.shape[1], pixels.shape[0]
    for _ in range(3):
        across = np.ptp(pixels[top:bottom:step, left:right], axis=0)
        down = np.ptp(np.ascontiguousarray(pixels[top:bottom, left:right:step]), axis=1)
        columns = np.flatnonzero(across > 0.04 * across.max())
        rows = np.flatnonzero(down > 0.04 * down.max())
        if not columns.size or not rows.size:
            break
        before = left, top, right, bottom
        left, right = left + int(columns[0]), left + int(columns[-1]) + 1
        top, bottom = top + int(rows[0]), top + int(rows[-1]) + 1
        if before == (left, top, right, bottom):
            break
    return left, top, right, bottom


def _air_level(small: Pixels, low: float, high: float) -> float:
    """The commonest dark level if it is flat enough to be air, or else the darkest one."""
    dark = small[small <= low + 0.25 * (high - low)]
    counts, edges = np.histogram(dark, 16)
    level = float(np.median(dark[np.abs(dark - edges[counts.argmax()]) <= 2 * np.diff(edges)[0]]))
    flat = np.abs(small - level) <= 0.01 * (high - low)
    flat_areas = cv2.erode(flat.astype(np.uint8), _disc(3))
    return level if flat_areas.mean() > 0.03 else low


def _largest_parts(above_air: Pixels) -> tuple[Pixels, float]:
    """The filled mask of the breast, or of both where two share a picture, and the larger area."""
    closed = cv2.morphologyEx(above_air.astype(np.uint8), cv2.MORPH_CLOSE, _disc(1))
    # Opening cuts off what is thin: lettering, and the strips along a film's edges.
    opened = cv2.morphologyEx(
        closed,
        cv2.MORPH_OPEN,
        _disc(0.06 * float(closed.sum()) ** 0.5),
        borderType=cv2.BORDER_CONSTANT,
        borderValue=(0,),
    )
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour) for contour in contours]
    largest = max(areas, default=0.0)
    mask = np.zeros_like(opened)
    for contour, area in zip(contours, areas, strict=True):
        if area >= _SECOND_BREAST_SHARE * largest:
            cv2.drawContours(mask, [contour], -1, (1,), cv2.FILLED)
    return mask, largest


def _with_dark_fat(tissue: Pixels, faint: Pixels) -> Pixels:
    """Add the fat that a hard window leaves almost black: faint, attached, and inside the hull."""
    hull = cv2.fillConvexPoly(np.zeros_like(tissue), convex_hull(tissue), (1,))
    count, parts = cv2.connectedComponents(tissue | (hull & faint))
    attached = np.bincount(parts[tissue > 0], minlength=count) > 0
    return np.asarray(attached.take(parts), np.uint8)


def _disc(radius: float) -> Pixels:
    side = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
