"""The image that results refer to: who and what it is, and nothing else from its header."""

import hashlib
import re
import uuid
from contextlib import suppress
from pathlib import Path

from pydicom import Dataset, config
from pydicom.uid import SecondaryCaptureImageStorage
from pydicom.valuerep import validate_value

from mammolens.imaging.dicom.parsing import parse
from mammolens.imaging.signatures import SIGNATURE_BYTES, file_kind
from mammolens.mammogram import Pixels

# The standard wants these in every object, if need be empty.
_REQUIRED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_OPTIONAL = (
    "SpecificCharacterSet",
    "IssuerOfPatientID",
    "IssuerOfPatientIDQualifiersSequence",
    "IssuerOfAccessionNumberSequence",
    "StudyDescription",
)


def derived_uid(*facts: object) -> str:
    """A UID that the same facts always give, so that a PACS knows a repeat for one."""
    digest = hashlib.sha256(repr(facts).encode()).digest()
    return f"2.25.{uuid.UUID(bytes=digest[:16], version=4).int}"


def read_source(path: Path, may_be_broken: bool) -> Dataset:
    """The header. It is empty for a picture, and for a broken file that has none to read."""
    if may_be_broken:
        with suppress(Exception):
            # Opening a pipe would wait for ever.
            if path.is_file():
                return read_source(path, may_be_broken=False)
        return Dataset()
    with path.open("rb") as file:
        is_dicom = file_kind(file.read(SIGNATURE_BYTES)) == "dicom"
        return parse(file, with_pixels=False) if is_dicom else Dataset()


def is_citable(source: Dataset) -> bool:
    return bool(source.get("SOPInstanceUID") and source.get("SOPClassUID"))


def name_copy(source: Dataset, pixels: Pixels) -> None:
    """Let the header stand for a secondary capture of these pixels, in a series of its own."""
    origin = hashlib.sha256(pixels.tobytes()).hexdigest(), source.get("StudyInstanceUID")
    source.SOPClassUID = SecondaryCaptureImageStorage
    source.SOPInstanceUID = derived_uid("copy", origin)
    source.SeriesInstanceUID = None


def place(source: Dataset) -> None:
    """Give a series and a study to an image that names none."""
    if not source.get("SeriesInstanceUID"):
        source.SeriesInstanceUID = derived_uid("series", source.SOPInstanceUID)
    if not source.get("StudyInstanceUID"):
        source.StudyInstanceUID = derived_uid("study", source.SeriesInstanceUID)


def identity(source: Dataset) -> Dataset:
    """The patient and the study, as the source spells them. A malformed date or sex is dropped."""
    copy = Dataset()
    for keyword in _REQUIRED:
        setattr(copy, keyword, None)
    for keyword in (*_REQUIRED, *_OPTIONAL, "StudyInstanceUID"):
        with suppress(KeyError, ValueError):
            element = source[keyword]
            if element.VR in ("DA", "TM"):
                validate_value(element.VR, element.value, config.RAISE)
            if not element.is_empty and (
                keyword != "PatientSex" or element.value in ("M", "F", "O")
            ):
                copy.add(element)
    return copy


def orientation(source: Dataset) -> list[str]:
    """The patient's direction along a row and down a column, or nothing where it is not sound."""
    directions = [str(direction) for direction in source.get("PatientOrientation") or ()]
    sound = len(directions) == 2 and all(re.fullmatch("[APRLHF]{1,3}", d) for d in directions)
    return directions if sound else []


def reference(source: Dataset) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = source.SOPClassUID
    item.ReferencedSOPInstanceUID = source.SOPInstanceUID
    return item
