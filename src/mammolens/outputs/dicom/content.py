"""The content tree of a structured report, and the concepts that both reports use."""

from collections.abc import Iterable
from typing import NamedTuple

from pydicom import Dataset
from pydicom.uid import UID

from mammolens.imaging.dicom.kinds import MAKER
from mammolens.mass import Mass, Point
from mammolens.outputs.dicom.instance import new_instance
from mammolens.outputs.dicom.source import reference
from mammolens.outputs.dicom.subject import Subject

CONTAINS = "CONTAINS"
MODIFIER = "HAS CONCEPT MOD"
OBSERVED = "HAS OBS CONTEXT"
ACQUIRED = "HAS ACQ CONTEXT"
PROPERTY = "HAS PROPERTIES"
INFERRED = "INFERRED FROM"
SELECTED = "SELECTED FROM"


class Concept(NamedTuple):
    value: str
    meaning: str
    scheme: str = "DCM"

    def sequence(self) -> list[Dataset]:
        item = Dataset()
        item.CodeValue, item.CodeMeaning, item.CodingSchemeDesignator = self
        return [item]


PERCENT = Concept("%", "percent", "UCUM")
MILLIMETRE = Concept("mm", "millimeter", "UCUM")
SQUARE_MILLIMETRE = Concept("mm2", "square millimeter", "UCUM")
SUMMARY = Concept("111017", "CAD Processing and Findings Summary")


def _item(relation: str, value_type: str, name: Concept | None, *children: Dataset) -> Dataset:
    item = Dataset()
    item.RelationshipType, item.ValueType = relation, value_type
    if name:
        item.ConceptNameCodeSequence = name.sequence()
    if children:
        item.ContentSequence = list(children)
    return item


def container(relation: str, name: Concept, *children: Dataset, template: str = "") -> Dataset:
    item = _item(relation, "CONTAINER", name, *children)
    item.ContinuityOfContent = "SEPARATE"
    if template:
        used = Dataset()
        used.MappingResource, used.TemplateIdentifier = "DCMR", template
        item.ContentTemplateSequence = [used]
    return item


def code(relation: str, name: Concept, value: Concept, *children: Dataset) -> Dataset:
    item = _item(relation, "CODE", name, *children)
    item.ConceptCodeSequence = value.sequence()
    return item


def text(relation: str, name: Concept, value: str) -> Dataset:
    item = _item(relation, "TEXT", name)
    item.TextValue = value
    return item


def uid(relation: str, name: Concept, value: str) -> Dataset:
    item = _item(relation, "UIDREF", name)
    item.UID = value
    return item


def number(relation: str, name: Concept, value: float, unit: Concept) -> Dataset:
    measured = Dataset()
    measured.NumericValue = f"{value:.6g}"
    measured.MeasurementUnitsCodeSequence = unit.sequence()
    item = _item(relation, "NUM", name)
    item.MeasuredValueSequence = [measured]
    return item


def image(relation: str, name: Concept | None, source: Dataset, *children: Dataset) -> Dataset:
    item = _item(relation, "IMAGE", name, *children)
    item.ReferencedSOPSequence = [reference(source)]
    return item


def graphic(relation: str, name: Concept, points: Iterable[Point], on: Dataset) -> Dataset:
    item = _item(relation, "SCOORD", name, on)
    item.GraphicData = [float(value) for point in points for value in point]
    item.GraphicType = "POINT" if len(item.GraphicData) == 2 else "POLYLINE"
    return item


def algorithm(relation: str, subject: Subject) -> list[Dataset]:
    return [
        text(relation, Concept("111001", "Algorithm Name"), MAKER),
        text(relation, Concept("111003", "Algorithm Version"), subject.model),
    ]


def tracking(label: str, unique: str) -> list[Dataset]:
    return [
        text(OBSERVED, Concept("112039", "Tracking Identifier"), label),
        uid(OBSERVED, Concept("112040", "Tracking Unique Identifier"), unique),
    ]


def ratings(relation: str, mass: Mass) -> list[Dataset]:
    items = [number(relation, Concept("111012", "Certainty of Finding"), 100 * mass.score, PERCENT)]
    if mass.malignancy is not None:
        # The standard's probability of cancer does not assume that the finding is real.
        cancer = 100 * mass.score * mass.malignancy
        items.append(number(relation, Concept("111047", "Probability of cancer"), cancer, PERCENT))
    return items


def sizes(relation: str, mass: Mass) -> list[Dataset]:
    rows = (
        (Concept("103339001", "Long axis", "SCT"), mass.long_axis_mm, MILLIMETRE),
        (Concept("42798000", "Area", "SCT"), mass.area_mm2, SQUARE_MILLIMETRE),
    )
    return [number(relation, name, value, unit) for name, value, unit in rows if value is not None]


def outcome(subject: Subject) -> Concept:
    if subject.failed:
        return Concept("111245", "No algorithms succeeded; without findings")
    if subject.result.masses:
        return Concept("111242", "All algorithms succeeded; with findings")
    return Concept("111241", "All algorithms succeeded; without findings")


def language() -> Dataset:
    name = Concept("121049", "Language of Content Item and Descendants")
    return code(MODIFIER, name, Concept("en", "English", "RFC5646"))


def document(subject: Subject, sop_class: UID, title: str, series: int, root: Dataset) -> Dataset:
    report = new_instance(subject, sop_class, "SR", title, series)
    report.update(root)
    del report.RelationshipType
    report.CompletionFlag, report.VerificationFlag = "COMPLETE", "UNVERIFIED"
    report.ReferencedPerformedProcedureStepSequence = []
    report.PerformedProcedureCodeSequence = []
    in_series, in_study = Dataset(), Dataset()
    in_series.SeriesInstanceUID = subject.source.SeriesInstanceUID
    in_series.ReferencedSOPSequence = [reference(subject.source)]
    in_study.StudyInstanceUID = subject.source.StudyInstanceUID
    in_study.ReferencedSeriesSequence = [in_series]
    report.CurrentRequestedProcedureEvidenceSequence = [in_study]
    return report
