import numpy as np
import pytest
from copies import padded, with_grey_air
from dicom_files import phantom

from mammolens.imaging.painted_air import without_painted_air
from mammolens.imaging.reading import read_mammogram

GREY = phantom().eight_bit


@pytest.mark.parametrize("paint", [64, 128])
@pytest.mark.parametrize("negative", [False, True])
def test_air_painted_brighter_than_fat_ends_up_dark(paint, negative):
    painted = np.where(GREY == 0, paint, GREY)
    pixels = read_mammogram(255 - painted if negative else painted).pixels
    assert np.mean(np.abs(pixels - GREY.astype(int)) <= 1) > 0.995


def test_air_beyond_the_tissue_is_left_alone():
    grey_air = with_grey_air(GREY)
    for pixels in (GREY, grey_air, 255 - grey_air, padded(grey_air, 0)[0]):
        assert without_painted_air(pixels) is pixels
