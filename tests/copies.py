"""Other ways of storing the same 8-bit mammogram. Each gives the pixels and a map back."""

import cv2
import numpy as np

from mammolens.imaging.geometry import Affine

SAME = Affine.shift(0, 0)


def flipped(pixels, x, y):
    rows, columns = pixels.shape
    return pixels[::y, ::x], Affine.scale(x, y).then(
        Affine.shift(columns * (x < 0), rows * (y < 0))
    )


def padded(pixels, grey):
    rows, columns = pixels.shape
    margins = (rows // 4, rows // 2), (columns // 2, columns)
    return np.pad(pixels, margins, constant_values=grey), Affine.shift(
        -(columns // 2), -(rows // 4)
    )


def resized(pixels, factor):
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    copy = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=method)
    return copy, Affine.scale(1 / factor, 1 / factor)


def with_grey_air(pixels):
    return np.rint(50 + pixels * 0.8).astype(np.uint8)


COPIES = {
    "mirrored": lambda pixels: flipped(pixels, -1, 1),
    "upside down": lambda pixels: flipped(pixels, 1, -1),
    "negative": lambda pixels: (255 - pixels, SAME),
    "grey air": lambda pixels: (with_grey_air(pixels), SAME),
    "black padding": lambda pixels: padded(pixels, 0),
    "white padding": lambda pixels: padded(pixels, 255),
    "grey air in black padding": lambda pixels: padded(with_grey_air(pixels), 0),
    "grey padding": lambda pixels: padded(pixels, 128),
    "half size": lambda pixels: resized(pixels, 0.5),
    "double size": lambda pixels: resized(pixels, 2),
    "16 bits": lambda pixels: (pixels.astype(np.uint16) * 257, SAME),
}
