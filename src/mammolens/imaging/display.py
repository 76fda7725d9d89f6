"""A mammogram as a picture for people to look at."""

import cv2
import numpy as np

from mammolens.errors import UnsupportedError
from mammolens.imaging.breast import find_breast
from mammolens.mammogram import Mammogram, Pixels

_FAT, _DENSE = 0.18, 0.86


def display(mammogram: Mammogram, longest_side: int | None = None) -> Pixels:
    """The whole image in uint8, shrunk to `longest_side` if it is longer.

    Most of the grey scale goes to the tissue, and neither the skin nor a bright mass is clipped.
    """
    pixels = mammogram.pixels
    if longest_side and longest_side < max(pixels.shape):
        rows, columns = (max(1, round(n * longest_side / max(pixels.shape))) for n in pixels.shape)
        pixels = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    darkest, brightest = float(pixels.min()), float(pixels.max())
    try:
        breast = find_breast(mammogram)
    except UnsupportedError:
        levels, greys = [darkest, brightest + 1], [0.0, 1.0]
    else:
        air, dark, bright = min(breast.air, breast.dark), breast.dark, breast.bright
        fat = min(_FAT, _DENSE * (dark - air) / (bright - air))
        levels = [air, dark, bright, max(bright + 0.15 * (bright - dark), brightest)]
        greys = [0.0, fat, _DENSE, 1.0]
    table = np.rint(255 * np.interp(np.arange(256**pixels.itemsize), levels, greys))
    return cv2.LUT(pixels, table.astype(np.uint8))
