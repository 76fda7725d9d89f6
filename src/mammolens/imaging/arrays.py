"""An array of any sensible shape and type becomes one plane of uint8 or uint16."""

import numpy as np

from mammolens.errors import InputError, UnsupportedError
from mammolens.imaging.limits import check_pixels
from mammolens.mammogram import Pixels

_COLOURED_FROM = 0.06
_MOST_COLOURED_SHARE = 0.02


def grey_plane(array: Pixels) -> Pixels:
    """Values are kept where they fit 16 bits, and are otherwise spread over them."""
    if array.dtype.kind not in "buif" or array.ndim < 2 or not array.size:
        raise InputError(
            f"an array of {array.dtype} with shape {array.shape} is no image. "
            "Give rows x columns of numbers."
        )
    plane = np.asarray(array if array.ndim == 2 else array.squeeze())
    if plane.ndim == 3 and plane.shape[0] == 3 and plane.shape[2] > 4:
        plane = np.moveaxis(plane, 0, 2)
    if plane.ndim != 2 and (plane.ndim != 3 or plane.shape[2] > 4):
        raise UnsupportedError(
            f"this is a volume or a stack of images, with shape {array.shape}. Give one 2D view."
        )
    check_pixels(*plane.shape[:2])
    return np.ascontiguousarray(_unsigned(plane if plane.ndim == 2 else _grey_channel(plane)))


def sample(pixels: Pixels, side: int) -> Pixels:
    """Every nth row and column, leaving at least `side` along the longer side."""
    step = max(1, max(pixels.shape[:2]) // side)
    return np.ascontiguousarray(pixels[::step, ::step])


def percentiles(levels: Pixels, *ranks: float) -> list[float]:
    """As `np.percentile`, which selects five times as slowly as NumPy sorts."""
    ordered, last = np.sort(levels, axis=None), levels.size - 1
    places = (divmod(rank / 100 * last, 1) for rank in ranks)
    return [
        float(ordered[int(at)]) * (1 - past) + float(ordered[min(int(at) + 1, last)]) * past
        for at, past in places
    ]


def _grey_channel(channels: Pixels) -> Pixels:
    """Grey that is stored as colour, perhaps with coloured lettering. Alpha is dropped."""
    if channels.shape[2] == 2:
        return channels[..., 0]
    colours = sample(channels, 256)[..., :3].astype(np.float32)
    coloured = np.ptp(colours, axis=2) > _COLOURED_FROM * np.ptp(colours)
    if coloured.mean() > _MOST_COLOURED_SHARE:
        raise UnsupportedError(
            "this is a colour picture, such as a photograph. Give the grey mammogram itself."
        )
    return channels[..., 1]


def _unsigned(plane: Pixels) -> Pixels:
    if plane.dtype.kind in "bu" and plane.itemsize <= 2:
        return plane.astype(np.uint8 if plane.itemsize == 1 else np.uint16, copy=False)
    low, high = float(plane.min()), float(plane.max())
    if not np.isfinite(high - low):
        raise InputError("some pixels are not numbers (NaN or infinity). Fill them in first.")
    if plane.dtype.kind != "f" and low >= 0 and high <= 0xFFFF:
        return plane.astype(np.uint16)
    levels: Pixels = np.subtract(plane, low, dtype=np.float32)
    levels *= 0xFFFF / (high - low or 1)
    return np.rint(levels, out=levels).astype(np.uint16)
