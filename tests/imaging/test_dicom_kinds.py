import pytest
from dicom_files import as_file, dicom, item
from pydicom import uid

from mammolens.errors import UnsupportedError
from mammolens.imaging.reading import read_header, read_mammogram

CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
TOMOSYNTHESIS = {"SOPClassUID": uid.BreastTomosynthesisImageStorage}
BARE = dict.fromkeys(["BodyPartExamined", "ViewCodeSequence", "AnatomicRegionSequence"])


def image_type(*values):
    return {"ImageType": ["DERIVED", "PRIMARY", *values]}


def modifier(code):
    view = item(CodeValue="R-10242", ViewModifierCodeSequence=[item(CodeValue=code)])
    return {"ViewCodeSequence": [view]}


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"NumberOfFrames": 62}, "62 frames"),
        (TOMOSYNTHESIS, "tomosynthesis"),
        (image_type("TOMOSYNTHESIS", "NONE"), "tomosynthesis"),
        ({**CAPTURE, "SeriesDescription": "L CC Tomosynthesis Reconstruction"}, "tomosynthesis"),
        (image_type("TOMO_PROJ"), "projection"),
        ({"SOPClassUID": uid.BreastProjectionXRayImageStorageForPresentation}, "projection"),
        ({"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing}, "FOR PROCESSING"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "FOR PROCESSING"),
        (image_type("", "SUBTRACTION"), "contrast"),
        (image_type("POST_CONTRAST", "", "HIGH_ENERGY"), "contrast"),
        (image_type("STEREO_MINUS"), "biopsy"),
        ({"ViewCodeSequence": [item(CodeValue="G-8310")]}, "specimen"),
        ({"Modality": "US"}, r"another modality \(US\)"),
        ({"SOPClassUID": uid.CTImageStorage}, "CT Image Storage"),
        ({"SOPClassUID": uid.ComprehensiveSRStorage, "Modality": "SR", "Rows": None}, "SR"),
        ({"Modality": "DX", "BodyPartExamined": "CHEST"}, "does not describe a breast"),
        ({"Modality": "CR", **BARE}, "does not describe a breast"),
        ({**CAPTURE, "Modality": "OT", "BodyPartExamined": "HAND"}, "does not describe a breast"),
        ({**CAPTURE, "Manufacturer": "mammolens"}, "mammolens wrote"),
        ({**CAPTURE, "SeriesDescription": "cropped images"}, "cut-out"),
    ],
)
def test_other_kinds_are_refused_by_the_header_and_keep_their_study(elements, cause):
    content = as_file(dicom(PixelData=None, **elements))
    for read in (read_header, read_mammogram):
        with pytest.raises(UnsupportedError, match=cause) as caught:
            read(content)
        assert caught.value.header.study


@pytest.mark.parametrize(
    ("elements", "flags"),
    [
        ({}, ()),
        (image_type(), ()),
        ({**CAPTURE, "SeriesDescription": "full mammogram images"}, ()),
        ({**CAPTURE, "Modality": "OT", **BARE}, ()),
        ({**CAPTURE, "Modality": "RG"}, ()),
        ({"SOPClassUID": uid.ComputedRadiographyImageStorage, "Modality": "CR"}, ()),
        ({**TOMOSYNTHESIS, **image_type("TOMOSYNTHESIS", "GENERATED_2D")}, ("synthetic 2D",)),
        ({"SeriesDescription": "L CC C-View"}, ("synthetic 2D",)),
        (image_type("POST_CONTRAST", "", "LOW_ENERGY"), ("low energy",)),
        (modifier("399055006"), ("spot compression",)),
        ({"PaddleDescription": "7.5CM SPOT MAG"}, ("spot compression", "magnification")),
        ({"BreastImplantPresent": "YES", **modifier("R-102D5")}, ("implant", "implant displaced")),
        ({"PartialView": "YES"}, ("partial view",)),
    ],
)
def test_mammograms_are_read_with_their_flags(elements, flags):
    assert read_mammogram(as_file(dicom(**elements))).header.flags == flags


def test_real_headers(shared_data):
    folder = shared_data / "samples" / "dicom"
    for name, cause in (("tomosynthesis", "tomosynthesis"), ("for-processing", "FOR PROCESSING")):
        with pytest.raises(UnsupportedError, match=cause):
            read_mammogram(folder / f"{name}-header.dcm")
    digital = read_mammogram(folder / "ge-mlo-jpeg-lossless.dcm").header
    assert (digital.side, digital.view, digital.flags) == ("R", "MLO", ())
    assert digital.spacing.row_mm == pytest.approx(0.0941, abs=1e-4)
    film = read_mammogram(folder / "film-jpeg2000").header
    assert (film.side, film.view, film.spacing, film.flags) == ("L", "MLO", None, ())
