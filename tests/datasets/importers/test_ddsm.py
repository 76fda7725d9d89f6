from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from downloads import Imported, boxes, dice, save, slips
from hypothesis import given, settings
from hypothesis import strategies as st

from mammolens.datasets.importers.ddsm.ics import parse_ics
from mammolens.datasets.importers.ddsm.overlay import parse_overlay
from mammolens.datasets.masks import read_mask
from mammolens.errors import MammolensError

# Written by the Stanford PVRG encoder: 48 rows and 32 columns of 64 * row + 29 * column.
LJPEG = (Path(__file__).parents[2] / "stored" / "pvrg-ramp.LJPEG").read_bytes()
RAW = (64 * np.arange(48)[:, None] + 29 * np.arange(32)).astype(np.uint16)
ICS = """ics_version 1.0
filename B-3024-1
PATIENT_AGE
DENSITY 3
DIGITIZER LUMISYS LASER
LEFT_CC LINES 48 PIXELS_PER_LINE 32 BITS_PER_PIXEL 12 RESOLUTION 43.5 OVERLAY
LEFT_MLO LINES 32 PIXELS_PER_LINE 48 BITS_PER_PIXEL 12 RESOLUTION 50 NON_OVERLAY
RIGHT_CC LINES 48 PIXELS_PER_LINE 32 BITS_PER_PIXEL 12 RESOLUTION 50 OVERLAY
"""
OVERLAY = """TOTAL_ABNORMALITIES 2
ABNORMALITY 1
LESION_TYPE CALCIFICATION TYPE PLEOMORPHIC DISTRIBUTION CLUSTERED
LESION_TYPE MASS SHAPE OVAL MARGINS N/A
ASSESSMENT 4
SUBTLETY 2
PATHOLOGY UNPROVEN
TOTAL_OUTLINES 1
BOUNDARY
4 10 2 2 2 2 3 3 4 4 4 4 5 5 6 6 6 6 7 7 0 0 0 0 1 1 #
CORE
5 12 2 4 6 0 #
ABNORMALITY 2
LESION_TYPE CALCIFICATION TYPE PUNCTATE DISTRIBUTION LINEAR
PATHOLOGY MALIGNANT
TOTAL_OUTLINES 3
BOUNDARY
20 30 2 2 4 4 6 6 0 0 #
"""
FUZZ = settings(max_examples=150, derandomize=True, deadline=None)
edits = st.tuples(st.floats(0, 1), st.integers(0, 40), st.text("0189-#. \n²٣AB_", max_size=8))


def edited(text, edit):
    at = int(edit[0] * len(text))
    return text[:at] + edit[2] + text[at + edit[1] :]


def write_case(folder, letter="B", ics=ICS):
    case = folder / "cancer_01" / "case3024"
    save(case / f"{letter}-3024-1.ics", ics)
    for view in "LEFT_CC", "LEFT_MLO", "RIGHT_CC":
        save(case / f"{letter}_3024_1.{view}.LJPEG", LJPEG)
    save(case / f"{letter}_3024_1.LEFT_CC.OVERLAY", OVERLAY)
    save(case / "A_1826_1.LEFT_MLO.OVERLAY", OVERLAY)
    return case


def test_case_is_imported_with_its_traps(tmp_path):
    write_case(tmp_path / "in")
    got = Imported("ddsm", tmp_path / "in", tmp_path / "out")
    marked, other_view = got.cases
    assert (marked.patient, marked.pixel_mm, boxes(marked)) == (
        "B_3024_1",
        0.0435,
        [(2, 10, 11, 19)],
    )
    assert (marked.masses[0].diagnosis, marked.columns["shape"]) == (None, "OVAL")
    assert (other_view.finding, other_view.view) == ("unannotated", "MLO")
    straight, swapped = (cv2.imread(str(case.image), cv2.IMREAD_ANYDEPTH) for case in got.cases)
    assert np.array_equal(swapped, straight.reshape(32, 48))
    assert "overlay, which is missing" in got.reasons("failed")["B_3024_1.RIGHT_CC"]
    assert [*got.reasons("left out")] == ["A_1826_1.LEFT_MLO.OVERLAY"]


@pytest.mark.parametrize(
    ("overlay", "expected"),
    [
        (OVERLAY.replace("UNPROVEN", "MALIGNANT"), ("unannotated", "malignant", "pathology")),
        (OVERLAY[:200], ("unannotated", None, None)),
        (OVERLAY.replace("LESION_TYPE MASS SHAPE OVAL MARGINS N/A", ""), ("none", None, None)),
    ],
    ids=["a mass", "damaged", "calcifications"],
)
def test_unmarked_view_is_clear_only_if_the_other_view_is(tmp_path, overlay, expected):
    case = write_case(tmp_path / "in", ics=ICS.replace("50 OVERLAY", "50 NON_OVERLAY"))
    save(case / "B_3024_1.LEFT_CC.OVERLAY", overlay)
    got = Imported("ddsm", case, tmp_path / "out")
    view = got["LEFT_MLO"]
    assert (view.finding, view.diagnosis, view.columns.get("diagnosis_source")) == expected
    assert got["RIGHT_CC"].finding == "none"


@pytest.mark.parametrize(
    ("letter", "make", "density"),
    [
        ("A", "DBA", 1.3905),
        ("A", "HOWTEK", 1.8522),
        ("C", "LUMISYS", 2.0307),
        ("D", "HOWTEK", 1.9374),
    ],
)
def test_raw_2048_becomes_the_scanners_optical_density(tmp_path, letter, make, density):
    write_case(tmp_path / "in", letter, ICS.replace("LUMISYS", make))
    image = Imported("ddsm", tmp_path / "in", tmp_path / "out").cases[0].image
    grey = cv2.imread(str(image), cv2.IMREAD_ANYDEPTH)[32, 0]
    assert grey / 65535 == pytest.approx((3 - density) / 2.95, abs=1e-4)


def test_converted_picture_is_calibrated_only_if_it_is_raw(tmp_path):
    case = write_case(tmp_path / "in")
    decoded = Imported("ddsm", case, tmp_path / "first").cases[0].image
    for scan in case.glob("*.LJPEG"):
        scan.unlink()
    save(case / "B_3024_1.LEFT_CC.LJPEG.png", RAW)
    windowed = save(case / "B_3024_1.LEFT_MLO.tif", np.zeros((16, 24), np.uint8))
    raw, other = Imported("ddsm", case, tmp_path / "second").cases
    assert raw.image.read_bytes() == decoded.read_bytes()
    assert (other.image, other.pixel_mm) == (windowed, 0.1)


@pytest.mark.parametrize("end", ["ABNORMALITY 1", "ABNORMALITY 2", "6 0 0 #"])
def test_overlay_that_is_cut_short_is_refused(end):
    with pytest.raises(MammolensError, match="cut short"):
        parse_overlay(OVERLAY[: OVERLAY.index(end)])


@FUZZ
@given(edits)
def test_damaged_overlay_is_read_or_refused(edit):
    with suppress(MammolensError):
        for abnormality in parse_overlay(edited(OVERLAY, edit)):
            assert all(np.abs(np.diff(p, axis=0)).max() == 1 for p in abnormality.boundaries)


@FUZZ
@given(edits)
def test_damaged_ics_file_is_read_or_refused(edit):
    with suppress(MammolensError):
        for film in parse_ics("B-3024-1", edited(ICS, edit)):
            assert min(film.shape) > 0 and 0.01 <= film.pixel_mm < 1


def test_no_slip_of_one_character_loses_a_mass_or_a_film():
    for text in slips(OVERLAY):
        with suppress(MammolensError):
            assert sum("MASS" in each.kinds for each in parse_overlay(text)) == 1, text
    for text in slips(ICS):
        with suppress(MammolensError):
            assert [film.marked for film in parse_ics("B-3024-1", text)] == [True, False, True], (
                text
            )


def test_real_chain_codes_match_the_sample_masks(shared_data, tmp_path):
    cases = Imported("ddsm", shared_data / "samples/ddsm", tmp_path).cases
    assert sorted(len(case.masses) for case in cases) == [0] * 4 + [1] * 4
    for case in cases:
        for mass in case.masses:
            line = cv2.imread(str(case.image.with_stem(f"{case.image.stem}_Mask")), 0) > 60
            outside = cv2.floodFill(line.astype(np.uint8), None, (0, 0), 2)[1] == 2
            assert dice(read_mask(mass.mask), ~outside) > 0.99
