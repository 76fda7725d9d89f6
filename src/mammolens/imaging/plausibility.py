"""Whether the pixels show a mammogram at all, and which way round their grey levels are."""

from mammolens.errors import UnsupportedError
from mammolens.imaging.breast import is_negative
from mammolens.mammogram import Mammogram


def check_not_thumbnail(rows: int, columns: int) -> None:
    if rows * columns < 256 * 256:
        raise UnsupportedError(f"this is a thumbnail ({columns} x {rows}). Give the full image.")


def checked(mammogram: Mammogram, stated: bool) -> Mammogram:
    pixels = mammogram.pixels
    check_not_thumbnail(*pixels.shape)
    if pixels.min() == pixels.max():
        raise UnsupportedError("this image is blank.")
    return Mammogram(pixels.max() - pixels if is_negative(pixels) else pixels, mammogram.header)
