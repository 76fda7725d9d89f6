from dataclasses import replace

import pydicom
import pytest

from mammolens.batch.job import Job
from mammolens.batch.layout import Layout
from mammolens.batch.options import Options
from mammolens.datasets.synthetic import draw_view, to_dicom
from mammolens.outputs.dicom import KINDS


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "scan.dcm"
    to_dicom(draw_view()).save_as(path)
    return str(path)


def test_min_score_only_changes_which_masses_are_listed(analyser, scan):
    every, usual, none = (
        Job(Options(min_score=lowest)).run(analyser, scan).result for lowest in (0, None, 1)
    )
    assert usual.masses == tuple(mass for mass in every.masses if mass.score >= usual.threshold)
    assert usual.masses
    assert none.masses == tuple(mass for mass in every.masses if mass.score == 1)
    assert (every.min_score, usual.min_score, none.min_score) == (0, usual.threshold, 1)
    assert every.verdict == usual.verdict == none.verdict


def test_min_score_hides_no_mark_from_the_dicom_objects(analyser, scan, tmp_path):
    layout = Layout(tmp_path)
    Job(Options(min_score=1), layout, frozenset(KINDS)).run(analyser, scan)
    assert len(list((tmp_path / "dicom").iterdir())) == 4
    assert pydicom.dcmread(f"{layout.dicom_stem(scan)}.seg.dcm").pixel_array.any()
    layout.discard(scan)
    assert not list((tmp_path / "dicom").iterdir())


def test_unforeseen_error_is_a_failed_view_that_quotes_nothing(analyser, scan):
    class Faulty:
        def find(self, view):
            raise ValueError("Doe^Jane")

    result = Job(Options()).run(replace(analyser, detector=Faulty()), scan).result
    assert (result.status, result.masses, result.side) == ("error", None, "L")
    assert result.study
    assert "ValueError" in result.message
    assert "Doe" not in result.message


def test_failure_to_write_is_not_blamed_on_the_file(analyser, scan, tmp_path):
    (tmp_path / "masks").touch()
    with pytest.raises(FileExistsError):
        Job(Options(), Layout(tmp_path), frozenset({"masks"})).run(analyser, scan)
