import pytest
from dicom_files import as_file, dicom, item
from pydicom.sr.codedict import codes

from mammolens.errors import InputError, UsageError
from mammolens.header import Spacing
from mammolens.imaging.reading import read_header

IMAGER, FACTOR = "ImagerPixelSpacing", "EstimatedRadiographicMagnificationFactor"
MAGNIFIED = "ImagerPixelSpacing / magnification"


def header(**elements):
    return read_header(as_file(dicom(**elements)))


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({IMAGER: [0.1, 0.2], FACTOR: 2}, Spacing(0.05, 0.1, MAGNIFIED)),
        (
            {IMAGER: [0.1, 0.1], "DistanceSourceToDetector": 660, "DistanceSourceToPatient": 330},
            Spacing(0.05, 0.05, MAGNIFIED),
        ),
        (
            {IMAGER: [0.1, 0.1], "PixelSpacing": [0.1, 0.1], FACTOR: 2},
            Spacing(0.05, 0.05, MAGNIFIED),
        ),
        (
            {IMAGER: [0.1, 0.1], "PixelSpacing": [0.09, 0.09], FACTOR: 2},
            Spacing(0.09, 0.09, "PixelSpacing"),
        ),
        (
            {"PixelSpacing": [0.09, 0.09], "PixelSpacingCalibrationType": "GEOMETRY"},
            Spacing(0.09, 0.09, "PixelSpacing"),
        ),
        ({IMAGER: [0.1, 0.1], FACTOR: 0}, Spacing(0.1, 0.1, "at detector")),
        ({"PixelSpacing": [0.07, 0.07]}, Spacing(0.07, 0.07, "at detector")),
        ({"PixelSpacing": [1, 1]}, None),
        ({IMAGER: [0, 0]}, None),
        ({IMAGER: ""}, None),
        ({}, None),
    ],
)
def test_spacing_is_corrected_once_and_never_guessed(elements, expected):
    assert header(**{IMAGER: None, FACTOR: None, **elements}).spacing == expected


def test_malformed_number_is_unknown():
    content = as_file(dicom(ImagerPixelSpacing=["0.125", "0.125"])).replace(b"0.125", b"0,125")
    assert read_header(content).spacing is None


def test_what_the_user_says_goes_first():
    given = read_header(dicom(), pixel_mm=0.07, side="R", view="mlo")
    assert (given.spacing, given.side, given.view) == (Spacing(0.07, 0.07, "user"), "R", "MLO")


def test_side_comes_from_the_first_tag_that_has_one():
    anatomy = [item(FrameAnatomySequence=[item(FrameLaterality="R")])]
    assert header(Laterality="R").side == "L"
    assert header(ImageLaterality="", Laterality="R").side == "R"
    assert header(ImageLaterality=None, SharedFunctionalGroupsSequence=anatomy).side == "R"
    assert header(ImageLaterality="B").side is None


@pytest.mark.parametrize(
    ("code", "view"),
    [
        (codes.SCT.MedioLateralObliqueProjection.value, "MLO"),
        ("399260004", "ML"),
        (codes.SCT.SuperolateralToInferomedialOblique.value, "SIO"),
        (codes.SCT.InferomedialToSuperolateralOblique.value, "ISO"),
        ("R-10226", "MLO"),
        ("Y-X1770", "XCCL"),
        ("unknown", "CC"),
    ],
)
def test_view_code_goes_before_view_position(code, view):
    assert header(ViewCodeSequence=[item(CodeValue=code)], ViewPosition="CC").view == view


@pytest.mark.parametrize(
    ("position", "view"), [("LMO", "LMO"), ("LMLO", "MLO"), ("R CC", "CC"), ("SMITH", None)]
)
def test_view_position_is_only_taken_for_a_known_view(position, view):
    assert header(ViewCodeSequence=None, ViewPosition=position).view == view


def test_study_is_a_digest_and_nothing_names_the_patient():
    first = header(StudyInstanceUID="1.2.3.4", PatientID="ID4711")
    assert first.study == header(StudyInstanceUID="1.2.3.4").study != header().study
    assert header(StudyInstanceUID=None).study is None
    assert not any(text in repr(first) for text in ("1.2.3.4", "ID4711", "PHANTOM"))


def test_kept_tags_are_text():
    names = ["AccessionNumber", "(0008,0008)", "00280010", "PatientAge"]
    tags = read_header(as_file(dicom(AccessionNumber="a17")), keep_tags=names).tags
    assert tags == dict(zip(names, ["a17", "ORIGINAL\\PRIMARY\\", "384", ""], strict=True))


@pytest.mark.parametrize("name", ["Accesion", "", "PixelData", "ViewCodeSequence"])
def test_tag_that_cannot_be_kept_is_wrong_usage(name):
    with pytest.raises(UsageError):
        read_header(dicom(), keep_tags=[name])


def test_file_cut_inside_its_study_uid_names_no_other_study():
    dataset = dicom()
    content, study = as_file(dataset), header().study
    start = content.index(dataset.StudyInstanceUID.encode())
    for length, expected in ((1, None), (20, None), (80, study)):
        with pytest.raises(InputError, match="ends early") as raised:
            read_header(content[: start + length])
        assert raised.value.header.study == expected
