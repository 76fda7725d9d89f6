"""The stored values of a DICOM image, whatever its transfer syntax."""

import math

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.processing import apply_color_lut, convert_color_space

from mammolens.errors import InputError, UnsupportedError
from mammolens.imaging.arrays import grey_plane
from mammolens.imaging.damage import CUT_SHORT, damage_as
from mammolens.imaging.dicom.elements import number, term
from mammolens.imaging.jpeg import decode_stream, stream_shape
from mammolens.imaging.limits import check_pixels
from mammolens.mammogram import Pixels

_NATIVE = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
)
TRANSFER_SYNTAXES = (
    *_NATIVE,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.RLELossless,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
)
"""Every transfer syntax that is read, the lossless ones first."""

_ROWS_COMPARED = 4
_MISMATCH = "the pixel data does not have the size that the header states. Export the file again."


def stored_size(dataset: Dataset) -> tuple[int, int]:
    """Rows and columns. Raises InputError where the header shows that they cannot be decoded."""
    rows, columns = int(number(dataset, "Rows")), int(number(dataset, "Columns"))
    if min(rows, columns) < 1:
        raise InputError("this DICOM file ends early or holds no image. Copy or export it again.")
    check_pixels(rows, columns)
    if (syntax := _syntax(dataset)) not in TRANSFER_SYNTAXES:
        raise UnsupportedError(
            f"the transfer syntax {syntax.name} cannot be read. Export the image uncompressed."
        )
    bits, samples = number(dataset, "BitsAllocated", 16), number(dataset, "SamplesPerPixel", 1)
    if bits not in (8, 16) or samples not in (1, 3):
        raise UnsupportedError(
            f"this image has {samples:g} x {bits:g} bits to a pixel, as no mammogram does. "
            "Export it with 8 or 16 bits."
        )
    return rows, columns


def decode(dataset: Dataset) -> Pixels:
    """One plane of uint8 or uint16. Signs and unused bits are left as they are stored."""
    shape = *stored_size(dataset), int(number(dataset, "SamplesPerPixel", 1))
    with damage_as(CUT_SHORT):
        if _syntax(dataset) in _NATIVE:
            pixels = _unpack(dataset, dataset.PixelData, shape)
            if _breaks_off(pixels.reshape(shape[0], -1)):
                raise InputError(CUT_SHORT)
        else:
            pixels = _decompress(dataset, shape)
        if term(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
            pixels = apply_color_lut(pixels.reshape(shape[:2]), dataset)
        return grey_plane(pixels.view(pixels.dtype.str.replace("i", "u")))


def _breaks_off(rows: Pixels) -> bool:
    """Whether zeros take over in the middle of a row, as in a file whose copying was cut short.

    Padding starts with a whole row, and a slanting edge or the skin line recedes row by row.
    """
    last = next((index for index in reversed(range(len(rows))) if rows[index].any()), 0)
    if not _ROWS_COMPARED <= last < len(rows) - 1:
        return False
    *above, end = (len(np.trim_zeros(row, "b")) for row in rows[last - _ROWS_COMPARED : last + 1])
    tissue = rows[::16].max() // 8
    missing = np.count_nonzero(rows[last - 1, end:] > tissue)
    return bool(rows[last, end - 1] > tissue and missing > max(16, 4 * (max(above) - min(above))))


def _decompress(dataset: Dataset, shape: tuple[int, int, int]) -> Pixels:
    frame, *others = generate_frames(dataset.PixelData, number_of_frames=1)
    if others:
        raise InputError(_MISMATCH)
    if _syntax(dataset) == uid.RLELossless:
        dtype = np.dtype(f"<u{dataset.BitsAllocated // 8}")
        room = math.prod(shape) * dtype.itemsize
        return _unpack(dataset, bytes(imagecodecs.dicomrle_decode(frame, dtype, out=room)), shape)
    if stream_shape(frame) != shape:
        raise InputError(_MISMATCH)
    return decode_stream(frame)


def _unpack(dataset: Dataset, content: bytes, shape: tuple[int, int, int]) -> Pixels:
    rows, columns, samples = shape
    # A Dataset without file meta information still knows how it was encoded, if it was read.
    big = _syntax(dataset) == uid.ExplicitVRBigEndian or dataset.original_encoding[1] is False
    dtype = np.dtype(f"{'>' if big else '<'}u{dataset.BitsAllocated // 8}")
    if len(content) >= (rows + 1) * columns * samples * dtype.itemsize:
        raise InputError(_MISMATCH)
    if big and dtype.itemsize == 1 and dataset["PixelData"].VR == "OW":
        content = np.frombuffer(content, np.uint16).byteswap().tobytes()
    flat = np.frombuffer(content, dtype, math.prod(shape))
    if number(dataset, "PlanarConfiguration") or _syntax(dataset) == uid.RLELossless:
        pixels = np.moveaxis(flat.reshape(samples, rows, columns), 0, 2)
    else:
        pixels = flat.reshape(shape)
    if term(dataset, "PhotometricInterpretation") == "YBR_FULL":
        return convert_color_space(pixels, "YBR_FULL", "RGB")
    return pixels if samples > 1 else pixels[..., 0]


def _syntax(dataset: Dataset) -> uid.UID:
    stated = term(getattr(dataset, "file_meta", Dataset()), "TransferSyntaxUID")
    return uid.UID(stated or uid.ImplicitVRLittleEndian)
