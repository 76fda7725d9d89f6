import subprocess

import cv2
import numpy as np
import pytest

from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.masks import read_mask
from mammolens.datasets.synthetic import BENIGN, MALIGNANT, draw_view, write_data_set, write_study
from mammolens.imaging.reading import read_mammogram
from mammolens.mass import box_iou


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), rows=400)


def test_seed_fixes_the_breast_at_every_size():
    small = draw_view(1, rows=320).pixels
    assert np.array_equal(small, draw_view(1, rows=320).pixels)
    large = cv2.resize(draw_view(1, rows=1600).pixels, (240, 320), interpolation=cv2.INTER_AREA)
    assert np.abs(large - small.astype(int)).mean() < 20
    assert np.abs(draw_view(2, rows=320).pixels - small.astype(int)).mean() > 40


@pytest.mark.parametrize("lesion", [BENIGN, MALIGNANT], ids=["benign", "malignant"])
@pytest.mark.parametrize(("side", "view"), [("L", "CC"), ("R", "MLO")])
def test_mass_has_its_stated_size_and_the_model_finds_it(analyser, lesion, side, view):
    drawn = draw_view(side=side, view=view, lesions=[lesion])
    (mass,) = drawn.masses
    _, radius = cv2.minEnclosingCircle(cv2.findNonZero(mass.mask.astype(np.uint8)))
    assert 2 * radius * drawn.pixel_mm == pytest.approx(lesion.diameter_mm, rel=0.1)
    found = max(analyser.analyse(drawn.mammogram), key=lambda m: box_iou(m.box, mass.box))
    assert found.score >= analyser.card.threshold
    assert box_iou(found.box, mass.box) > 0.4


def test_study_has_four_views_of_one_patient(study):
    headers = [read_mammogram(path).header for path in study]
    assert {h.side + h.view for h in headers} == {"RCC", "RMLO", "LCC", "LMLO"}
    assert len({h.study for h in headers}) == 1
    assert all(h.spacing.row_mm == pytest.approx(0.6) and not h.flags for h in headers)


def test_study_is_valid_dicom(study, program):
    for path in study:
        report = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True)
        assert report.stderr.split() == ["MammographyImageForPresentation"]


def test_twelve_patients_put_every_kind_in_every_split(tmp_path):
    cases = read_manifest(write_data_set(tmp_path, 12, rows=320))
    kinds = {(case.split, case.masses[0].diagnosis if case.masses else None) for case in cases}
    assert len(cases) == 24
    assert len(kinds) == 9
    for case in cases:
        pixels = read_mammogram(case.image).pixels
        for mass in case.masses:
            assert pixels[read_mask(mass.mask)].mean() > np.percentile(pixels[pixels > 0], 70)
