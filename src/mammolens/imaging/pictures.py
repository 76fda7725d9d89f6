"""PNG, TIFF, PGM, BMP and JPEG files, at their full depth and as stored: never rotated."""

from io import BytesIO
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np
from PIL import Image

from mammolens.errors import InputError, UnsupportedError
from mammolens.imaging.damage import CUT_SHORT, damage_as
from mammolens.imaging.jpeg import JPEG_START, decode_stream, stream_shape
from mammolens.imaging.limits import TOO_MANY_PIXELS, check_pixels
from mammolens.mammogram import Pixels

_TIFF_WIDTH, _TIFF_LENGTH, _TIFF_SUBFILE = 256, 257, 254


def picture_size(file: BinaryIO) -> tuple[int, int]:
    """Rows and columns, within the limit, without decoding."""
    with damage_as(CUT_SHORT):
        if _is_jpeg(file):
            rows, columns, _ = stream_shape(file.read())
        else:
            picture = _open(file)
            columns, rows = picture.size
            if picture.format == "TIFF":
                # Pillow's own size follows the orientation tag.
                rows, columns = picture.getexif()[_TIFF_LENGTH], picture.getexif()[_TIFF_WIDTH]
            if _has_more_pages(picture):
                raise UnsupportedError(
                    "this file holds several images, as a volume does. Give one 2D view to a file."
                )
    check_pixels(rows, columns)
    return rows, columns


def decode_picture(file: BinaryIO) -> Pixels:
    """Rows x columns, with a last axis of channels where there are several.

    Pillow only reads the header: it drops the low byte of 16-bit colour, and stretches PGM.
    """
    picture_size(file)
    file.seek(0)
    content = file.read()
    with damage_as(CUT_SHORT):
        if content.startswith(JPEG_START):
            return decode_stream(content)
        picture = _open(BytesIO(content))
        if picture.format == "PNG":
            return np.asarray(imagecodecs.png_decode(content))
        if picture.format == "TIFF":
            pixels = np.asarray(imagecodecs.tiff_decode(content))
            if picture.mode == "P":
                pixels = np.array(picture.getpalette(), np.uint8).reshape(-1, 3)[pixels]
            return pixels
        decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        if decoded is None:
            raise InputError(CUT_SHORT)
        return decoded


def _is_jpeg(file: BinaryIO) -> bool:
    file.seek(0)
    start = file.read(len(JPEG_START))
    file.seek(0)
    return start == JPEG_START


def _open(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=("PNG", "PPM", "BMP", "TIFF"))
    except Image.DecompressionBombError:
        raise InputError(TOO_MANY_PIXELS) from None


def _has_more_pages(picture: Image.Image) -> bool:
    """A scanner's small preview, which TIFF marks as such, is no further page."""
    if picture.format != "TIFF":
        return bool(getattr(picture, "is_animated", False))
    try:
        picture.seek(1)
    except EOFError:
        return False
    return not picture.getexif().get(_TIFF_SUBFILE, 0) & 1
