"""JPEG, JPEG-LS and JPEG 2000 streams: sized before they are decoded, and never filled in."""

import struct
from dataclasses import dataclass

import cv2
import imagecodecs
import numpy as np

from mammolens.errors import InputError
from mammolens.imaging.damage import CUT_SHORT
from mammolens.mammogram import Pixels

JPEG_START = b"\xff\xd8\xff"

_END = b"\xff\xd9"
_JPEG_2000_START = b"\xff\x4f\xff\x51"
_SCAN, _PROGRESSIVE, _JPEG_LS = 0xDA, 0xC2, 0xF7
_FRAMES = {0xC0, 0xC1, _PROGRESSIVE, 0xC3, 0xC9, 0xCA, 0xCB, _JPEG_LS}
_SPARE_BITS = bytes(range(1, 255)) * 4


@dataclass(frozen=True, slots=True)
class _Frame:
    marker: int
    bits: int
    shape: tuple[int, ...]
    scan_at: int


def stream_shape(stream: bytes) -> tuple[int, ...]:
    """The rows, columns and channels that a stream would decode to."""
    if stream.startswith(JPEG_START):
        return _frame(stream).shape
    at = stream.index(_JPEG_2000_START)
    right, bottom, left, top, channels = struct.unpack_from(">4I16xH", stream, at + 8)
    return bottom - top, right - left, channels


def decode_stream(stream: bytes) -> Pixels:
    """Decode by what the stream is, which is not always what its DICOM header says."""
    if not stream.startswith(JPEG_START):
        _end_of(stream, stream.index(_JPEG_2000_START))
        # OpenCV's count of threads is the share of the cores that this process has been given.
        return np.asarray(imagecodecs.jpeg2k_decode(stream, numthreads=cv2.getNumThreads()))
    frame = _frame(stream)
    end = _end_of(stream, frame.scan_at)
    if frame.marker == _JPEG_LS:
        return np.asarray(imagecodecs.jpegls_decode(stream))
    pixels = np.asarray(imagecodecs.jpeg8_decode(stream))
    # Where the data runs out before the end marker, libjpeg goes on in mid-grey, or in a
    # progressive file leaves out detail. Only then do more bits change the picture.
    if frame.marker == _PROGRESSIVE or np.all(pixels[-1, -1] == 1 << (frame.bits - 1)):
        longer = imagecodecs.jpeg8_decode(stream[:end] + _SPARE_BITS + _END)
        if not np.array_equal(pixels, longer):
            raise InputError(CUT_SHORT)
    return pixels


def _end_of(stream: bytes, start: int) -> int:
    end = stream.rfind(_END, start)
    if end < 0:
        raise InputError(CUT_SHORT)
    return end


def _frame(stream: bytes) -> _Frame:
    """Walk the segments up to the first scan, past any thumbnail inside them."""
    at, found = 2, None
    while True:
        at = stream.index(b"\xff", at)
        marker, length = struct.unpack_from(">xBH", stream, at)
        if marker == _SCAN and found:
            return _Frame(*found, at)
        if marker in _FRAMES and not found:
            bits, *shape = struct.unpack_from(">BHHB", stream, at + 4)
            found = marker, bits, tuple(shape)
        at += 1 if marker == 0xFF else 2 + length
