"""What a DICOM object is, from its header: refused, or analysed with a flag, or plain."""

import re

from pydicom import Dataset, uid

from mammolens.errors import UnsupportedError
from mammolens.imaging.dicom.elements import item, number, term, terms
from mammolens.imaging.dicom.views import SPECIMEN, read_modifiers, read_view

MAKER = "mammolens"
"""The Manufacturer and ManufacturerModelName of every object that mammolens writes."""

_FOR_PROCESSING = {
    uid.DigitalMammographyXRayImageStorageForProcessing,
    uid.DigitalXRayImageStorageForProcessing,
}
_PROJECTIONS = {
    uid.BreastProjectionXRayImageStorageForPresentation,
    uid.BreastProjectionXRayImageStorageForProcessing,
}
_PLAIN_IMAGES = {
    uid.DigitalMammographyXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForPresentation,
    uid.ComputedRadiographyImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.BreastTomosynthesisImageStorage,
}
_RADIOGRAPHS, _UNSPECIFIC = ("CR", "DX", "RG"), ("OT", "SC", "")
_BIOPSY = ("STEREO", "PREFIRE", "POSTFIRE", "POSTBIOPSY", "POSTMARKER", "TOMO_SCOUT")
_CONTRAST = {"SUBTRACTION", "ADDITION", "RECOMBINED", "HIGH_ENERGY"}
_BREAST_CODES = ("76752008", "T-04000")
_HOLOGIC_SLICES = 0x7E011010
_GIVE_2D = "Give the 2D or synthetic 2D view of the same breast."


def is_ours(dataset: Dataset) -> bool:
    makers = term(dataset, "Manufacturer"), term(dataset, "ManufacturerModelName")
    return MAKER.upper() in makers


def refuse_other_kinds(dataset: Dataset) -> None:
    """Raise UnsupportedError unless the header allows that this is a processed 2D mammogram."""
    if cause := _other_mammography(dataset) or _no_mammography(dataset):
        raise UnsupportedError(cause)


def read_flags(dataset: Dataset) -> tuple[str, ...]:
    """Cautions about an image that is analysed all the same."""
    paddle = term(dataset, "PaddleDescription")
    shape = term(dataset, "PresentationLUTShape")
    inverse = term(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    present = {
        "synthetic 2D": _is_synthetic(dataset),
        "low energy": "LOW_ENERGY" in terms(dataset, "ImageType"),
        "spot compression": "SPOT" in paddle or "SPT" in paddle,
        "magnification": "MAG" in paddle
        or number(dataset, "EstimatedRadiographicMagnificationFactor") >= 1.3,
        "implant": term(dataset, "BreastImplantPresent") == "YES",
        "partial view": term(dataset, "PartialView") == "YES",
        "quality control": term(dataset, "QualityControlImage") == "YES",
        "polarity tags disagree": shape == ("IDENTITY" if inverse else "INVERSE"),
    }
    flags = [flag for flag, holds in present.items() if holds] + read_modifiers(dataset)
    return tuple(dict.fromkeys(flags))


def _other_mammography(dataset: Dataset) -> str | None:
    if is_ours(dataset):
        return "this is a result that mammolens wrote. Give the original mammogram."
    if term(dataset, "Modality") not in ("MG", *_RADIOGRAPHS, *_UNSPECIFIC):
        return None
    sop_class, kind = _sop_class(dataset), terms(dataset, "ImageType")
    series, frames = term(dataset, "SeriesDescription"), int(number(dataset, "NumberOfFrames", 1))
    if sop_class in _PROJECTIONS or ("TOMO_PROJ" in kind and not _is_synthetic(dataset)):
        return f"this is a tomosynthesis projection. {_GIVE_2D}"
    if frames > 1:
        return f"this is a tomosynthesis volume or another series ({frames} frames). {_GIVE_2D}"
    captured = sop_class == uid.SecondaryCaptureImageStorage
    if not _is_synthetic(dataset) and (
        sop_class == uid.BreastTomosynthesisImageStorage
        or {"TOMOSYNTHESIS", "TOMO"}.intersection(kind)
        or (captured and (_HOLOGIC_SLICES in dataset or "TOMOSYNTHESIS" in series))
    ):
        return f"this is tomosynthesis. {_GIVE_2D}"
    if sop_class in _FOR_PROCESSING or term(dataset, "PresentationIntentType") == "FOR PROCESSING":
        return "this is raw detector data (FOR PROCESSING). Give its FOR PRESENTATION twin."
    if _CONTRAST.intersection(kind):
        return "this is a contrast-enhanced image. Give the low-energy view of the same breast."
    if any(value.startswith(_BIOPSY) for value in kind):
        return "this image guided a biopsy. Give a screening or diagnostic view."
    if SPECIMEN in f"{read_view(dataset)} {series} {term(dataset, 'BodyPartExamined')}":
        return "this is a radiograph of a specimen. Give a view of the breast."
    if captured and series in ("CROPPED IMAGES", "ROI MASK IMAGES"):
        return "this is a CBIS-DDSM cut-out or mask. Give the series 'full mammogram images'."
    return None


def _no_mammography(dataset: Dataset) -> str | None:
    modality, sop_class = term(dataset, "Modality"), _sop_class(dataset)
    if modality not in ("MG", *_RADIOGRAPHS, *_UNSPECIFIC):
        return f"this is another modality ({modality[:16]}). Give a 2D mammogram."
    if sop_class.type == "SOP Class" and sop_class not in _PLAIN_IMAGES:
        return f"this is another kind of DICOM object ({sop_class.name}). Give a 2D mammogram."
    # Any radiograph must say that it shows a breast; a capture must not say that it does not.
    must_say = modality in _RADIOGRAPHS or term(dataset, "BodyPartExamined")
    if modality != "MG" and must_say and not _shows_breast(dataset):
        return (
            "the header does not describe a breast (Modality, BodyPartExamined). "
            "Give a 2D mammogram, or correct those tags."
        )
    return None


def _shows_breast(dataset: Dataset) -> bool:
    if part := term(dataset, "BodyPartExamined"):
        return bool(re.search("BREAST|MAMM?[AO]", part))
    return bool(
        read_view(dataset)
        or term(item(dataset, "AnatomicRegionSequence"), "CodeValue") in _BREAST_CODES
        or re.search("BREAST|MAMM?[AO]", term(dataset, "SeriesDescription", "StudyDescription"))
    )


def _is_synthetic(dataset: Dataset) -> bool:
    named = re.search(r"\b[CS]-VIEW\b", term(dataset, "SeriesDescription"))
    return bool(named) or "GENERATED_2D" in terms(dataset, "ImageType")


def _sop_class(dataset: Dataset) -> uid.UID:
    meta = getattr(dataset, "file_meta", Dataset())
    return uid.UID(term(dataset, "SOPClassUID") or term(meta, "MediaStorageSOPClassUID"))
