"""A DICOM file becomes a Dataset, with or without its preamble, within the limit on size."""

import zlib
from typing import BinaryIO

from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_dataset, read_preamble

from mammolens.imaging.limits import check_bytes

_CHUNK = 2**14
_UNDEFINED_LENGTH = 0xFFFFFFFF


def parse(file: BinaryIO, *, with_pixels: bool) -> Dataset:
    file.seek(0)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, _vr, _length: tag >> 16 != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        _check_inflated_size(file)
    file.seek(0)
    dataset = dcmread(file, stop_before_pixels=not with_pixels, force=True)
    if not with_pixels and len(dataset):
        _drop_if_cut(dataset, max(dataset.keys()))
    return dataset


def _drop_if_cut(dataset: Dataset, tag: int) -> None:
    """pydicom keeps the start of a value that the file ends in. Half a UID names another study."""
    raw = dataset.get_item(tag, keep_deferred=True)
    if isinstance(raw, RawDataElement) and len(raw.value or b"") < raw.length < _UNDEFINED_LENGTH:
        del dataset[tag]


def _check_inflated_size(file: BinaryIO) -> None:
    """pydicom inflates a whole file at once, however large it turns out to be."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof and (chunk := file.read(_CHUNK)):
        size += len(inflater.decompress(chunk))
        check_bytes(size)
