"""The one preprocessing that training and prediction share: a mammogram becomes a view."""

from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from mammolens.imaging.arrays import percentiles
from mammolens.imaging.breast import find_breast
from mammolens.imaging.filters import adaptive_median
from mammolens.imaging.geometry import Affine
from mammolens.kinds import default_kind
from mammolens.mammogram import Breast, Mammogram, Pixels
from mammolens.settings import Settings

_FAT, _DENSE = 0.22, 0.84
_CONTRAST = 0.06
_LONGEST_SIDE = 5
_MANY_GREYS = 2000


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """What a network sees (uint8), and the map to it from the stored pixel grid."""

    pixels: Pixels
    from_source: Affine


class BreastFraming(Settings):
    """The breast alone, facing right, scaled to the area of a square of `size` pixels.

    Digital systems even out the breast's thickness and boost its detail, and film does neither.
    To make them look alike, the share `flatten` of slow changes in brightness is taken out, and
    the contrast of detail is moved the share `match_contrast` of the way to one standard.
    """

    kind: Literal["breast"] = "breast"
    size: int = Field(default=600, ge=64, le=4096)
    flatten: float = Field(default=0.55, ge=0, le=1)
    match_contrast: float = Field(default=0.8, ge=0, le=1)

    def frame(self, mammogram: Mammogram) -> View:
        breast = find_breast(mammogram)
        x0, y0, x1, y1 = breast.box
        scale = self.size / max(breast.area_px**0.5, max(x1 - x0, y1 - y0) / _LONGEST_SIDE)
        size = max(1, round((x1 - x0) * scale)), max(1, round((y1 - y0) * scale))
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        crop = mammogram.pixels[y0:y1, x0:x1]
        # Rounding shows only where there are few grey levels; with many, a float copy is spared.
        if scale >= 1 or breast.bright - breast.dark < _MANY_GREYS:
            crop = crop.astype(np.float32)
        resized = cv2.resize(crop, size, interpolation=interpolation)
        pixels = self._even_greys(resized.astype(np.float32, copy=False), breast)
        from_source = Affine.shift(-x0, -y0).then(
            Affine.scale(size[0] / (x1 - x0), size[1] / (y1 - y0))
        )
        if breast.faces_right:
            return View(pixels, from_source)
        mirror = Affine.scale(-1, 1).then(Affine.shift(size[0], 0))
        return View(cv2.flip(pixels, 1), from_source.then(mirror))

    def _even_greys(self, pixels: Pixels, breast: Breast) -> Pixels:
        size = pixels.shape[::-1]
        pixels = np.maximum(pixels - breast.air, 0)
        small = cv2.resize(pixels, breast.core.shape[::-1], interpolation=cv2.INTER_AREA)
        skin_level = 0.05 * (breast.bright - breast.air) + 1e-3
        weight = (breast.mask & (small > skin_level)).astype(np.float32) + 1e-4
        extent, core = float(breast.mask.sum()) ** 0.5, breast.core > 0
        slow, local = (
            cv2.GaussianBlur(small * weight, (0, 0), sigma)
            / cv2.GaussianBlur(weight, (0, 0), sigma)
            for sigma in (0.07 * extent, 0.03 * extent)
        )
        base: Pixels = local - self.flatten * slow
        detail: Pixels = small - local
        dark, bright = _tissue_range((base + detail)[core])
        contrast = percentiles(np.abs(detail[core]), 50)[0] / (bright - dark)
        gain = float(np.clip((_CONTRAST / (contrast + 1e-6)) ** self.match_contrast, 0.5, 2.5))
        dark, bright = _tissue_range((base + gain * detail)[core])
        offset: Pixels = base - gain * local
        tissue = (gain * pixels + cv2.resize(offset, size) - dark) / (bright - dark)
        # Air is black whatever the flattening made of it, and so is all outside the breast.
        skin = np.minimum(pixels / skin_level, 1)
        inside = cv2.resize(breast.mask.astype(np.float32), size)
        view: Pixels = cv2.convertScaleAbs(_soft_window(tissue) * skin * inside, alpha=255)
        return view


def _tissue_range(levels: Pixels) -> tuple[float, float]:
    dark, bright = percentiles(levels, 2, 99.5)
    return dark, max(bright, dark + 1e-3)


def _soft_window(tissue: Pixels) -> Pixels:
    """Linear from 0 to 1, with a toe and a shoulder, so that a very bright mass is not clipped."""
    slope = _DENSE - _FAT
    toe = _FAT * np.exp(np.minimum(tissue, 0) * (slope / _FAT))
    shoulder = (1 - _DENSE) * (1 - np.exp(np.minimum(1 - tissue, 0) * (slope / (1 - _DENSE))))
    window: Pixels = toe + slope * np.clip(tissue, 0, 1) + shoulder
    return window


class EnhancedFraming(Settings):
    """Abdelhafiz et al.: the breast's box, an adaptive median filter, CLAHE, and then a square."""

    kind: Literal["enhanced"] = "enhanced"
    size: int = Field(default=512, ge=64, le=4096, multiple_of=32)
    median_window: Literal[3, 5, 7, 9, 11] = 7
    clahe_clip: float = Field(default=2.0, gt=0)
    clahe_tiles: int = Field(default=8, ge=1, le=32)

    def frame(self, mammogram: Mammogram) -> View:
        breast = find_breast(mammogram)
        x0, y0, x1, y1 = breast.box
        crop = mammogram.pixels[y0:y1, x0:x1]
        # Labels and hot pixels are brighter than any mass, and must not set the range.
        small = cv2.resize(crop, breast.core.shape[::-1], interpolation=cv2.INTER_AREA)
        span = max(float(small[breast.core > 0].max()) - breast.air, 1.0)
        above_air = np.maximum(crop, crop.dtype.type(breast.air))
        greys = cv2.convertScaleAbs(above_air, alpha=255 / span, beta=-255 * breast.air / span)
        clahe = cv2.createCLAHE(self.clahe_clip, (self.clahe_tiles, self.clahe_tiles))
        square = _squared(clahe.apply(adaptive_median(greys, self.median_window)), self.size)
        inside = cv2.resize(breast.mask, (self.size, self.size)) > 0
        return View(square.pixels * inside, Affine.shift(-x0, -y0).then(square.from_source))


class WholeFraming(Settings):
    """The whole image as a square, with its grey levels stretched over the full range."""

    kind: Literal["whole"] = "whole"
    size: int = Field(default=224, ge=64, le=4096, multiple_of=32)

    def frame(self, mammogram: Mammogram) -> View:
        square = _squared(mammogram.pixels, self.size)
        levels = square.pixels - square.pixels.min()
        return View(
            cv2.convertScaleAbs(levels, alpha=255 / max(levels.max(), 1)), square.from_source
        )


def _squared(pixels: Pixels, size: int) -> View:
    rows, columns = pixels.shape
    interpolation = cv2.INTER_AREA if min(rows, columns) >= size else cv2.INTER_LINEAR
    square = cv2.resize(pixels, (size, size), interpolation=interpolation)
    return View(square, Affine.scale(size / columns, size / rows))


SquareFraming = EnhancedFraming | WholeFraming
AnyFraming = Annotated[
    BreastFraming | SquareFraming, Field(discriminator="kind"), default_kind("breast")
]
