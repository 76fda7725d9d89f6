import numpy as np
from dicom_files import phantom

from mammolens.imaging.display import display
from mammolens.mammogram import Mammogram


def test_flat_picture_gets_black_air_and_a_bright_unclipped_mass():
    view = phantom()
    picture = display(Mammogram(view.pixels // 4 + 20000))
    mass = picture[view.masses[0].mask]
    assert picture.dtype == np.uint8
    assert picture[-1, -1] == 0
    assert np.median(mass) > 180
    assert np.mean(mass == 255) < 0.02
    assert np.all(np.diff(picture.ravel()[np.argsort(view.pixels.ravel())].astype(int)) >= 0)


def test_picture_is_shrunk_but_never_enlarged():
    assert display(phantom().mammogram, 192).shape == (192, 144)
    assert display(phantom().mammogram, 1000).shape == (384, 288)


def test_blank_picture_is_black():
    assert not display(Mammogram(np.full((50, 50), 7, np.uint8))).any()
