"""Any accepted input becomes a Mammogram here.

Errors do not name the file, since the caller knows best what the user called it.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from mammolens.errors import InputError, UnsupportedError, UsageError
from mammolens.header import PIXELS_REFUSED, Header, Side, Spacing
from mammolens.imaging.discovery import holds_no_images
from mammolens.imaging.images import ArrayImage, Image, PictureImage
from mammolens.imaging.limits import check_bytes, check_pixel_mm
from mammolens.imaging.plausibility import check_not_thumbnail, checked
from mammolens.imaging.signatures import SIGNATURE_BYTES, file_kind
from mammolens.mammogram import Mammogram, Pixels

if TYPE_CHECKING:
    from pydicom import Dataset

type Source = str | os.PathLike[str] | bytes | Pixels | Dataset
"""A path, the content of a file, an array of grey levels, or a pydicom Dataset."""


def read_mammogram(
    source: Source,
    *,
    pixel_mm: float | None = None,
    side: Side | None = None,
    view: str | None = None,
    keep_tags: Iterable[str] = (),
) -> Mammogram:
    """Read a 2D mammogram. `pixel_mm`, `side` and `view` go before what a header says.

    Raises UnsupportedError for what is something else, and InputError for what cannot be read.
    """
    with _opened(source) as image, _about(image, pixel_mm, side, view, keep_tags) as header:
        image.check()
        stated = image.states_mammogram()
        try:
            return checked(image.shown(header), stated=stated)
        except UnsupportedError as error:
            if stated:
                error.header = replace(header, flags=(*header.flags, PIXELS_REFUSED))
            raise


def read_header(
    source: Source,
    *,
    pixel_mm: float | None = None,
    side: Side | None = None,
    view: str | None = None,
    keep_tags: Iterable[str] = (),
) -> Header:
    """What `read_mammogram` would know, or refuse, without decoding any pixels."""
    with _opened(source) as image, _about(image, pixel_mm, side, view, keep_tags) as header:
        image.check()
        check_not_thumbnail(*image.size())
        return header


def read_size(source: Source) -> tuple[int, int]:
    """Rows and columns of any image, without decoding it."""
    with _opened(source) as image:
        return image.size()


def read_stored(source: Source) -> Pixels:
    """The stored values of any grey image, such as a mask, with no question as to what it shows."""
    with _opened(source) as image:
        return image.stored()


@contextmanager
def _about(
    image: Image,
    pixel_mm: float | None,
    side: Side | None,
    view: str | None,
    keep_tags: Iterable[str],
) -> Iterator[Header]:
    """Yield the header, and give it to any refusal, which so keeps its place in its study."""
    check_pixel_mm(pixel_mm)
    if side not in ("L", "R", None):
        raise UsageError(f"the side must be L or R, not {side!r}.")
    header = image.header(keep_tags)
    header = replace(
        header,
        side=side or header.side,
        view=view.strip().upper() if view else header.view,
        spacing=Spacing(pixel_mm, pixel_mm) if pixel_mm else header.spacing,
    )
    try:
        yield header
    except InputError as error:
        error.header = error.header or header
        raise


@contextmanager
def _opened(source: Source) -> Iterator[Image]:
    if isinstance(source, np.ndarray):
        yield ArrayImage(source)
    elif isinstance(source, bytes):
        yield _image_in(BytesIO(source))
    elif isinstance(source, str | os.PathLike):
        try:
            with _open_file(Path(source)) as file:
                yield _image_in(file)
        except OSError as error:
            raise InputError(
                f"this cannot be read ({error.strerror}). Check the path and its permissions."
            ) from None
    else:
        from mammolens.imaging.dicom.image import DicomImage

        yield DicomImage.of_dataset(source)


def _open_file(path: Path) -> BinaryIO:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        if holds_no_images(path):
            raise InputError("this folder holds no images. Check that it is mounted and filled.")
        raise InputError(
            "this is a folder whose files were not listed. Check its permissions, or name a file."
        )
    # Opening a pipe would wait for ever.
    if not stat.S_ISREG(mode):
        raise InputError("this is a pipe or a device. Save the image to a file first.")
    return path.open("rb")


def _image_in(file: BinaryIO) -> Image:
    kind, size = file_kind(file.read(SIGNATURE_BYTES)), file.seek(0, os.SEEK_END)
    if kind == "dicom":
        # Importing pydicom takes longer than reading a picture.
        from mammolens.imaging.dicom.image import DicomImage

        return DicomImage.of_file(file, size)
    check_bytes(size)
    if not size:
        raise InputError("this file is empty. Copy or export it again.")
    if kind is None:
        raise InputError(
            "this is not a DICOM, PNG, TIFF, PGM, BMP or JPEG file, or its start is damaged. "
            "Unpack, convert or copy it again."
        )
    return PictureImage(file)
