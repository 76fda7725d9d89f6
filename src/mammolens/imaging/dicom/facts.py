"""Side, view, spacing, study and the tags that a user asks for."""

import hashlib
import re
from collections.abc import Iterable

from pydicom import Dataset
from pydicom.datadict import dictionary_has_tag, dictionary_VR, tag_for_keyword

from mammolens.errors import UsageError
from mammolens.header import SIDES, Header, Side, Spacing
from mammolens.imaging.dicom.elements import functional_group, number, numbers, term, values
from mammolens.imaging.dicom.kinds import read_flags
from mammolens.imaging.dicom.views import read_view


def read_facts(dataset: Dataset, keep_tags: Iterable[str] = ()) -> Header:
    study = term(dataset, "StudyInstanceUID")
    return Header(
        side=_side(dataset),
        view=read_view(dataset),
        spacing=_spacing(dataset),
        study=study_digest(study) if study else None,
        flags=read_flags(dataset),
        tags={name: _text(dataset, tag) for name, tag in check_tags(keep_tags).items()},
    )


def study_digest(study_uid: str) -> str:
    return hashlib.sha256(study_uid.encode()).hexdigest()[:16]


def check_tags(names: Iterable[str]) -> dict[str, int]:
    """The tag of each keyword or number. Raises UsageError unless it can hold text or numbers."""
    tags = {}
    for name in names:
        digits = re.fullmatch(r"\(?([0-9a-fA-F]{4})[,:]?([0-9a-fA-F]{4})\)?", name)
        tag = int(digits[1] + digits[2], 16) if digits else tag_for_keyword(name or "?")
        if tag is None:
            raise UsageError(
                f"{name!r} is no DICOM tag. Give a keyword such as AccessionNumber, "
                "or a number such as 00080050."
            )
        if dictionary_has_tag(tag) and dictionary_VR(tag).startswith(("SQ", "O")):
            raise UsageError(f"the tag {name} holds a sequence or binary data. Keep another one.")
        tags[name] = tag
    return tags


def _text(dataset: Dataset, tag: int) -> str:
    return "\\".join(
        value.decode("latin-1").strip("\0 ") if isinstance(value, bytes) else str(value)
        for value in values(dataset, tag)
        if not isinstance(value, Dataset)
    )


def _side(dataset: Dataset) -> Side | None:
    frame = functional_group(dataset, "FrameAnatomySequence") or dataset
    stated = term(dataset, "ImageLaterality") or term(dataset, "Laterality")
    return SIDES.get(stated or term(frame, "FrameLaterality"))


def _spacing(dataset: Dataset) -> Spacing | None:
    """The size of a pixel in the breast where the header gives it, or else at the detector."""
    if in_breast := _pair(functional_group(dataset, "PixelMeasuresSequence"), "PixelSpacing"):
        return Spacing(*in_breast, "PixelSpacing")
    pixel, imager = _pair(dataset, "PixelSpacing"), _pair(dataset, "ImagerPixelSpacing")
    # The two tags are often one figure, rounded differently.
    differs = pixel and imager and abs(pixel[0] / imager[0] - 1) > 0.002
    if pixel and (differs or term(dataset, "PixelSpacingCalibrationType")):
        return Spacing(*pixel, "PixelSpacing")
    if imager and (factor := _magnification(dataset)):
        return Spacing(imager[0] / factor, imager[1] / factor, "ImagerPixelSpacing / magnification")
    uncorrected = imager or pixel or _pair(dataset, "NominalScannedPixelSpacing")
    return Spacing(*uncorrected, "at detector") if uncorrected else None


def _pair(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    """No detector has pixels of 1 mm: that is what converters write when they do not know."""
    pair = numbers(dataset, keyword)
    return (pair[0], pair[1]) if len(pair) == 2 and min(pair) >= 0.005 and max(pair) < 1 else None


def _magnification(dataset: Dataset) -> float | None:
    stated = number(dataset, "EstimatedRadiographicMagnificationFactor")
    to_patient = number(dataset, "DistanceSourceToPatient")
    ratio = number(dataset, "DistanceSourceToDetector") / to_patient if to_patient else 0
    return next((factor for factor in (stated, ratio) if 1 <= factor <= 4), None)
