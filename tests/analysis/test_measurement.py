import math

import numpy as np
import pytest

from mammolens.analysis.candidate import Region
from mammolens.analysis.measurement import measured, outline_box, trace
from mammolens.header import Spacing
from mammolens.imaging.geometry import Affine
from mammolens.mass import Mass


def disc_outline(zoom, limit=4000):
    """A disc of radius 20 at (50, 40) on a view `zoom` times smaller than the source."""
    rows, columns = np.mgrid[:100, :100] + 0.5
    inside = np.clip(20.5 - np.hypot(columns - 50, rows - 40), 0, 1).astype(np.float32)
    box = tuple(zoom * edge for edge in (30, 20, 70, 60))
    region = Region(inside, Affine.shift(0, 0))
    return trace(region, Affine.scale(1 / zoom, 1 / zoom), box, (0, 0, limit, limit))


@pytest.mark.parametrize("zoom", [1, 5, 20])
def test_disc_has_its_diameter_and_area(zoom):
    outline = disc_outline(zoom)
    mass = measured(Mass(1, None, outline_box(outline), outline), Spacing(0.5 / zoom, 0.5 / zoom))
    assert mass.box == pytest.approx([zoom * edge for edge in (30, 20, 70, 60)], abs=zoom / 4)
    assert mass.long_axis_mm == pytest.approx(20, rel=0.03)
    assert mass.area_mm2 == pytest.approx(math.pi * 100, rel=0.03)


def test_outline_stays_on_the_image():
    assert outline_box(disc_outline(1, limit=55))[2:] == (55, 55)


def test_rows_and_columns_have_their_own_spacing():
    assert measured(Mass(1, None, (0, 0, 100, 30)), Spacing(1.0, 0.1)).long_axis_mm == 30


def test_no_spacing_gives_no_size():
    mass = measured(Mass(1, None, (30, 20, 70, 60), disc_outline(1)), None)
    assert (mass.long_axis_mm, mass.area_mm2) == (None, None)
