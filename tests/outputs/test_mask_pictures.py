import numpy as np
from PIL import Image

from mammolens.mass import Mass
from mammolens.outputs.masks import write_mask


def test_mask_holds_outlines_and_bare_boxes_on_the_stored_grid(tmp_path):
    corner = (3.5, 2.5), (7.5, 2.5), (7.5, 3.5), (4.5, 3.5), (4.5, 6.5), (3.5, 6.5)
    masses = Mass(0.9, None, (3, 2, 8, 7), corner), Mass(0.8, None, (17, 8, 20, 10))
    write_mask(tmp_path / "mask.png", masses, (10, 20))
    expected = np.zeros((10, 20), np.uint8)
    expected[2:4, 3:8] = expected[2:7, 3:5] = expected[8:, 17:] = 255
    assert np.array_equal(Image.open(tmp_path / "mask.png"), expected)
