"""Air that an export painted over in one grey, which may be brighter than the breast's own fat."""

import cv2
import numpy as np

from mammolens.imaging.arrays import sample
from mammolens.mammogram import Pixels

_NEAR = np.ones((5, 5), np.uint8)


def without_painted_air(pixels: Pixels) -> Pixels:
    """Move a flat background from among the tissue's grey levels to the skin's end of them."""
    small = sample(pixels, 400)
    counts = np.bincount(small.ravel())
    paint, low, high = int(counts.argmax()), int(small.min()), int(small.max())
    margin = 0.03 * (high - low)
    if counts[paint] < 0.1 * small.size or not low + margin < paint < high - margin:
        return pixels
    flat = (cv2.morphologyEx(small, cv2.MORPH_GRADIENT, _NEAR) == 0).astype(np.uint8)
    tissue = small[cv2.dilate(flat, _NEAR, iterations=2) == 0]
    painted = cv2.dilate(flat & (small == paint), _NEAR, iterations=2)
    skin = small[(painted > 0) & (small != paint)]
    if not tissue.size or not skin.size:
        return pixels
    darker, middle, brighter = np.percentile(tissue, (2, 50, 98))
    if not darker + margin / 3 < paint < brighter - margin / 3:
        return pixels
    where = cv2.resize(painted, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    repainted = pixels.copy()
    repainted[where & (pixels == paint)] = low if np.median(skin) < middle else high
    return repainted
