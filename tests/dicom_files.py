"""A synthetic mammogram, stored in the many ways that DICOM allows."""

from functools import cache
from io import BytesIO

import imagecodecs
from pydicom import Dataset, dcmwrite, uid
from pydicom.encaps import encapsulate

from mammolens.datasets.synthetic import draw_view, to_dicom

ENCODERS = {
    uid.JPEGLosslessSV1: lambda p: imagecodecs.jpeg8_encode(p, lossless=True, bitspersample=12),
    uid.JPEGLossless: lambda p: imagecodecs.jpeg8_encode(
        p, lossless=True, predictor=6, bitspersample=12
    ),
    uid.JPEGExtended12Bit: lambda p: imagecodecs.jpeg8_encode(p, 98, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEGLSNearLossless: lambda p: imagecodecs.jpegls_encode(p, 2),
    uid.JPEG2000Lossless: lambda p: imagecodecs.jpeg2k_encode(p, codecformat="j2k"),
    uid.JPEG2000: lambda p: imagecodecs.jpeg2k_encode(p, 80, codecformat="jp2", reversible=False),
    uid.HTJ2KLossless: lambda p: imagecodecs.htj2k_encode(p, reversible=True),
    uid.HTJ2KLosslessRPCL: lambda p: imagecodecs.htj2k_encode(p, reversible=True),
    uid.HTJ2K: lambda p: imagecodecs.htj2k_encode(p, reversible=False),
}


@cache
def phantom():
    return draw_view(rows=384)


def dicom(pixels=None, **elements):
    """The phantom's dataset, with other pixels or elements. None removes an element."""
    dataset = to_dicom(phantom())
    if pixels is not None:
        dataset.Rows, dataset.Columns = pixels.shape[:2]
        dataset.PixelData = pixels.tobytes()
    for keyword, value in elements.items():
        if value is None:
            dataset.pop(keyword, None)
        else:
            setattr(dataset, keyword, value)
    return dataset


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def holding(frame, syntax, fragments=1, **elements):
    dataset = dicom(**elements)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([bytes(frame)], fragments, has_bot=False)
    dataset["PixelData"].VR = "OB"
    return dataset


def encoded(syntax):
    pixels = phantom().pixels
    if syntax in ENCODERS:
        return holding(ENCODERS[syntax](pixels), syntax, fragments=3)
    if syntax == uid.JPEGBaseline8Bit:
        frame = imagecodecs.jpeg8_encode(phantom().eight_bit, 98)
        bits = {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7}
        return holding(frame, syntax, WindowCenter=128, WindowWidth=256, **bits)
    dataset = dicom(pixels.astype(">u2" if syntax == uid.ExplicitVRBigEndian else "<u2"))
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def as_file(dataset):
    file = BytesIO()
    dcmwrite(file, dataset)
    return file.getvalue()
