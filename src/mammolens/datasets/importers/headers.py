"""The identifiers in a DICOM header, by which importers join files."""

from dataclasses import dataclass
from pathlib import Path

import pydicom

from mammolens.errors import InputError
from mammolens.imaging.damage import CUT_SHORT, damage_as
from mammolens.imaging.dicom.elements import term
from mammolens.imaging.signatures import SIGNATURE_BYTES, file_kind

_KEYWORDS = ["PatientID", "SeriesInstanceUID", "SOPInstanceUID", "Modality"]


@dataclass(frozen=True, slots=True)
class Identifiers:
    patient: str = ""
    series: str = ""
    instance: str = ""
    modality: str = ""


def identifiers(path: Path) -> Identifiers:
    """All empty for a picture or a damaged file: whoever reads its pixels reports the fault."""
    try:
        with damage_as(CUT_SHORT), path.open("rb") as file:
            if file_kind(file.read(SIGNATURE_BYTES)) != "dicom":
                return Identifiers()
            file.seek(0)
            header = pydicom.dcmread(
                file, stop_before_pixels=True, force=True, specific_tags=[*_KEYWORDS]
            )
            return Identifiers(*(term(header, keyword) for keyword in _KEYWORDS))
    except InputError, OSError:
        return Identifiers()
