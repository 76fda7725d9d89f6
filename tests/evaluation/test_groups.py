from pathlib import Path

from mammolens.datasets.case import Case, TrueMass
from mammolens.evaluation.groups import break_down
from mammolens.evaluation.tally import Tally, Target
from mammolens.mass import Mass

SMALL, LARGE = (0, 0, 10, 10), (50, 50, 90, 90)


def pair(number):
    """An image with a small, subtle mass that is missed and a large, obvious one that is found."""
    own = {"age": str(40 + number), "name": f"Person {number}", "site": "same"}
    masses = (
        TrueMass(None, SMALL, None, {**own, "subtlety": "1"}),
        TrueMass(None, LARGE, None, {**own, "subtlety": "5"}),
    )
    targets, marks = (Target(SMALL, None, 8), Target(LARGE, None, 30)), (Mass(0.9, None, LARGE),)
    case = Case(Path("a"), str(number), "mass", masses, columns=own)
    return case, Tally("a", number, number, "mass", None, targets, marks)


CASES, TALLIES = zip(*map(pair, range(16)), strict=True)


def test_masses_of_one_image_go_to_their_own_groups():
    tables = break_down(CASES, TALLIES)
    for column, labels in (
        ("subtlety", ["1", "5"]),
        ("mass size, mm", ["under 10", "30 and over"]),
    ):
        assert list(tables[column]) == labels
        groups = tables[column].values()
        assert [group.figures["sensitivity"].value for group in groups] == [0, 1]
        assert [group.figures["fp_per_image"].value for group in groups] == [0, 0]


def test_measurements_are_banded_and_names_left_out_unless_asked_for():
    tables = break_down(CASES, TALLIES)
    assert [group.images for group in tables["age"].values()] == [4, 4, 3, 5]
    assert "name" not in tables
    assert "site" not in tables
    assert len(break_down(CASES, TALLIES, ["name"])["name"]) == 16
