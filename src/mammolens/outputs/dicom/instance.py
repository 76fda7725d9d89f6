"""The patient, study, series and equipment modules that all our objects share."""

from datetime import datetime
from functools import cache
from importlib.metadata import version

from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian

from mammolens.imaging.dicom.kinds import MAKER
from mammolens.outputs.dicom.source import identity
from mammolens.outputs.dicom.subject import Subject


@cache
def software() -> str:
    return f"{MAKER} {version('mammolens')}"


def new_instance(
    subject: Subject, sop_class: UID, modality: str, title: str, series: int
) -> Dataset:
    """An object in a series of its own: viewers show only one SEG or report of a series."""
    instance = identity(subject.source)
    instance.SOPClassUID = sop_class
    instance.SOPInstanceUID = subject.uid("instance", title)
    instance.SeriesInstanceUID = subject.uid("series", title)
    instance.Modality = modality
    instance.SeriesNumber = series
    instance.InstanceNumber = 1
    view = "".join(filter(str.isalpha, f"{subject.result.side or ''}{subject.result.view or ''}"))
    words = MAKER, title, view[:8], "NOT ANALYSED" * subject.failed, "(research only)"
    instance.SeriesDescription = " ".join(filter(None, words))
    instance.ContentQualification = "RESEARCH"
    instance.Manufacturer = instance.ManufacturerModelName = MAKER
    instance.SoftwareVersions = [software(), f"model {subject.model}"]
    now = datetime.now()
    instance.ContentDate, instance.ContentTime = now.strftime("%Y%m%d"), now.strftime("%H%M%S")
    instance.file_meta = FileMetaDataset()
    instance.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return instance
