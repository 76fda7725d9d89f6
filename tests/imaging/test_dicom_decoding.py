import subprocess
from io import BytesIO

import numpy as np
import pytest
from dicom_files import ENCODERS, as_file, dicom, encoded, holding, phantom
from pydicom import Dataset, dcmread, dcmwrite, uid
from pydicom.encaps import generate_frames

from mammolens.errors import InputError, UnsupportedError
from mammolens.imaging.dicom.decoding import TRANSFER_SYNTAXES
from mammolens.imaging.reading import read_mammogram, read_stored

LOSSY = {
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
}
COMPRESSED = [syntax for syntax in TRANSFER_SYNTAXES if syntax.is_compressed]


def each(syntaxes):
    return pytest.mark.parametrize("syntax", syntaxes, ids=lambda syntax: syntax.keyword)


def assert_error(source, match=None):
    with pytest.raises(InputError, match=match) as caught:
        read_mammogram(source)
    assert not isinstance(caught.value, UnsupportedError)
    return caught.value


@each(TRANSFER_SYNTAXES)
def test_every_transfer_syntax_gives_the_picture(syntax):
    content = as_file(encoded(syntax))
    for source in (content, dcmread(BytesIO(content))):
        difference = np.abs(read_mammogram(source).pixels / 65535 - phantom().pixels / 4095)
        assert difference.mean() < 0.003 if syntax in LOSSY else difference.max() < 1e-4


@pytest.mark.parametrize(
    "command",
    ["dcmcjpeg +e1", "dcmcjpeg +el +sv 7", "dcmcjpls", "dcmcrle", "dcmconv +tb", "dcmconv +td"],
)
def test_files_that_dcmtk_compressed_are_read_exactly(command, program, tmp_path):
    name, *options = command.split()
    dicom().save_as(tmp_path / "plain")
    subprocess.run([program(name), *options, tmp_path / "plain", tmp_path / "other"], check=True)
    assert np.array_equal(read_stored(tmp_path / "other"), phantom().pixels)


@pytest.mark.parametrize("implicit", [True, False])
def test_file_without_preamble_or_meta_information_is_read(implicit):
    file = BytesIO()
    dcmwrite(file, Dataset(dict(dicom().items())), implicit_vr=implicit, little_endian=True)
    assert np.array_equal(read_stored(file.getvalue()), phantom().pixels)
    assert np.array_equal(read_stored(as_file(dicom())[132:]), phantom().pixels)


@pytest.mark.parametrize("planar", [0, 1])
def test_grey_stored_as_rgb_is_read(planar):
    grey = phantom().eight_bit
    dataset = dicom(BitsAllocated=8, BitsStored=8, HighBit=7, SamplesPerPixel=3)
    dataset.PhotometricInterpretation, dataset.PlanarConfiguration = "RGB", planar
    dataset.PixelData = np.stack([grey] * 3, axis=0 if planar else 2).tobytes()
    assert np.array_equal(read_mammogram(dataset).pixels, grey)


@each(TRANSFER_SYNTAXES)
def test_file_cut_anywhere_is_an_error(syntax):
    content = as_file(encoded(syntax))
    for length in (*range(0, 1500, 53), len(content) // 2, len(content) - 40):
        assert_error(content[:length])


@each(COMPRESSED)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["bare", "end marker put back"])
def test_frame_cut_short_inside_a_whole_file_is_an_error(syntax, ending):
    (frame,) = generate_frames(encoded(syntax).PixelData, number_of_frames=1)
    for share in (0.2, 0.5, 0.95):
        cut = holding(frame[: int(share * len(frame))] + ending, syntax)
        assert assert_error(as_file(cut), "ends early").header.view == "CC"


def test_copy_that_was_left_full_of_zeros_is_an_error_but_padding_is_not():
    pixels = phantom().pixels.copy()
    middle = len(pixels) // 2
    pixels[middle + 1 :] = 0
    assert read_mammogram(dicom(PixelData=pixels.tobytes())).height == len(pixels)
    pixels[middle, 60:] = 0
    assert_error(as_file(dicom(PixelData=pixels.tobytes())), "ends early")


def test_whole_frame_that_ends_in_mid_grey_is_not_taken_for_a_cut_one():
    pixels = phantom().pixels.copy()
    pixels[-20:] = 2048
    frame = ENCODERS[uid.JPEGLosslessSV1](pixels)
    assert np.array_equal(read_stored(holding(frame, uid.JPEGLosslessSV1)), pixels)


@each([uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEG2000Lossless, uid.RLELossless])
@pytest.mark.parametrize("change", [-8, 8])
def test_pixel_data_of_another_size_than_stated_is_an_error(syntax, change):
    dataset = encoded(syntax)
    dataset.Columns += change
    assert_error(as_file(dataset))


def test_unknown_transfer_syntax_is_named():
    with pytest.raises(UnsupportedError, match="MPEG2"):
        read_mammogram(as_file(holding(b"video!", uid.MPEG2MPML)))


def test_damaged_headers_give_only_our_own_errors_and_no_warning(recwarn):
    content, rng = as_file(encoded(uid.JPEGLosslessSV1)), np.random.default_rng(0)
    refused = 0
    for _ in range(120):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(132, 1500, 3)] = rng.integers(0, 256, 3)
        try:
            assert read_mammogram(damaged.tobytes()).pixels.shape == phantom().pixels.shape
        except InputError as error:
            assert "PHANTOM" not in str(error)
            refused += 1
    assert refused
    assert not recwarn.list
