from dataclasses import replace
from types import SimpleNamespace

import pytest

from mammolens.analysis.candidate import Candidate, behind_the_best
from mammolens.analysis.prediction import judge
from mammolens.datasets.synthetic import draw_view
from mammolens.errors import UsageError
from mammolens.header import Header, Spacing
from mammolens.imaging.geometry import draw_outline
from mammolens.mammogram import Mammogram


@pytest.fixture(scope="module")
def drawn():
    return draw_view(1, side="R", rows=1000)


@pytest.fixture(scope="module")
def mammogram(drawn):
    return Mammogram(drawn.pixels, Header(spacing=Spacing(drawn.pixel_mm, drawn.pixel_mm)))


def dice(mass, truth):
    found = draw_outline(mass.outline, truth.shape) > 0
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def test_clear_mass_is_outlined_and_measured(analyser, drawn, mammogram):
    best, truth = analyser.analyse(mammogram)[0], drawn.masses[0].mask
    assert best.score >= analyser.card.threshold
    assert dice(best, truth) > 0.65
    assert best.area_mm2 == pytest.approx(truth.sum() * drawn.pixel_mm**2, rel=0.6)


def test_loose_box_round_a_mass_gives_its_outline(analyser, drawn, mammogram):
    x0, y0, x1, y1 = drawn.masses[0].box
    mass = analyser.examine(mammogram, (x0 - 20, y0 - 5, x1 + 8, y1 + 22))
    assert dice(mass, drawn.masses[0].mask) > 0.7


def test_box_in_the_air_is_refused(analyser, mammogram):
    with pytest.raises(UsageError, match="outside the breast"):
        analyser.examine(mammogram, (5, 480, 40, 520))


def test_min_score_changes_the_list_and_nothing_else(analyser, mammogram):
    every, none = (judge(analyser, mammogram, "a", min_score) for min_score in (0, 1))
    assert every.masses
    assert none.masses == ()
    assert (none.verdict, none.suspicion) == (every.verdict, every.suspicion)
    assert none.verdict != "no mass"


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([], []),
        ([-1], [-1]),
        ([20, 20, 20], [20, 20, 20]),
        ([19.5, 20, 5, 1], [19, 20, 3, -1]),
        ([0, -4], [0, -5]),
    ],
)
def test_lesser_marks_fall_behind_by_a_bounded_amount(scores, expected):
    candidates = [Candidate(score, None, (0, 0, 9, 9)) for score in scores]
    assert [c.score for c in behind_the_best(candidates, 2)] == pytest.approx(expected)


def test_cards_penalty_lowers_the_second_mark_alone(analyser, mammogram):
    found = [Candidate(3, None, (50, 300, 90, 340)), Candidate(1, None, (50, 400, 90, 440))]
    fixed = replace(analyser, detector=SimpleNamespace(find=lambda view: found), examiner=None)
    cards = (analyser.card.model_copy(update={"lesser_mark_penalty": p}) for p in (0, 2))
    plain, lowered = (replace(fixed, card=card).analyse(mammogram) for card in cards)
    assert lowered[0] == plain[0]
    assert lowered[1].score < plain[1].score
