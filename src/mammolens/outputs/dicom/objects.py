"""Which objects a result gets."""

from collections.abc import Collection, Iterator
from pathlib import Path

from pydicom import Dataset

from mammolens.mammogram import Mammogram
from mammolens.outputs.dicom.cad_report import cad_report
from mammolens.outputs.dicom.capture import marked_capture, plain_capture
from mammolens.outputs.dicom.measurement_report import measurement_report
from mammolens.outputs.dicom.source import is_citable, name_copy, place, read_source
from mammolens.outputs.dicom.subject import Subject, plain
from mammolens.result import Result


def build_objects(
    path: Path, result: Result, mammogram: Mammogram | None, kinds: Collection[str], model: str
) -> Iterator[tuple[str, Dataset]]:
    if (result.min_score or 0) > (result.threshold or 0):
        raise ValueError("a result that leaves out marks would read as 'no findings' in DICOM.")
    if result.status == "unsupported":
        return
    source = read_source(path, may_be_broken=result.status != "ok")
    # The end of the model's version is its digest, and a header's text holds 64 letters.
    subject = Subject(source, result, plain(model)[-58:])
    if is_citable(source):
        place(source)
    elif mammogram and not subject.failed:
        name_copy(source, mammogram.pixels)
        place(source)
        yield "image", plain_capture(subject, mammogram)
    else:
        return
    if "seg" in kinds and mammogram and result.masses:
        # highdicom takes a second to load, which only this kind needs.
        from mammolens.outputs.dicom.segmentation import segmentation

        yield "seg", segmentation(subject, (mammogram.height, mammogram.width))
    if "sr" in kinds:
        yield "sr", measurement_report(subject)
    if "cad-sr" in kinds:
        yield "cad-sr", cad_report(subject)
    if "capture" in kinds:
        yield "capture", marked_capture(subject, mammogram)
