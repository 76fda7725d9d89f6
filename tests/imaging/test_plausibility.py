import cv2
import numpy as np
import pytest
from copies import COPIES
from dicom_files import dicom, phantom
from matplotlib.cbook import get_sample_data
from PIL import Image
from pydicom import uid
from sklearn.datasets import load_sample_image

from mammolens.datasets.synthetic import draw_view
from mammolens.errors import UnsupportedError
from mammolens.imaging.reading import read_mammogram, read_stored

RNG = np.random.default_rng(0)
GREY, MASK = phantom().eight_bit, phantom().masses[0].mask
NOISE = RNG.integers(0, 256, (600, 500), np.uint8)
PHOTOGRAPHS = {
    "temple": load_sample_image("china.jpg"),
    "flower": load_sample_image("flower.jpg"),
    "portrait": np.asarray(Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))),
}


def lettering(background, lines):
    page = np.full((800, 600), background, np.uint8)
    for line in range(lines):
        text, ink = "Referred for screening, left and right", (255 - background,)
        cv2.putText(page, text, (20, 40 + 30 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.8, ink, 2)
    return cv2.GaussianBlur(page, (0, 0), 0.8)


def through_jpeg(mask):
    return cv2.imdecode(cv2.imencode(".jpg", mask * np.uint8(255))[1], cv2.IMREAD_GRAYSCALE)


NEVER_A_MAMMOGRAM = {
    "black": (np.zeros((500, 400), np.uint8), "blank"),
    "grey": (np.full((500, 400), 90, np.uint8), "blank"),
    "noise": (NOISE, "noise"),
    "large faint noise": (RNG.normal(99, 4, (2400, 1800)).astype(np.uint8), "noise"),
    "padded noise": (np.pad(NOISE, ((0, 0), (0, 300))), "noise"),
    "mask": (MASK.astype(np.uint8), "mask"),
    "mask as JPEG": (through_jpeg(MASK), "mask"),
    "breast mask as JPEG": (through_jpeg(GREY > 9), "mask"),
    "thumbnail": (cv2.resize(GREY, (192, 256)), "thumbnail"),
    "padded thumbnail": (np.pad(cv2.resize(GREY, (36, 48)), 300), "thumbnail"),
    "label alone": (lettering(0, 1), None),
    "form": (lettering(255, 25), None),
}
NO_MAMMOGRAM_WITHOUT_A_HEADER = {
    "ramp": np.tile(np.linspace(0, 255, 400), (500, 1)),
    "clouds": cv2.GaussianBlur(NOISE.astype(np.float32), (0, 0), 6),
    "cut-out": draw_view(rows=1200).pixels[400:800, 50:400],
    "specimen": np.pad(np.hstack([GREY[:, :40:-1], GREY[:, 40:]]), 30),
    **{name: np.asarray(Image.fromarray(rgb).convert("L")) for name, rgb in PHOTOGRAPHS.items()},
}


@pytest.mark.parametrize("name", NEVER_A_MAMMOGRAM)
def test_refused_even_under_a_mammography_header(name):
    pixels, cause = NEVER_A_MAMMOGRAM[name]
    for source in (pixels, dicom(pixels.astype(np.uint16) * 16)):
        with pytest.raises(UnsupportedError, match=cause):
            read_mammogram(source)


@pytest.mark.parametrize("name", NO_MAMMOGRAM_WITHOUT_A_HEADER)
def test_picture_without_the_look_of_a_breast_is_refused(name):
    pixels = NO_MAMMOGRAM_WITHOUT_A_HEADER[name]
    twelve_bits = cv2.normalize(pixels, None, 0, 4095, cv2.NORM_MINMAX, cv2.CV_16U)
    capture = dicom(twelve_bits, SOPClassUID=uid.SecondaryCaptureImageStorage)
    for source in (pixels, np.pad(pixels, 100), cv2.resize(pixels, None, fx=3, fy=3), capture):
        with pytest.raises(UnsupportedError):
            read_mammogram(source)


@pytest.mark.parametrize("sigma", [6, 10])
@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_blurred_grey_photograph_is_refused(name, sigma):
    soft = cv2.GaussianBlur(NO_MAMMOGRAM_WITHOUT_A_HEADER[name], (0, 0), sigma)
    for source in (soft, soft[:, soft.shape[1] // 2 :]):
        with pytest.raises(UnsupportedError):
            read_mammogram(source)


def test_picture_with_a_smooth_implant_is_read():
    pixels = draw_view(rows=800).eight_bit
    implant = cv2.ellipse(np.zeros_like(pixels), (0, 400), (290, 240), 0, 0, 360, (250,), -1)
    assert read_mammogram(np.maximum(pixels, cv2.GaussianBlur(implant, (0, 0), 8))).breast


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_colour_photograph_is_refused(name):
    with pytest.raises(UnsupportedError, match="colour"):
        read_mammogram(PHOTOGRAPHS[name])


def test_coloured_lettering_does_not_make_a_photograph():
    picture = np.dstack([GREY] * 3)
    picture[-20:-10, -60:-10] = 255, 255, 0
    assert read_mammogram(picture).pixels.shape == GREY.shape


@pytest.mark.parametrize("paddle", ["SPOT", None])
def test_view_without_air_follows_its_header_and_is_flagged(paddle):
    tissue = draw_view(rows=1200).pixels
    for top in (330, 400, 520):
        pixels = tissue[top : top + 320, 60:380]
        mammogram = read_mammogram(dicom(pixels, PaddleDescription=paddle))
        assert np.abs(mammogram.pixels / 65535 - pixels / 4095).max() < 1e-4
        assert {"no skin line", "spot compression"}.intersection(mammogram.header.flags)


def assert_read_with_dark_air(pixels):
    for name, copy in COPIES.items():
        flags = read_mammogram(copy(pixels)[0]).header.flags
        assert ("stored as a negative" in flags) == (name == "negative"), name


@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_no_copy_of_a_drawn_mammogram_is_refused(view):
    assert_read_with_dark_air(draw_view(3, view=view, lesions=[]).eight_bit)


def test_no_copy_of_a_real_mammogram_is_refused(shared_data):
    for path in sorted(shared_data.glob("*/images/*"))[::200]:
        assert_read_with_dark_air(read_stored(path))


def test_real_masks_are_refused(shared_data):
    masks = [*shared_data.glob("samples/ddsm/*/*Mask.jpg"), *shared_data.glob("*/masks/*")]
    for path in masks[:4] + masks[4::300]:
        with pytest.raises(UnsupportedError, match="mask"):
            read_mammogram(path)


def test_wide_clear_film_border_is_not_taken_for_air(shared_data):
    assert not read_mammogram(shared_data / "mias" / "images" / "mdb131.jpg").header.flags
