"""The objects are checked by dicom3tools and DCMTK, and read back by other code than wrote them."""

import base64
import json
import os
import re
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import cv2
import highdicom as hd
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw
from shell_examples import run_shell, shell_examples

from mammolens.datasets.synthetic import draw_view, to_dicom, write_study
from mammolens.errors import UnsupportedError
from mammolens.imaging.reading import read_mammogram
from mammolens.mass import Mass
from mammolens.outputs.dicom import KINDS, write_dicom_results
from mammolens.outputs.jsonl import read_results
from mammolens.result import Result

MODEL = "testnet 0123456789ab"
SQUARE = Mass(
    0.9,
    0.7,
    (40, 100, 71, 131),
    ((40.5, 100.5), (70.5, 100.5), (70.5, 130.5), (40.5, 130.5)),
    long_axis_mm=21.5,
    area_mm2=240.2,
)
# It overlaps the square.
TRIANGLE = Mass(0.6, 0.1, (60, 120, 101, 161), ((60.5, 120.5), (100.5, 120.5), (60.5, 160.5)))
FAINT = replace(TRIANGLE, score=0.1)
FAILED = Result("a.dcm", "error", message="the pixel data ends early", side="L", view="CC")


def found(*masses, **changes):
    verdict = "suspicious" if SQUARE in masses else "no mass"
    result = Result("a.dcm", "ok", verdict=verdict, masses=masses, threshold=0.5, min_score=0.5)
    return replace(result, **{"side": "L", "view": "CC"} | changes)


@pytest.fixture(scope="module")
def view():
    return draw_view(1, side="L", view="CC", lesions=[], rows=403)


@pytest.fixture
def source(view):
    return to_dicom(view)


@pytest.fixture
def write(tmp_path, program):
    """Write every kind for a dataset or a file, have each validated, and give them by kind."""

    def run(source, result):
        if isinstance(source, pydicom.Dataset):
            source.save_as(tmp_path / "a.dcm")
            source = tmp_path / "a.dcm"
        mammogram = read_mammogram(source) if result.status == "ok" else None
        paths = write_dicom_results(source, result, mammogram, KINDS, tmp_path / "out/a", MODEL)
        for path in paths:
            check = subprocess.run([program("dciodvfy"), path], capture_output=True)
            assert check.returncode == 0 and b"Error" not in check.stderr, check.stderr.decode()
        return {path.suffixes[0][1:]: path for path in paths}

    return run


@pytest.fixture
def dsrdump(program):
    def run(path):
        dump = subprocess.run([program("dsrdump"), "+Pc", "+Pl", "+Pu", path], capture_output=True)
        assert dump.returncode == 0 and not re.search(rb"^[EF]:", dump.stderr, re.M), dump.stderr
        return dump.stdout.decode()

    return run


def polylines(dump):
    lines = re.findall(r"POLYLINE,([^)]*)\)", dump)
    return [[tuple(map(float, point.split("/"))) for point in line.split(",")] for line in lines]


def segments(program, path):
    """The frames by segment number, unpacked from DCMTK's reading of the file."""
    seg = json.loads(subprocess.check_output([program("dcm2json"), path]))
    rows, columns, count = (seg[tag]["Value"][0] for tag in ("00280010", "00280011", "00280008"))
    packed = np.frombuffer(base64.b64decode(seg["7FE00010"]["InlineBinary"]), np.uint8)
    frames = np.unpackbits(packed, bitorder="little")[: count * rows * columns]
    groups = [seg["52009229"]["Value"][0] | own for own in seg["52009230"]["Value"]]
    numbers = [group["0062000A"]["Value"][0]["0062000B"]["Value"][0] for group in groups]
    return dict(zip(numbers, frames.reshape(count, rows, columns), strict=True))


def test_objects_join_the_study_and_say_what_made_them(write, source):
    paths = write(source, found(SQUARE, TRIANGLE))
    assert set(paths) == set(KINDS)
    objects = [pydicom.dcmread(path) for path in paths.values()]
    assert len({o.SOPInstanceUID for o in objects} | {o.SeriesInstanceUID for o in objects}) == 8
    for made, path in zip(objects, paths.values(), strict=True):
        for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "StudyDate", "StudyID"):
            assert made[keyword] == source[keyword]
        assert made.SeriesInstanceUID != source.SeriesInstanceUID
        assert made.Manufacturer == made.ManufacturerModelName == "mammolens"
        assert f"model {MODEL}" in made.SoftwareVersions
        assert "research only" in made.SeriesDescription
        assert made.ContentQualification == "RESEARCH"
        assert source.SOPInstanceUID in [e.value for e in made.iterall() if e.VR == "UI"]
        with pytest.raises(UnsupportedError):
            read_mammogram(path)


def test_no_geometry_is_invented(write, source):
    source.FrameOfReferenceUID = "1.2.3"
    del source.ImagerPixelSpacing
    for path in write(source, found(TRIANGLE)).values():
        keywords = {element.keyword for element in pydicom.dcmread(path).iterall()}
        spatial = "FrameOfReferenceUID ImagePositionPatient ImageOrientationPatient PixelSpacing"
        assert not keywords & {*spatial.split(), "SliceThickness"}


def test_segments_cover_the_outlines_pixel_for_pixel(write, source, program):
    frames = segments(program, write(source, found(SQUARE, TRIANGLE))["seg"])
    for number, mass in enumerate((SQUARE, TRIANGLE), 1):
        drawn = Image.new("1", (source.Columns, source.Rows))
        ImageDraw.Draw(drawn).polygon([(int(x), int(y)) for x, y in mass.outline], fill=1)
        assert np.array_equal(frames[number], np.array(drawn))
    assert frames[1].sum() == 31 * 31


@pytest.mark.parametrize("kind", ["sr", "cad-sr"])
def test_reports_hold_the_closed_outlines(write, source, dsrdump, kind):
    dump = dsrdump(write(source, found(SQUARE, TRIANGLE))[kind])
    assert polylines(dump) == [[*m.outline, m.outline[0]] for m in (SQUARE, TRIANGLE)]
    assert MODEL in dump and "For research only" in dump


def test_measurement_report_reads_as_tid_1500(write, source):
    paths = write(source, found(SQUARE, TRIANGLE))
    square, triangle = hd.sr.srread(paths["sr"]).content.get_planar_roi_measurement_groups()
    assert {m.name.meaning: (m.value, m.unit.value) for m in square.get_measurements()} == {
        "Long axis": (21.5, "mm"),
        "Area": (240.2, "mm2"),
        "Certainty of Finding": (90, "%"),
        "Probability of cancer": (63, "%"),
    }
    assert len(triangle.get_measurements()) == 2
    assert square.finding_sites[0].laterality.meaning == "Left"
    tracked = [s.TrackingUID for s in pydicom.dcmread(paths["seg"]).SegmentSequence]
    assert [square.tracking_uid, triangle.tracking_uid] == tracked


def test_capture_draws_the_marks_on_the_source_grid(write, source):
    picture = pydicom.dcmread(write(source, found(SQUARE))["capture"]).pixel_array
    assert picture.shape == (source.Rows, source.Columns, 3)
    coloured = picture[..., 0] != picture[..., 2]
    assert coloured[100, 40:71].all() and coloured[100:131, 70].all()
    assert not coloured[102:129, 42:69].any()


def test_monochrome1_source_gives_the_same_picture(write, source, view):
    expected = pydicom.dcmread(write(source, found(SQUARE))["capture"]).pixel_array
    source.set_pixel_data(4095 - view.pixels, "MONOCHROME1", 12)
    source.PresentationLUTShape = "INVERSE"
    picture = pydicom.dcmread(write(source, found(SQUARE))["capture"]).pixel_array
    assert np.abs(picture.astype(int) - expected).max() <= 1


def test_source_with_no_patient_or_study_tags(write, source):
    for element in list(source):
        if element.keyword.startswith(("Patient", "Study", "Accession", "Referring", "Series")):
            del source[element.tag]
    del source.ImageLaterality, source.ViewCodeSequence
    paths = write(source, found(SQUARE, side=None, view=None))
    objects = [pydicom.dcmread(path) for path in paths.values()]
    assert len(objects) == 4 and len({o.StudyInstanceUID for o in objects}) == 1
    assert all(o.PatientID == "" for o in objects)


def test_malformed_header_values_are_neither_copied_nor_shown(write, source):
    with warnings.catch_warnings(action="ignore"):
        source.PatientBirthDate, source.PatientSex = "1970-01-31", "W"
        source.PatientOrientation = "CC"
    with warnings.catch_warnings(record=True, action="always") as shown:
        paths = write(source, found(SQUARE))
    assert not [w for w in shown if "1970" in str(w.message)]
    assert [pydicom.dcmread(path).PatientBirthDate for path in paths.values()] == [""] * 4


@pytest.mark.parametrize(
    ("characters", "name"), [("ISO_IR 100", "Müller^Zoë"), ("ISO_IR 192", "山田^花子")]
)
def test_names_keep_their_character_set(write, source, characters, name):
    source.SpecificCharacterSet, source.PatientName = characters, name
    for path in write(source, found(SQUARE)).values():
        assert pydicom.dcmread(path).PatientName == name


def test_nothing_found_is_stated(write, source, dsrdump):
    paths = write(source, found())
    assert set(paths) == {"sr", "cad-sr", "capture"}
    for kind in ("sr", "cad-sr"):
        dump = dsrdump(paths[kind])
        assert "(111241," in dump and "No mass marked" in dump


def test_failure_never_reads_as_no_findings(write, source, dsrdump):
    paths = write(source, FAILED)
    assert set(paths) == {"sr", "cad-sr", "capture"}
    for kind in ("sr", "cad-sr"):
        dump = dsrdump(paths[kind])
        assert "(111245," in dump and "NOT ANALYSED" in dump and "ends early" in dump
        assert "(111241," not in dump and "(111222," not in dump
    assert "(111224," in dump
    assert "NOT ANALYSED" in pydicom.dcmread(paths["capture"]).ImageComments


def test_faint_candidate_is_no_required_mark(write, source, dsrdump):
    paths = write(source, found(FAINT, min_score=0.05))
    dump = dsrdump(paths["cad-sr"])
    assert "(111151," in dump and "(111150," not in dump and "No mass marked" in dump
    assert pydicom.dcmread(paths["seg"]).SegmentSequence[0].SegmentLabel == "Faint candidate 1"


def test_result_that_hides_marks_is_not_written(write, source):
    with pytest.raises(ValueError, match="no findings"):
        write(source, found(min_score=0.95))


def test_box_is_not_passed_off_as_an_outline(write, source, dsrdump, program):
    paths = write(source, found(Mass(0.8, None, (10, 20, 30, 50))))
    assert polylines(dsrdump(paths["cad-sr"])) == []
    assert "box only" in dsrdump(paths["sr"])
    assert segments(program, paths["seg"])[1].sum() == 20 * 30


def test_picture_is_copied_for_the_objects_to_refer_to(write, view, tmp_path, dsrdump):
    cv2.imwrite(str(tmp_path / "a.png"), view.eight_bit)
    paths = write(tmp_path / "a.png", found(SQUARE))
    copy = pydicom.dcmread(paths["image"])
    assert np.array_equal(copy.pixel_array, view.eight_bit)
    assert {pydicom.dcmread(p).StudyInstanceUID for p in paths.values()} == {copy.StudyInstanceUID}
    assert copy.SOPInstanceUID in dsrdump(paths["sr"])


def test_nothing_is_written_for_other_files(write, source, tmp_path):
    assert write(source, replace(FAILED, status="unsupported")) == {}
    assert write(tmp_path / "missing.dcm", FAILED) == {}
    os.mkfifo(tmp_path / "pipe")
    assert write(tmp_path / "pipe", FAILED) == {}


def test_equal_results_have_equal_uids_and_others_do_not(write, source):
    def uids(result):
        return {pydicom.dcmread(path).SOPInstanceUID for path in write(source, result).values()}

    first = uids(found(SQUARE))
    assert uids(found(SQUARE, seconds=3.0, source="elsewhere.dcm")) == first
    assert not uids(found(TRIANGLE)) & first


def test_guides_command_writes_valid_objects_that_match_the_results(tmp_path, program, dsrdump):
    write_study(tmp_path / "study", rows=400)
    run_shell("".join(shell_examples("dicom-results.md")), tmp_path)
    for path in (tmp_path / "out/dicom").iterdir():
        assert subprocess.run([program("dciodvfy"), path], capture_output=True).returncode == 0
    for result in read_results(tmp_path / "out/results.jsonl"):
        made = (tmp_path / "out/dicom").glob(f"{Path(result.source).name}-*")
        paths = {path.suffixes[-2][1:]: path for path in made}
        assert set(paths) == set(KINDS)
        assert len(segments(program, paths["seg"])) == len(result.masses)
        for kind in "sr", "cad-sr":
            outlines = [tuple(line[:-1]) for line in polylines(dsrdump(paths[kind]))]
            assert outlines == [mass.outline for mass in result.masses]


def test_predict_writes_every_mark_whatever_the_min_score(cli, tmp_path, dsrdump):
    source = to_dicom(draw_view(2, rows=640))
    source.save_as(tmp_path / "a.dcm")
    for name, options in ("usual", ()), ("strict", ("--min-score", 1)):
        done = cli(
            "predict", tmp_path / "a.dcm", "-o", tmp_path / name, "--write", "json,cad-sr", *options
        )
        assert done.returncode == 0, done.stderr
    masses = json.loads((tmp_path / "usual/results.jsonl").read_text())["masses"]
    outlines = [list(map(tuple, mass["outline"])) for mass in masses]
    for name in "usual", "strict":
        (report,) = (tmp_path / name / "dicom").iterdir()
        assert outlines and [line[:-1] for line in polylines(dsrdump(report))] == outlines
