"""Mask pictures."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mammolens.atomic import write_whole
from mammolens.errors import MammolensError
from mammolens.mammogram import Pixels

_HIGHEST_LABEL = 32
# Pillow goes by content, and would hand a PostScript program called mask.png to Ghostscript.
_FORMATS = "PNG", "TIFF", "BMP", "JPEG", "PPM", "GIF"


def read_mask(path: Path) -> Pixels:
    """A boolean mask, from a picture of 0/1, of 0/255 or of numbered masses."""
    return read_labels(path) > 0


def read_labels(path: Path) -> Pixels:
    """0 for the background. Masses keep their numbers if the picture has any, or else are 1."""
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            values = _values(picture)
    except FileNotFoundError:
        raise MammolensError(f"{path}: this mask is missing. Correct its path.") from None
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        raise MammolensError(
            f"{path}: this mask cannot be read as a picture. Save it as a PNG file, or convert it "
            "with: mammolens data import folder"
        ) from None
    return as_labels(values)


def as_labels(values: Pixels) -> Pixels:
    """Small whole numbers are labels. Soft edges, such as JPEG leaves, are cut at half the peak."""
    peak = values.max()
    labels: Pixels = (values > peak / 2).view(np.uint8)
    if 0 <= peak <= _HIGHEST_LABEL and (values.dtype.kind != "f" or not (values % 1).any()):
        labels = np.maximum(values, 0).astype(np.uint8)
    elif np.count_nonzero(values) > np.count_nonzero(labels):
        # A mass that is painted in a darker grey touches no bright one, as a soft edge does.
        count, parts = cv2.connectedComponents((values > peak / 5).view(np.uint8))
        is_bright = np.bincount(parts[labels > 0], minlength=count) > 0
        is_bright[0] = True
        if not is_bright.all() and len(np.unique(values[parts > 0])) <= _HIGHEST_LABEL:
            labels = labels | ~is_bright[parts]
    return labels


def write_mask(path: Path, mask: Pixels) -> None:
    """Write a PNG of 0 and 255."""
    write_whole(path, cv2.imencode(".png", (mask > 0).view(np.uint8) * 255)[1].tobytes())


def _values(picture: Image.Image) -> Pixels:
    if len(picture.getbands()) == 1:
        return np.asarray(picture)
    *colours, alpha = (np.asarray(band) for band in picture.convert("RGBA").split())
    # A drawing program's layer is transparent where nothing was drawn, in whatever colour.
    values: Pixels = alpha if alpha.min() == 0 < alpha.max() else np.maximum.reduce(colours)
    return values
