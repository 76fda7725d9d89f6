import pytest

from mammolens.analysis.verdict import image_verdict, summarise
from mammolens.mass import Mass
from mammolens.result import Result


@pytest.mark.parametrize(
    ("ratings", "verdict"),
    [
        ([], "no mass"),
        ([(0.49, 0.99)], "no mass"),
        ([(0.5, 0.1), (0.2, 0.9)], "benign-looking"),
        ([(0.9, 0.1), (0.6, 0.3)], "suspicious"),
        ([(0.9, None)], "suspicious"),
    ],
)
def test_image_verdict(ratings, verdict):
    masses = [Mass(score, malignancy, (0, 0, 1, 1)) for score, malignancy in ratings]
    assert image_verdict(masses, threshold=0.5, suspicious_from=0.3) == verdict


@pytest.mark.parametrize(
    ("views", "verdict", "complete"),
    [
        (["no mass", "no mass"], "no mass", True),
        (["no mass", "benign-looking"], "benign-looking", True),
        (["no mass", None], "incomplete", False),
        (["benign-looking", None], "incomplete", False),
        (["suspicious", None], "suspicious", False),
        ([], "incomplete", False),
    ],
)
def test_failed_view_never_lets_a_study_look_clear(views, verdict, complete):
    summary = summarise([Result("a", "ok" if view else "error", verdict=view) for view in views])
    assert (summary.verdict, summary.complete) == (verdict, complete)
