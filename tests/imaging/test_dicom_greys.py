import numpy as np
import pytest
from dicom_files import as_file, dicom, item, phantom
from pydicom.pixels.processing import apply_windowing

from mammolens.header import Header, Window
from mammolens.imaging.dicom.greys import apply_greys
from mammolens.imaging.reading import read_mammogram

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
NO_WINDOW = {"WindowCenter": None, "WindowWidth": None}


def shown(stored=RAMP, **elements):
    """The grey of each stored value, from 0 to 1."""
    mammogram = apply_greys(dicom(**elements), stored, Header())
    assert not mammogram.header.flags
    return mammogram.pixels.ravel() / 65535


def lut(first, bits, entries, as_bytes=None):
    table = item(LUTDescriptor=[len(entries) % 65536, first, bits])
    content = entries.astype(as_bytes).tobytes() if as_bytes else entries.tolist()
    table.add_new("LUTData", "OW" if as_bytes else "US", content)
    return [table]


def test_sigmoid_window_follows_the_standard():
    greys = shown(WindowCenter=2000, WindowWidth=2000, VOILUTFunction="SIGMOID")
    assert greys[3000] == pytest.approx(0.8808, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_any_window_and_rescale_agree_with_pydicom(seed):
    rng = np.random.default_rng(seed)
    slope, intercept = float(rng.choice([1, 2, 0.5, -1])), int(rng.integers(-500, 500))
    window = {
        "WindowCenter": int(slope * rng.integers(1800, 2800)) + intercept,
        "WindowWidth": int(abs(slope) * rng.integers(2000, 4000)),
        "VOILUTFunction": ("LINEAR", "LINEAR_EXACT", "SIGMOID")[seed % 3],
    }
    expected = apply_windowing(RAMP * slope + intercept, dicom(**window)).ravel() / 4095
    greys = shown(RescaleSlope=slope, RescaleIntercept=intercept, **window)
    assert greys == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_any_way_of_storing_gives_the_same_greys(seed):
    """Signed or not, either polarity, 12 to 16 bits, and rubbish in the unused ones."""
    rng = np.random.default_rng(seed)
    bits, signed, inverse = int(rng.integers(12, 17)), seed % 2, seed // 2 % 2
    lowest = int(rng.integers(0, 2**bits - 4095)) - signed * 2 ** (bits - 1)
    values = (4095 - RAMP if inverse else RAMP).astype(int) + lowest
    stored = (values % 2**bits + (rng.integers(0, 16, RAMP.shape) << bits)).astype(np.uint16)
    greys = shown(
        stored,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=signed,
        PhotometricInterpretation="MONOCHROME1" if inverse else "MONOCHROME2",
        PresentationLUTShape="INVERSE" if inverse else "IDENTITY",
        **(NO_WINDOW if seed % 3 else {"WindowCenter": lowest + 2048}),
    )
    assert greys == pytest.approx(np.arange(4096) / 4095, abs=1e-4)


@pytest.mark.parametrize("as_bytes", [None, "u1", "<u2"])
def test_table_with_8_bit_entries_does_not_wrap_and_goes_before_the_window(as_bytes):
    table = lut(0, 8, np.arange(4096) // 16, as_bytes)
    greys = shown(VOILUTSequence=table, WindowCenter=100, WindowWidth=50)
    assert np.rint(255 * greys[[0, 256, 2048, 4095]]).tolist() == [0, 16, 128, 255]


def test_inputs_outside_a_table_are_clamped():
    greys = shown(VOILUTSequence=lut(1000, 12, np.arange(2048) + 1000))
    assert np.rint(4095 * greys[[0, 1000, 1500, 4095]]).tolist() == [1000, 1000, 1500, 3047]


def test_table_of_65536_entries_states_0():
    greys = shown(VOILUTSequence=lut(0, 16, np.minimum(np.arange(65536) * 8, 65535), "<u2"))
    assert greys[4000] == pytest.approx(32000 / 65535)


def test_modality_table_goes_before_the_window():
    greys = shown(ModalityLUTSequence=lut(0, 16, np.arange(4096) // 2), RescaleSlope=None)
    assert greys[4000] == pytest.approx(2000 / 4095, abs=1e-4)


def test_first_of_several_windows_is_used():
    greys = shown(WindowCenter=[3000, 500], WindowWidth=[2001, 100], VOILUTFunction="")
    assert greys[[1900, 3000]] == pytest.approx([0, 0.5], abs=1e-3)


def test_window_in_a_functional_group_is_used():
    group = item(FrameVOILUTSequence=[item(WindowCenter=3000, WindowWidth=2001)])
    greys = shown(SharedFunctionalGroupsSequence=[group], **NO_WINDOW)
    assert greys[3000] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_padding_is_black_and_left_out_of_the_range(photometric):
    padding = {"PixelPaddingValue": 4095, "PixelPaddingRangeLimit": 3001}
    greys = shown(PhotometricInterpretation=photometric, **padding, **NO_WINDOW)
    assert not greys[3001:].any()
    assert sorted(greys[[0, 1500, 3000]]) == pytest.approx([0, 0.5, 1], abs=1e-4)


@pytest.mark.parametrize(
    "broken",
    [{"WindowWidth": 0}, {"WindowCenter": ""}, {"VOILUTSequence": [item(LUTDescriptor=[9, 0, 8])]}],
)
def test_unusable_window_or_table_is_passed_over(broken):
    assert shown(**broken) == pytest.approx(np.arange(4096) / 4095, abs=1e-4)


@pytest.mark.parametrize("centre", [128, 30000])
def test_window_that_hides_the_breast_is_ignored_and_flagged(centre):
    mammogram = read_mammogram(dicom(WindowCenter=centre, WindowWidth=256))
    assert mammogram.header.flags == ("window ignored",)
    assert mammogram.header.window is None
    assert np.corrcoef(mammogram.pixels.ravel(), phantom().pixels.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("shape", ["INVERSE", "IDENTITY", None])
@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("negative", [False, True])
def test_air_ends_up_dark_whatever_the_polarity_tags_say(shape, photometric, negative):
    pixels = 4095 - phantom().pixels if negative else phantom().pixels
    dataset = dicom(pixels, PhotometricInterpretation=photometric, PresentationLUTShape=shape)
    mammogram, inverse = read_mammogram(as_file(dataset)), photometric == "MONOCHROME1"
    assert np.abs(mammogram.pixels / 65535 - phantom().pixels / 4095).max() < 1e-4
    flags = mammogram.header.flags
    assert ("stored as a negative" in flags) == (negative != inverse)
    assert ("polarity tags disagree" in flags) == bool(shape and (shape == "INVERSE") != inverse)


@pytest.mark.parametrize(
    ("elements", "window"),
    [
        ({"WindowCenter": [2000, 900], "WindowWidth": [3000, 800]}, Window("LINEAR", 2000, 3000)),
        ({"VOILUTSequence": lut(0, 12, np.arange(4096))}, Window("TABLE")),
        (NO_WINDOW, None),
    ],
)
def test_the_window_that_was_applied_is_recorded(elements, window):
    assert read_mammogram(dicom(**elements)).header.window == window
