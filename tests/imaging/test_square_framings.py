import numpy as np
import pytest

from mammolens.datasets.synthetic import draw_view
from mammolens.imaging.framing import EnhancedFraming, WholeFraming
from mammolens.imaging.geometry import centre
from mammolens.mammogram import Mammogram


@pytest.fixture(scope="module")
def drawn():
    return draw_view(1, side="R")


@pytest.mark.parametrize("framing", [EnhancedFraming(size=256), WholeFraming()])
def test_mass_lies_where_the_map_says_at_any_bit_depth(drawn, framing):
    deep, shallow = (framing.frame(Mammogram(p)) for p in (drawn.pixels, drawn.eight_bit))
    assert (deep.pixels.shape, deep.pixels.dtype) == ((framing.size,) * 2, np.uint8)
    x, y = map(int, centre(deep.from_source.box(drawn.masses[0].box)))
    assert deep.pixels[y, x] > np.quantile(deep.pixels, 0.97)
    assert np.abs(deep.pixels.astype(int) - shallow.pixels).mean() < 4


def test_enhanced_view_leaves_out_the_background(drawn):
    wide = Mammogram(np.pad(drawn.pixels, ((0, 0), (900, 0)), mode="edge"))
    assert (EnhancedFraming().frame(wide).pixels > 20).mean() > 0.5
