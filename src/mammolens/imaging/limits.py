"""The largest inputs that are read. The largest real mammograms have under half as many pixels."""

import math

from mammolens.errors import InputError, UsageError

MOST_PIXELS = 100_000_000
MOST_BYTES = 512 * 2**20

TOO_MANY_PIXELS = (
    f"this image is past the limit of {MOST_PIXELS // 10**6} million pixels. "
    "Give one mammogram to a file, or a smaller copy."
)


def check_pixels(rows: int, columns: int) -> None:
    if rows * columns > MOST_PIXELS:
        raise InputError(TOO_MANY_PIXELS)


def check_pixel_mm(pixel_mm: float | None) -> None:
    if pixel_mm is not None and not 0 < pixel_mm < math.inf:
        raise UsageError(f"the size of a pixel must be a positive number of mm, not {pixel_mm}.")


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"this file is past the limit of {MOST_BYTES // 2**20} MiB. "
            "Give one 2D mammogram to a file."
        )
