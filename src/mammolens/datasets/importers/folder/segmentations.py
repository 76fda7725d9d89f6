"""DICOM SEG objects, which name the image of each frame by its SOPInstanceUID."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.pixels.utils import pixel_array

from mammolens.datasets.case import TrueMass
from mammolens.datasets.importers.folder.marks import is_mass, painted_masses
from mammolens.datasets.importers.regions import Regions
from mammolens.imaging.damage import damage_as
from mammolens.imaging.dicom.elements import item, number, term, values
from mammolens.imaging.dicom.kinds import is_ours
from mammolens.imaging.limits import check_pixels


def seg_sources(path: Path) -> set[str]:
    """The images that it outlines, and none if mammolens wrote it."""
    with damage_as(f"{path}: this SEG is damaged. Export it again, or take it out of the folder."):
        seg = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        return set() if is_ours(seg) else {source for source, _ in _frames(seg)}


def seg_masses(path: Path, instance: str, regions: Regions) -> list[TrueMass]:
    painted = []
    with damage_as(f"its SEG {path.name} is damaged"):
        seg = pydicom.dcmread(path, force=True)
        check_pixels(seg.Rows, seg.Columns)
        names = {int(each.SegmentNumber): _name(each) for each in seg.SegmentSequence}
        half = number(seg, "MaximumFractionalValue") / 2
        for index, (source, segment) in enumerate(_frames(seg)):
            if source == instance:
                frame = pixel_array(seg, index=index)
                if segment:
                    painted.append((names[segment], frame > half))
                else:  # A label map holds all segments in one frame.
                    painted += [(name, frame == label) for label, name in names.items() if label]
    return [
        mass
        for name, mask in painted
        if is_mass(regions, name)
        for mass in painted_masses(regions, mask.view(np.uint8), name)
    ]


def _name(segment: Dataset) -> str:
    """The label alone: editors give every segment one default code, such as Tissue or Mass."""
    return str(segment.get("SegmentLabel", ""))


def _frames(seg: Dataset) -> list[tuple[str, int]]:
    """The image and the segment's number, or 0, of each frame."""
    shared = item(seg, "SharedFunctionalGroupsSequence")
    listed = values(item(seg, "ReferencedSeriesSequence"), "ReferencedInstanceSequence")
    frames = []
    for own in values(seg, "PerFrameFunctionalGroupsSequence") or [shared]:
        derivation, segment = (
            item(own, group) or item(shared, group)
            for group in ("DerivationImageSequence", "SegmentIdentificationSequence")
        )
        source = item(derivation, "SourceImageSequence")
        source = listed[0] if not source and len(listed) == 1 else source
        uid = term(source, "ReferencedSOPInstanceUID") or "no image"
        frames.append((uid, int(number(segment, "ReferencedSegmentNumber"))))
    return frames
