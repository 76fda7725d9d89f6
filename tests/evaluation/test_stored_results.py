import os
import shutil
from dataclasses import replace

import pytest

from mammolens.datasets.case import Case
from mammolens.errors import MammolensError
from mammolens.evaluation.selection import Selection, select
from mammolens.evaluation.stored_results import stored_results
from mammolens.mass import Mass
from mammolens.result import Result


def empty(source, **changes):
    return replace(Result(str(source), "ok", masses=()), **changes)


@pytest.mark.parametrize(
    ("spelling", "guessed"),
    [
        (os.path.relpath, False),
        (lambda image: f"images/{image.name}", False),
        (lambda image: f"/mnt/elsewhere/images/{image.name}", True),
        (lambda image: f"D:\\data\\images\\{image.name}", True),
        (lambda image: f"../../copy/{image.name}", True),
        (lambda image: image.name, True),
    ],
)
def test_sources_are_found_wherever_predict_ran(manifest, cases, store, spelling, guessed):
    selection = select(manifest, "Testing")
    path = store(empty(spelling(case.image), threshold=0.5) for case in cases)
    answers = stored_results(path, selection)
    for case in selection.cases:
        assert answers.find(case).result.source == spelling(case.image)
    assert bool(answers.notes) == guessed


def test_namesakes_in_other_folders_are_not_confused(tmp_path, store):
    everyone = [Case(tmp_path / f"data/{site}/1-1.dcm", site, "none") for site in "abc"]
    selection = Selection(tmp_path / "manifest.csv", "test", everyone, everyone[:2])
    sources = "/moved/a/1-1.dcm", "/moved/c/1-1.dcm", "/moved/z/1-1.dcm", "1-1.dcm"
    answers = stored_results(store(map(empty, sources)), selection)
    assert answers.find(everyone[0]).result.source == sources[0]
    assert answers.find(everyone[1]) is None


def test_a_different_file_of_the_same_name_is_no_match(manifest, store, tmp_path):
    selection = select(manifest, "test")
    first, second = selection.cases[:2]
    copy = shutil.copy(first.image, tmp_path)
    impostor = shutil.copy(first.image, tmp_path / second.image.name)
    answers = stored_results(store([empty(copy), empty(impostor)]), selection)
    assert answers.find(first)
    assert answers.find(second) is None


@pytest.mark.parametrize(("sources", "hint"), [(["in/x.dcm"], "It names in/x.dcm"), ([], "empty")])
def test_results_about_none_of_the_images_are_an_error(manifest, store, sources, hint):
    with pytest.raises(MammolensError, match=f"none of its results.*{hint}"):
        stored_results(store(map(empty, sources)), select(manifest, "test"))


def test_a_retry_replaces_a_failure_but_two_answers_are_an_error(manifest, store):
    selection = select(manifest, "test")
    case = selection.cases[0]
    lines = [Result(str(case.image), "error"), empty(case.image), empty(case.image)]
    assert stored_results(store(lines), selection).find(case).result.status == "ok"
    lines.append(empty(case.image, masses=(Mass(0.9, None, (0, 0, 9, 9)),)))
    with pytest.raises(MammolensError, match="two results differ"):
        stored_results(store(lines), selection)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"masses": (Mass(93, None, (0, 0, 9, 9)),)}, "between 0 and 1"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"masses": (Mass(1, None, (50, 50, 9, 9)),)}, "x0, y0"),
        ({"masses": (Mass(1, None, (0.1, 0.2, 0.3, 0.4)),)}, "in pixels"),
    ],
)
def test_percentages_widths_and_shares_are_refused(manifest, store, changes, message):
    selection = select(manifest, "test")
    with pytest.raises(MammolensError, match=message):
        stored_results(store([empty(selection.cases[0].image, **changes)]), selection)


@pytest.mark.parametrize(("score", "cut"), [(0.9, 0.5), (0.2, 0.2)])
def test_results_that_record_no_cut_hold_every_mark_at_their_threshold(manifest, store, score, cut):
    selection = select(manifest, "test")
    masses = (Mass(score, None, (0, 0, 9, 9)),)
    path = store([empty(selection.cases[0].image, masses=masses, threshold=0.5)])
    assert stored_results(path, selection).listed_from == cut
