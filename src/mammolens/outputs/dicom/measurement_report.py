"""A measurement report (TID 1500), which research viewers such as OHIF and 3D Slicer read."""

from pydicom import Dataset
from pydicom.uid import ComprehensiveSRStorage

from mammolens.imaging.dicom.kinds import MAKER
from mammolens.outputs.dicom import content as sr
from mammolens.outputs.dicom.content import CONTAINS, MODIFIER, OBSERVED, SELECTED, Concept
from mammolens.outputs.dicom.source import derived_uid
from mammolens.outputs.dicom.subject import RESEARCH_ONLY, Finding, Subject

_GROUP = Concept("125007", "Measurement Group")
_SOURCE = Concept("260753009", "Source", "SCT")
_SIDES = {"L": Concept("7771000", "Left", "SCT"), "R": Concept("24028007", "Right", "SCT")}


def measurement_report(subject: Subject) -> Dataset:
    groups = [_region(subject, finding) for finding in subject.findings()] or [_image(subject)]
    root = sr.container(
        CONTAINS,
        Concept("126000", "Imaging Measurement Report"),
        sr.language(),
        sr.code(OBSERVED, Concept("121005", "Observer Type"), Concept("121007", "Device")),
        sr.uid(OBSERVED, Concept("121012", "Device Observer UID"), derived_uid(subject.model)),
        sr.text(OBSERVED, Concept("121013", "Device Observer Name"), MAKER),
        sr.code(
            MODIFIER,
            Concept("121058", "Procedure reported"),
            Concept("71651007", "Mammography", "SCT"),
        ),
        sr.container(
            CONTAINS,
            Concept("126010", "Imaging Measurements"),
            *sr.algorithm(MODIFIER, subject),
            *groups,
        ),
        sr.container(
            CONTAINS,
            Concept("C0034375", "Qualitative Evaluations", "UMLS"),
            sr.text(CONTAINS, Concept("121077", "Conclusion"), subject.conclusion()),
            sr.text(CONTAINS, Concept("121106", "Comment"), RESEARCH_ONLY),
        ),
        template="1500",
    )
    return sr.document(subject, ComprehensiveSRStorage, "report", 9002, root)


def _region(subject: Subject, finding: Finding) -> Dataset:
    side = subject.result.side
    laterality = Concept("272741003", "Laterality", "SCT")
    on_source = sr.image(SELECTED, _SOURCE, subject.source)
    return sr.container(
        CONTAINS,
        _GROUP,
        *sr.tracking(finding.label, finding.uid),
        sr.code(CONTAINS, Concept("121071", "Finding"), Concept("4147007", "Mass", "SCT")),
        sr.graphic(CONTAINS, Concept("111030", "Image Region"), finding.polygon, on_source),
        sr.code(
            MODIFIER,
            Concept("363698007", "Finding Site", "SCT"),
            Concept("76752008", "Breast", "SCT"),
            *([sr.code(MODIFIER, laterality, _SIDES[side])] if side else []),
        ),
        *sr.sizes(CONTAINS, finding.mass),
        *sr.ratings(CONTAINS, finding.mass),
        template="1410",
    )


def _image(subject: Subject) -> Dataset:
    """With no region to describe, one group tells a clear image from a failed one."""
    return sr.container(
        CONTAINS,
        _GROUP,
        *sr.tracking("Whole image", subject.uid("image")),
        sr.image(CONTAINS, _SOURCE, subject.source),
        sr.code(CONTAINS, sr.SUMMARY, sr.outcome(subject)),
        template="1501",
    )
