"""The same breast gives the same clear masses, however it is stored."""

import pytest
from copies import COPIES

from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.masks import read_mask
from mammolens.datasets.synthetic import draw_view
from mammolens.imaging.geometry import mask_box
from mammolens.imaging.reading import read_mammogram, read_stored
from mammolens.mass import box_iou

CLEAR_FROM = 0.9


def clear_masses(analyser, pixels, true_box):
    found = analyser.analyse(read_mammogram(pixels))
    return [m for m in found if m.score >= CLEAR_FROM and box_iou(m.box, true_box) >= 0.5]


def assert_kept(analyser, pixels, masses, copy):
    other, back = COPIES[copy](pixels)
    found = analyser.analyse(read_mammogram(other))
    for mass in masses:
        twin = max(found, key=lambda candidate: box_iou(back.box(candidate.box), mass.box))
        assert box_iou(back.box(twin.box), mass.box) >= 0.8
        assert twin.score == pytest.approx(mass.score, abs=0.1)


@pytest.fixture(scope="module")
def drawn(analyser):
    pixels = draw_view(view="MLO", rows=900).eight_bit
    return pixels, analyser.analyse(read_mammogram(pixels))[:1]


@pytest.fixture(scope="module")
def real(analyser, shared_data):
    """The first three validation images whose mass is obvious to its reader and to the model."""
    images = []
    for case in read_manifest(shared_data / "cbis-ddsm" / "manifest.csv"):
        if case.split == "val" and case.columns.get("subtlety") == "5" and len(images) < 3:
            pixels, box = read_stored(case.image), mask_box(read_mask(case.masses[0].mask))
            if masses := clear_masses(analyser, pixels, box):
                images.append((pixels, masses))
    assert images
    return images


@pytest.mark.parametrize("copy", COPIES)
def test_drawn_mass_is_kept(analyser, drawn, copy):
    assert drawn[1]
    assert_kept(analyser, *drawn, copy)


@pytest.mark.parametrize("copy", COPIES)
def test_real_masses_are_kept(analyser, real, copy):
    for pixels, masses in real:
        assert_kept(analyser, pixels, masses, copy)
