"""The steps after each of the papers' networks, on outputs that are written by hand."""

import subprocess
import sys

import numpy as np
import pytest

from mammolens.analysis.analyser import Analyser
from mammolens.analysis.box_detector import BoxDetector
from mammolens.analysis.candidate import logit
from mammolens.analysis.card import (
    BoxSettings,
    ClassifierSettings,
    ModelCard,
    SegmentationSettings,
)
from mammolens.analysis.classifier import Classifier
from mammolens.analysis.model_folder import load_model
from mammolens.analysis.segmenter import Segmenter
from mammolens.datasets.synthetic import draw_view
from mammolens.errors import InputError
from mammolens.imaging.framing import WholeFraming
from mammolens.mammogram import Mammogram
from mammolens.mass import box_iou

PIXELS = np.zeros((256, 128), np.uint8)
PIXELS[40:80, 20:60] = 255


def analyse(detector, examiner=None):
    """On a view of 64 pixels, which are 2 stored pixels wide and 4 high."""
    card = ModelCard(name="test", framing=WholeFraming(size=64), detector=detector.settings)
    return Analyser(card, "test", detector, examiner).analyse(Mammogram(PIXELS))


def segmenter(chances):
    logits = np.log(chances / (1 - chances)).astype(np.float32)
    return Segmenter(lambda _: [logits[None, None]], SegmentationSettings(threshold=0.3))


def box_detector(boxes, chances):
    return BoxDetector(lambda _: [np.array(boxes, float), np.array(chances)], BoxSettings())


@pytest.fixture
def chances():
    chances = np.full((64, 64), 0.001)
    chances[10:20, 10:30], chances[40:50, 0:6], chances[50:60, 40:50] = 0.9, 0.35, 0.1
    return chances


def test_parts_of_the_mask_are_the_marks_and_fainter_ones_follow_once(chances):
    masses = analyse(segmenter(chances))
    assert [mass.score for mass in masses] == pytest.approx([0.9, 0.35, 0.1], abs=1e-4)
    assert masses[0].box == (20, 40, 60, 80)
    assert box_iou(masses[1].box, (0, 160, 12, 200)) > 0.7
    assert all(mass.outline and mass.malignancy is None for mass in masses)


def test_classifier_rates_the_box_and_changes_nothing_else(chances):
    def by_brightness(crops):
        return [np.full((1, 1), logit(0.1 + 0.7 * crops.mean()))]

    rated = analyse(segmenter(chances), Classifier(by_brightness, ClassifierSettings(side=32)))
    assert [mass.malignancy for mass in rated] == pytest.approx([0.8, 0.1, 0.1], abs=1e-4)
    plain = analyse(segmenter(chances))
    assert [(m.score, m.outline) for m in rated] == [(m.score, m.outline) for m in plain]


def test_one_mass_gives_one_box_with_both_classes_chances():
    boxes = [(10, 10, 30, 20), (11, 10, 31, 20), (50, 50, 90, 60), (70, 0, 80, 9)]
    masses = analyse(box_detector(boxes, [(0.2, 0.6), (0.5, 0.1), (0.09, 0.01), (0.9, 0)]))
    assert [(mass.box, mass.score, mass.malignancy, mass.outline) for mass in masses] == [
        ((20, 40, 60, 80), 0.8, 0.75, None),
        ((100, 200, 128, 240), 0.1, 0.1, None),
    ]


@pytest.mark.parametrize(
    "broken", [segmenter(np.full((64, 64), np.nan)), box_detector([(0, 0, 9, 9)], [(np.nan, 0)])]
)
def test_broken_network_never_reads_as_no_mass(broken):
    with pytest.raises(InputError, match="not numbers"):
        analyse(broken)


@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_region_growing_finds_a_clear_mass_and_not_the_muscle(view):
    drawn, analyser = draw_view(1, view=view), load_model("region-growing")
    best = analyser.analyse(drawn.mammogram)[0]
    assert best.score >= analyser.card.threshold
    assert box_iou(best.box, drawn.masses[0].box) > 0.5


def test_region_growing_loads_without_pytorch_or_a_runtime():
    code = (
        "import sys; sys.modules.update(torch=None, openvino=None, scipy=None);"
        "from mammolens.analysis.model_folder import load_model;"
        "print(load_model('region-growing').card.name)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"region-growing"
