import pytest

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
