from io import BytesIO

import cv2
import imagecodecs
import numpy as np
import pytest
from dicom_files import phantom
from PIL import Image

from mammolens.errors import InputError, UnsupportedError
from mammolens.imaging.reading import read_mammogram, read_size, read_stored

GREY, DEEP = phantom().eight_bit, phantom().pixels


def saved(picture, kind, **options):
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def opencv(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def palette(kind):
    """A palette in no order, so that its indices are not the grey levels."""
    greys = np.random.default_rng(0).permutation(256).astype(np.uint8)
    picture = Image.fromarray(np.argsort(greys).astype(np.uint8)[GREY])
    picture.putpalette(np.repeat(greys, 3).tobytes())
    return saved(picture, kind)


LOSSLESS = {
    **{f"8{kind}": (opencv(kind, GREY), GREY) for kind in (".png", ".tif", ".pgm", ".bmp")},
    **{f"16{kind}": (opencv(kind, DEEP), DEEP) for kind in (".png", ".tif", ".pgm")},
    **{f"16 rgb{k}": (opencv(k, np.dstack([DEEP] * 3)), DEEP) for k in (".png", ".tif")},
    **{
        f"{mode} {kind}": (saved(Image.fromarray(GREY).convert(mode), kind), GREY)
        for mode in ("RGB", "RGBA", "LA")
        for kind in ("PNG", "TIFF")
    },
    **{f"palette {kind}": (palette(kind), GREY) for kind in ("PNG", "TIFF", "BMP")},
    "big-endian tiff": (saved(Image.fromarray(DEEP.astype(">u2")), "TIFF"), DEEP),
    "12-bit pgm": (b"P5\n# note\n288 384\n4095\n" + DEEP.astype(">u2").tobytes(), DEEP),
    "16-bit jpeg": (bytes(imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=16)), DEEP),
}
JPEGS = {
    "baseline": saved(Image.fromarray(GREY), "JPEG", quality=90),
    "progressive": saved(Image.fromarray(GREY), "JPEG", progressive=True),
    "restarts": saved(Image.fromarray(GREY), "JPEG", restart_marker_rows=1),
    "rgb": saved(Image.fromarray(GREY).convert("RGB"), "JPEG"),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_stored_values_come_back_exactly(name):
    content, expected = LOSSLESS[name]
    assert read_size(content) == expected.shape
    assert np.array_equal(read_mammogram(content).pixels, expected)


@pytest.mark.parametrize("name", JPEGS)
def test_jpeg_gives_the_pixels_that_opencv_gives(name):
    expected = cv2.imdecode(np.frombuffer(JPEGS[name], np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.array_equal(read_mammogram(JPEGS[name]).pixels, expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_orientation_tag_is_not_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    content = saved(Image.fromarray(GREY), kind, exif=exif)
    assert read_size(content) == GREY.shape
    assert np.abs(read_stored(content) - GREY.astype(int)).mean() < 3


@pytest.mark.parametrize("name", [*LOSSLESS, *JPEGS])
def test_cut_file_is_an_error(name):
    content = JPEGS.get(name) or LOSSLESS[name][0]
    for length in (20, len(content) // 2, len(content) * 9 // 10):
        for ending in (b"", b"\xff\xd9"):
            with pytest.raises(InputError, match="ends early"):
                read_mammogram(content[:length] + ending)


def test_stack_of_pages_is_refused():
    page = Image.fromarray(GREY)
    with pytest.raises(UnsupportedError, match="several images"):
        read_mammogram(saved(page, "TIFF", save_all=True, append_images=[page]))
