from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.special import expit, logit

from mammolens.analysis.card import Calibration, HeatmapSettings, ModelCard
from mammolens.datasets.case import Case, TrueMass
from mammolens.evaluation.calibration import fit_calibration, platt
from mammolens.imaging.framing import BreastFraming
from mammolens.mass import Mass

CARD = ModelCard(name="test", framing=BreastFraming(), detector=HeatmapSettings())
ON, OFF = (10, 10, 30, 30), (50, 50, 70, 70)
CLEAR = Case(Path("clear.png"), "p", "none")


def sick(diagnosis=None, mask=None):
    return Case(Path("a.png"), "p", "mass", (TrueMass(mask, None if mask else ON, diagnosis),))


def through(calibration, logits):
    return expit(calibration.slope * np.asarray(logits) + calibration.offset)


def test_known_miscalibration_is_recovered_on_top_of_the_cards_own():
    random = np.random.default_rng(0)
    before = Calibration(slope=1.5, offset=1.0)
    logits = random.normal(0, 2, 3000)
    real = random.random(3000) < expit(0.5 * logits - 1)
    cases = [sick() if hit else CLEAR for hit in real]
    masses = [[Mass(score, None, ON)] for score in through(before, logits)]
    card = CARD.model_copy(update={"score_calibration": before})
    after = fit_calibration(card, cases, masses).score_calibration
    assert (after.slope, after.offset) == pytest.approx((0.5, -1), abs=0.1)


def test_nine_in_ten_malignant_masses_are_suspicious():
    random = np.random.default_rng(1)
    malignant = np.arange(200) % 2 == 0
    logits = random.normal(2.0 * malignant, 1)
    cases = [sick("malignant" if each else "benign") for each in malignant]
    card = fit_calibration(CARD, cases, [[Mass(0.9, rating, ON)] for rating in expit(logits)])
    called = through(card.malignancy_calibration, logits) >= card.suspicious_from
    assert called[malignant].sum() == 90


@pytest.mark.parametrize("rate", [0, 0.1, 0.29, 0.5])
def test_threshold_gives_the_false_marks_asked_for(rate):
    random = np.random.default_rng(2)
    true, false = random.normal(1, 1, 100), random.normal(-1, 1, 100)
    masses = [
        [Mass(a, None, ON), Mass(b, None, OFF)]
        for a, b in zip(expit(true), expit(false), strict=True)
    ]
    card = fit_calibration(CARD, [sick()] * 100, masses, marks_per_image=rate)
    assert (through(card.score_calibration, false) >= card.threshold).sum() == round(100 * rate)


def test_best_dice_yields_to_the_limit_on_clear_images(tmp_path):
    mask = np.zeros((80, 80), np.uint8)
    mask[10:30, 10:30] = 255
    cv2.imwrite(tmp_path / "mask.png", mask)
    cases = [sick(mask=tmp_path / "mask.png")] * 20 + [CLEAR] * 10
    masses = [[Mass(score, None, ON), Mass(0.05, None, OFF)] for score in [0.9, 0.4] * 10]
    masses += [[Mass(0.6, None, OFF)]] * 10
    for limit, shown in ((1.0, [0.4, 0.6, 0.9]), (0.4, [0.9])):
        card = fit_calibration(CARD, cases, masses, marks_per_clear_image=limit)
        scores = np.array([0.05, 0.4, 0.6, 0.9])
        assert (
            list(scores[through(card.score_calibration, logit(scores)) >= card.threshold]) == shown
        )


def test_limit_on_clear_images_never_silences_the_model():
    card = fit_calibration(CARD, [sick(), CLEAR], [[Mass(0.6, None, ON)], [Mass(0.9, None, OFF)]])
    assert through(card.score_calibration, logit(0.6)) >= card.threshold


def test_one_confident_cancer_does_not_make_all_others_benign():
    card = fit_calibration(CARD, [sick("malignant")], [[Mass(0.9, 0.99, ON)]])
    assert card.suspicious_from == 0.5
    assert card.malignancy_calibration == card.score_calibration == Calibration()
    assert 0.01 <= card.threshold <= 0.9


@pytest.mark.parametrize("masses", [[], [Mass(0.7, 0.2, OFF)]])
def test_without_a_hit_the_card_stays(masses):
    assert fit_calibration(CARD, [sick("benign")], [masses]) == CARD


def test_scores_that_mislead_keep_their_order_and_get_the_right_mean():
    scores = np.array([1.0, 0.99, 0.98, 0.02, 0.0] * 100)
    fitted = platt(scores, scores < 0.5)
    assert fitted.slope > 0
    assert through(fitted, logit(scores.clip(5e-6, 1 - 5e-6))).mean() == pytest.approx(
        0.4, abs=0.02
    )
