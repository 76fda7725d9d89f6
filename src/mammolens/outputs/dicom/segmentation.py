"""A binary Segmentation that matches its source pixel for pixel, with no frame of reference."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import SegmentationStorage

from mammolens.imaging.dicom.kinds import MAKER
from mammolens.imaging.geometry import draw_outline
from mammolens.mammogram import Pixels
from mammolens.outputs.dicom.instance import new_instance, software
from mammolens.outputs.dicom.source import identity, orientation
from mammolens.outputs.dicom.subject import RESEARCH_ONLY, Finding, Subject


def segmentation(subject: Subject, shape: tuple[int, int]) -> Dataset:
    """One segment for each finding. There must be at least one."""
    findings = subject.findings()
    instance = new_instance(subject, SegmentationStorage, "SEG", "masks", 9001)
    masks = np.stack([_mask(finding, shape) for finding in findings])
    seg = hd.seg.Segmentation(
        source_images=[_stand_in(subject.source, shape)],
        # Segments come last by index but first in memory, where they are fastest to take apart.
        pixel_array=np.moveaxis(masks, 0, -1)[None],
        segmentation_type="BINARY",
        segment_descriptions=[_segment(n, f, subject.model) for n, f in enumerate(findings, 1)],
        series_instance_uid=instance.SeriesInstanceUID,
        series_number=instance.SeriesNumber,
        sop_instance_uid=instance.SOPInstanceUID,
        instance_number=1,
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=software(),
        device_serial_number="none",
        content_label="MASSES",
        content_description=RESEARCH_ONLY,
        omit_empty_frames=False,
    )
    seg.update(instance)
    seg.PatientOrientation = orientation(subject.source)
    return seg


def _stand_in(source: Dataset, shape: tuple[int, int]) -> Dataset:
    """What highdicom needs of the source. It refuses many headers that real archives hold."""
    image = identity(Dataset())
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID"):
        image.add(source[keyword])
    for keyword in ("LossyImageCompressionRatio", "LossyImageCompressionMethod"):
        if source.get("LossyImageCompression") == "01" and source.get(keyword):
            image.LossyImageCompression = "01"
            image.add(source[keyword])
    image.Modality = "MG"
    image.Rows, image.Columns = shape
    return image


def _mask(finding: Finding, shape: tuple[int, int]) -> Pixels:
    if finding.mass.outline:
        return draw_outline(finding.mass.outline, shape).view(bool)
    x0, y0, x1, y1 = (max(0, round(edge)) for edge in finding.mass.box)
    mask = np.zeros(shape, bool)
    mask[y0:y1, x0:x1] = True
    return mask


def _segment(number: int, finding: Finding, model: str) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=finding.label,
        segmented_property_category=Code("49755003", "SCT", "Morphologically Abnormal Structure"),
        segmented_property_type=Code("4147007", "SCT", "Mass"),
        algorithm_type="AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            MAKER, Code("123110", "DCM", "Artificial Intelligence"), model
        ),
        tracking_uid=finding.uid,
        tracking_id=finding.label,
    )
