from dataclasses import replace

import numpy as np
import pytest
from dicom_files import dicom

from mammolens.analysis.prediction import failure
from mammolens.errors import UnsupportedError
from mammolens.imaging.reading import read_mammogram
from mammolens.outputs.studies import gather_studies
from mammolens.result import Result

ALL = "L CC", "L MLO", "R CC", "R MLO"


def clear(view, study="s", folder="in", verdict="no mass"):
    side, _, name = view.partition(" ")
    source = f"{folder}/{study} {view}"
    return Result(
        source, "ok", verdict=verdict, masses=(), side=side or None, view=name, study=study
    )


def failed(view, status="error", message="FOR PROCESSING"):
    side, _, name = view.partition(" ")
    return Result(f"in/{message}", status, message, side=side or None, view=name or None, study="s")


def verdicts(*results):
    return {study.study: study.summary.verdict for study in gather_studies(results)}


def breasts(*results):
    (study,) = gather_studies(results)
    return {breast.side: breast.summary.verdict for breast in study.breasts()}


def test_views_are_gathered_wherever_they_lie():
    results = clear("L CC", "b"), clear("L CC", "a"), clear("R CC", "b", verdict="suspicious")
    found = verdicts(*results, clear("L CC", None))
    assert list(found.items()) == [("b", "suspicious"), ("a", "no mass")]


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ([failed("L CC", "unsupported")], "no mass"),
        ([failed("L CC", "unsupported"), failed("L CC", "unsupported", "tomo")], "no mass"),
        ([failed("L CC", "unsupported")] * 2, "incomplete"),
        ([failed("L MLO", "unsupported")], "incomplete"),
        ([failed("R CC", "unsupported")], "incomplete"),
        ([failed("L CC")], "incomplete"),
        ([failed("", "unsupported")], "incomplete"),
        ([failed("", "unsupported"), *map(clear, ALL[1:])], "no mass"),
        ([failed(""), *map(clear, ALL[1:])], "incomplete"),
    ],
)
def test_only_a_companion_of_an_analysed_view_is_passed_over(others, verdict):
    assert verdicts(clear("L CC"), *others) == {"s": verdict}


def test_failed_view_counts_against_its_own_breast_or_both():
    both = clear("L CC"), clear("R CC")
    assert breasts(*both, failed("R MLO")) == {"L": "no mass", "R": "incomplete"}
    assert breasts(*both, failed("")) == {"L": "incomplete", "R": "incomplete"}
    assert set(breasts(*both, clear(" CC", verdict="suspicious")).values()) == {"incomplete"}


@pytest.mark.parametrize("root", ["", "/", "../"])
@pytest.mark.parametrize("stray", ["one/series/x.dcm", "one/x.dcm", "one/other-series/x.dcm"])
def test_file_without_a_header_counts_against_the_study_of_its_folder(root, stray):
    first = [clear(view, "1", f"{root}one/series") for view in ALL]
    second = clear("L CC", "2", f"{root}one-more/series")
    found = verdicts(*first, second, Result(root + stray, "error"))
    assert found == {"1": "incomplete", "2": "no mass"}


@pytest.mark.parametrize("folder", [".", "in"])
def test_among_many_studies_it_counts_against_those_that_lack_a_view(folder):
    whole = [clear(view, "whole", folder) for view in ALL]
    short = [clear(view, "short", folder) for view in ALL[:3]]
    found = verdicts(*whole, *short, Result(f"{folder}/x.dcm", "error"))
    assert found == {"whole": "no mass", "short": "incomplete"}


def test_view_refused_for_its_pixels_is_no_companion():
    with pytest.raises(UnsupportedError, match="blank") as refusal:
        read_mammogram(dicom(np.zeros((300, 300), np.uint16)), side="L", view="CC")
    tile = replace(failure("in/tile", refusal.value), study="s")
    assert verdicts(*map(clear, ALL), tile) == {"s": "incomplete"}
