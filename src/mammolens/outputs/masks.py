"""A PNG of an image's masses, on its stored pixel grid."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from mammolens.atomic import write_whole
from mammolens.imaging.geometry import draw_outline
from mammolens.mass import Mass

# For pictures of long runs this is the quickest encoding, and a small one.
_ENCODING = (
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
)


def write_mask(path: Path, masses: Iterable[Mass], shape: tuple[int, int]) -> None:
    """255 inside any of the masses and 0 elsewhere. A mass with no outline fills its box."""
    mask = np.zeros(shape, np.uint8)
    for mass in masses:
        x0, y0 = (math.floor(edge) for edge in mass.box[:2])
        x1, y1 = (math.ceil(edge) for edge in mass.box[2:])
        window = mask[y0:y1, x0:x1]
        if mass.outline:
            window |= 255 * draw_outline(np.subtract(mass.outline, (x0, y0)), window.shape)
        else:
            window[:] = 255
    write_whole(path, cv2.imencode(".png", mask, _ENCODING)[1].tobytes())
