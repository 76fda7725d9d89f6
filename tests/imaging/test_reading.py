import os
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from dicom_files import ENCODERS, as_file, dicom, holding, phantom
from pydicom import uid

from mammolens.errors import InputError, UnsupportedError, UsageError
from mammolens.imaging.limits import MOST_BYTES
from mammolens.imaging.reading import read_header, read_mammogram, read_size, read_stored

DEEP = phantom().pixels


@pytest.mark.parametrize("name", ["IM0001", "scan.png", "1.2.840.113", "größe 乳房.dcm"])
def test_file_is_known_by_its_content(name, tmp_path):
    (tmp_path / name).write_bytes(as_file(dicom()))
    assert read_mammogram(str(tmp_path / name)).header.side == "L"
    assert read_size(tmp_path / name) == DEEP.shape


@pytest.mark.parametrize(
    "array",
    [
        DEEP / 4095,
        (DEEP / 900 - 2).astype(np.float32),
        (DEEP / 4095).astype(np.float16),
        DEEP.astype(np.int16) - 1000,
        DEEP.astype(np.int64) * 1000,
        DEEP.astype(">u2"),
        np.asfortranarray(DEEP),
        DEEP[None, :, :, None],
        np.dstack([DEEP] * 3),
        np.stack([DEEP] * 3),
    ],
    ids=lambda array: f"{array.dtype} {array.shape}",
)
def test_arrays_of_any_sensible_kind_give_the_picture(array):
    before = array.copy()
    pixels = read_mammogram(array).pixels
    assert pixels.dtype == np.uint16
    assert np.abs(pixels / pixels.max() - DEEP / DEEP.max()).max() < 1e-3
    assert np.array_equal(array, before)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.where(DEEP > 3000, np.nan, DEEP), "not numbers"),
        (np.zeros((0, 0)), "no image"),
        (np.arange(9), "no image"),
        (DEEP.astype(complex), "no image"),
        (np.stack([DEEP] * 8), "volume"),
        (b"", "empty"),
        (b"PK\3\4 an archive", "not a DICOM"),
        ("no/such/file.dcm", "No such file"),
        (".", "folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_image_names_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read_mammogram(source)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe"):
        read_mammogram(tmp_path / "pipe")


@pytest.mark.parametrize("options", [{"pixel_mm": 0}, {"pixel_mm": np.nan}, {"side": "both"}])
def test_impossible_options_are_wrong_usage(options):
    with pytest.raises(UsageError):
        read_mammogram(DEEP, **options)


def test_header_is_read_without_the_pixels():
    assert read_header(as_file(dicom())[:-1000]).view == "CC"


def test_stored_values_are_read_even_from_a_mask():
    mask = phantom().masses[0].mask.astype(np.uint16)
    assert np.array_equal(read_stored(as_file(dicom(mask))), mask)


def test_volume_past_the_limit_is_still_called_tomosynthesis(tmp_path):
    (tmp_path / "volume").write_bytes(as_file(dicom(NumberOfFrames=70)))
    os.truncate(tmp_path / "volume", 2 * MOST_BYTES)
    with pytest.raises(UnsupportedError, match="70 frames"):
        read_mammogram(tmp_path / "volume")


def write_bombs(folder):
    """Small files that would need gigabytes, with the words that each is refused with."""
    side, pixels, size = 30000, "million pixels", "MiB"
    png = bytearray(imagecodecs.png_encode(DEEP))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    stated, claimed = struct.pack(">HH", 384, 288), struct.pack(">HH", side, side)
    jpeg = bytes(ENCODERS[uid.JPEGLosslessSV1](DEEP)).replace(stated, claimed, 1)
    stated, claimed = struct.pack(">II", 288, 384), struct.pack(">II", side, side)
    jpeg_2000 = bytes(ENCODERS[uid.JPEG2000Lossless](DEEP)).replace(stated, claimed, 2)
    deflated = as_file(holding(b"00", uid.DeflatedExplicitVRLittleEndian))
    deflater = zlib.compressobj(wbits=-15)
    megabyte = deflater.compress(bytes(2**20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    meta_end = 144 + struct.unpack_from("<I", deflated, 140)[0]
    bombs = {
        "png": (png, pixels),
        "pgm": (b"P5 12000 12000 65535 ", pixels),
        "jpeg": (jpeg, pixels),
        "dicom": (as_file(dicom(Rows=side, Columns=side)), pixels),
        "frame": (as_file(holding(jpeg, uid.JPEGLosslessSV1)), "size that the header"),
        "frame-2000": (as_file(holding(jpeg_2000, uid.JPEG2000Lossless)), "size that the header"),
        "deflated": (deflated[:meta_end] + megabyte * 3000, size),
        "long-dicom": (as_file(dicom()), size),
        "long-png": (imagecodecs.png_encode(DEEP), size),
    }
    for name, (content, _) in bombs.items():
        (folder / name).write_bytes(content)
        if name.startswith("long"):
            os.truncate(folder / name, 4 * MOST_BYTES)
    return {name: cause for name, (_, cause) in bombs.items()}


UNDER_A_CAP = """
import resource, sys
from mammolens.errors import InputError
from mammolens.imaging.reading import read_mammogram
assert "pydicom" not in sys.modules
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
for name in sys.argv[1:]:
    try:
        read_mammogram(name)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through /proc")
def test_inputs_past_the_limits_are_refused_within_200_mb(tmp_path):
    causes = write_bombs(tmp_path)
    command = [sys.executable, "-c", UNDER_A_CAP, *causes]
    messages = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    for cause, message in zip(causes.values(), messages, strict=True):
        assert cause in message
