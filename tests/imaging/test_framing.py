import cv2
import numpy as np
import pytest

from mammolens.datasets.synthetic import draw_view
from mammolens.errors import UnsupportedError
from mammolens.imaging.breast import find_breast, is_negative
from mammolens.imaging.framing import BreastFraming
from mammolens.mammogram import Mammogram


@pytest.fixture(scope="module", params=["CC", "MLO"])
def drawn(request):
    return draw_view(3, view=request.param)


def seen(pixels):
    view = BreastFraming().frame(Mammogram(np.ascontiguousarray(pixels))).pixels
    return cv2.resize(view, (60, 100), interpolation=cv2.INTER_AREA).astype(float)


def with_film_furniture(pixels):
    film = pixels.copy()
    film[:8], film[-8:], film[:, -8:] = 4095, 4095, 4095
    film[-90:-40, -110:-30] = 3900
    return film


@pytest.mark.parametrize(
    "stored",
    [
        np.fliplr,
        lambda pixels: pixels * 16,
        lambda pixels: pixels // 2 + 900,
        lambda pixels: np.pad(pixels, ((300, 50), (400, 200))),
        lambda pixels: cv2.resize(pixels, None, fx=2.3, fy=2.3),
    ],
    ids=["mirrored", "16 bits", "grey air", "padded", "larger"],
)
def test_network_sees_the_same_breast_however_it_is_stored(drawn, stored):
    assert np.abs(seen(stored(drawn.pixels)) - seen(drawn.pixels)).mean() < 4


def test_labels_and_film_borders_are_not_breast(drawn):
    clean, film = (
        find_breast(Mammogram(p)) for p in (drawn.pixels, with_film_furniture(drawn.pixels))
    )
    assert film.area_px == pytest.approx(clean.area_px, rel=0.06)
    assert film.box[2] == pytest.approx(clean.box[2], abs=12)


def test_negative_is_told_from_its_pixels(drawn):
    for pixels in (drawn.pixels, with_film_furniture(drawn.pixels)):
        assert not is_negative(pixels)
        assert is_negative(4095 - pixels)


def test_both_breasts_of_one_picture_are_kept(drawn):
    breast = find_breast(Mammogram(np.hstack([drawn.pixels, np.fliplr(drawn.pixels)])))
    assert breast.box[2] - breast.box[0] > 1.9 * drawn.pixels.shape[1]


def test_flat_picture_has_no_breast():
    with pytest.raises(UnsupportedError, match="no breast"):
        find_breast(Mammogram(np.full((600, 500), 40, np.uint8)))
