import cv2
import numpy as np
import pytest

from mammolens.analysis.card import HeatmapSettings
from mammolens.analysis.heatmap import HeatmapDetector
from mammolens.errors import InputError


def brightness(images):
    """A network that takes whatever is bright for a mass."""
    count, _, rows, columns = images.shape
    cells = images.reshape(count, 1, rows // 4, 4, columns // 4, 4).mean((3, 5))
    return [np.concatenate([16 * cells - 8, cells], axis=1)]


def view_with(discs):
    view = np.zeros((600, 400), np.uint8)
    for x, y, level in discs:
        cv2.circle(view, (x, y), 20, (level,), -1)
    return view


@pytest.mark.parametrize("mirrors", [1, 2, 4])
def test_candidates_lie_on_their_blobs_best_first(mirrors):
    detector = HeatmapDetector(brightness, HeatmapSettings(mirrors=mirrors))
    first, second = detector.find(view_with([(100, 120, 160), (300, 450, 250)]))
    assert first.box == pytest.approx((280, 430, 320, 470), abs=7)
    assert second.box == pytest.approx((80, 100, 120, 140), abs=7)


def test_only_faint_candidates_are_limited_in_number():
    detector = HeatmapDetector(brightness, HeatmapSettings(candidates=3))
    places = [(x, y) for x in (80, 200, 320) for y in (100, 300, 500)]
    assert len(detector.find(view_with([(x, y, 250) for x, y in places]))) == 9
    assert len(detector.find(view_with([(x, y, 80) for x, y in places]))) == 3


def test_broken_network_is_an_error_and_not_an_empty_answer():
    detector = HeatmapDetector(lambda images: [brightness(images)[0] * np.nan], HeatmapSettings())
    with pytest.raises(InputError, match="not numbers"):
        detector.find(view_with([]))
