"""A Mammography CAD SR (TID 4000), for workstations. The template fixes the order of the items."""

from collections.abc import Iterator
from contextlib import suppress

from pydicom import Dataset
from pydicom.uid import MammographyCADSRStorage

from mammolens.imaging.geometry import centre
from mammolens.outputs.dicom import content as sr
from mammolens.outputs.dicom.content import (
    ACQUIRED,
    CONTAINS,
    INFERRED,
    MODIFIER,
    PROPERTY,
    SELECTED,
    Concept,
)
from mammolens.outputs.dicom.source import orientation
from mammolens.outputs.dicom.subject import RESEARCH_ONLY, Finding, Subject

# The standard keeps the word "mass" for a finding that is matched across views.
_DENSITY = Concept("129793001", "Mammography breast density", "SCT")
_REQUIRED = Concept("111150", "Presentation Required: Rendering device is expected to present")
_OPTIONAL = Concept("111151", "Presentation Optional: Rendering device may present")
_BREASTS = {
    "L": Concept("80248007", "Left breast", "SCT"),
    "R": Concept("73056007", "Right breast", "SCT"),
}
_VIEWS = {
    "CC": Concept("399162004", "cranio-caudal", "SCT"),
    "MLO": Concept("399368009", "medio-lateral oblique", "SCT"),
    "ML": Concept("399260004", "medio-lateral", "SCT"),
    "LM": Concept("399352003", "latero-medial", "SCT"),
    "LMO": Concept("399099002", "latero-medial oblique", "SCT"),
    "XCCL": Concept("399192008", "cranio-caudal exaggerated laterally", "SCT"),
    "XCCM": Concept("399101009", "cranio-caudal exaggerated medially", "SCT"),
    "FB": Concept("399196006", "caudo-cranial", "SCT"),
}


def cad_report(subject: Subject) -> Dataset:
    impression = f"{subject.conclusion()} {RESEARCH_ONLY}"
    root = sr.container(
        CONTAINS,
        Concept("111036", "Mammography CAD Report"),
        sr.language(),
        sr.container(
            CONTAINS,
            Concept("111028", "Image Library"),
            sr.image(CONTAINS, None, subject.source, *_acquisition(subject)),
        ),
        sr.code(
            CONTAINS,
            sr.SUMMARY,
            sr.outcome(subject),
            sr.text(PROPERTY, Concept("111033", "Impression Description"), impression),
            *sr.algorithm(PROPERTY, subject),
            *(_impression(subject, finding) for finding in subject.findings()),
        ),
        _detections(subject),
        sr.code(
            CONTAINS, Concept("111065", "Summary of Analyses"), Concept("111225", "Not Attempted")
        ),
        template="4000",
    )
    return sr.document(subject, MammographyCADSRStorage, "CAD", 9003, root)


def _acquisition(subject: Subject) -> Iterator[Dataset]:
    side, view = subject.result.side, subject.result.view
    if side:
        yield sr.code(ACQUIRED, Concept("111027", "Image Laterality"), _BREASTS[side])
    if view in _VIEWS:
        yield sr.code(ACQUIRED, Concept("111031", "Image View"), _VIEWS[view])
    if directions := orientation(subject.source):
        yield sr.text(ACQUIRED, Concept("111044", "Patient Orientation Row"), directions[0])
        yield sr.text(ACQUIRED, Concept("111043", "Patient Orientation Column"), directions[1])
    # The library states the spacing at the detector, which is not the one that sizes rest on.
    with suppress(TypeError, ValueError):
        down, across = map(float, subject.source.get("ImagerPixelSpacing", ()))
        if down > 0 and across > 0:
            for name, spacing in (
                (Concept("111026", "Horizontal Pixel Spacing"), across),
                (Concept("111066", "Vertical Pixel Spacing"), down),
            ):
                yield sr.number(ACQUIRED, name, spacing, sr.MILLIMETRE)


def _impression(subject: Subject, finding: Finding) -> Dataset:
    mass = finding.mass
    intent = (
        MODIFIER,
        Concept("111056", "Rendering Intent"),
        _REQUIRED if finding.is_mark else _OPTIONAL,
    )
    shapes = [(Concept("111010", "Center"), [centre(mass.box)])]
    if mass.outline:
        shapes.append((Concept("111041", "Outline"), list(finding.polygon)))
    return sr.container(
        INFERRED,
        Concept("111034", "Individual Impression/Recommendation"),
        sr.code(*intent),
        sr.code(
            CONTAINS,
            Concept("111059", "Single Image Finding"),
            _DENSITY,
            sr.code(*intent),
            *sr.tracking(finding.label, finding.uid),
            *sr.algorithm(PROPERTY, subject),
            *sr.ratings(PROPERTY, mass),
            *(sr.graphic(PROPERTY, *shape, _library_image(SELECTED)) for shape in shapes),
            *sr.sizes(PROPERTY, mass),
        ),
    )


def _detections(subject: Subject) -> Dataset:
    if subject.failed:
        status, heading = Concept("111224", "Failed"), Concept("111025", "Failed Detections")
    else:
        status, heading = Concept("111222", "Succeeded"), Concept("111063", "Successful Detections")
    performed = sr.code(
        CONTAINS,
        Concept("111022", "Detection Performed"),
        _DENSITY,
        *sr.algorithm(PROPERTY, subject),
        _library_image(PROPERTY),
    )
    name = Concept("111064", "Summary of Detections")
    return sr.code(CONTAINS, name, status, sr.container(INFERRED, heading, performed))


def _library_image(relation: str) -> Dataset:
    """A reference by position: the root, its second item, that item's first."""
    item = Dataset()
    item.RelationshipType = relation
    item.ReferencedContentItemIdentifier = [1, 2, 1]
    return item
