"""What every object says about one image, whatever its form."""

from dataclasses import dataclass

from pydicom import Dataset

from mammolens.mass import Mass, Point
from mammolens.outputs.dicom.source import derived_uid
from mammolens.result import Result

RESEARCH_ONLY = "For research only. Not a medical device; not for diagnosis."


@dataclass(frozen=True, slots=True)
class Finding:
    """A listed mass. Below the model's threshold it is a faint candidate, and no mark."""

    mass: Mass
    label: str
    uid: str
    is_mark: bool

    @property
    def polygon(self) -> tuple[Point, ...]:
        """The outline, or the box of a mass that has none. The last point repeats the first."""
        x0, y0, x1, y1 = self.mass.box
        points = self.mass.outline or ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
        return (*points, points[0])


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    """One source image and what one model made of it."""

    source: Dataset
    result: Result
    model: str

    @property
    def failed(self) -> bool:
        return self.result.status != "ok"

    def uid(self, *purpose: object) -> str:
        """Equal for equal results, and new when anything that the objects state is new."""
        result = self.result
        stated = result.status, result.message, result.masses, result.side, result.view
        image = self.source.StudyInstanceUID, self.source.SOPInstanceUID
        return derived_uid(purpose, image, self.model, stated)

    def findings(self) -> list[Finding]:
        found = []
        for number, mass in enumerate(self.result.masses or (), 1):
            is_mark = mass.score >= (self.result.threshold or 0)
            label = f"{'Mass' if is_mark else 'Faint candidate'} {number}"
            label += "" if mass.outline else " (box only)"
            found.append(Finding(mass, label, self.uid("finding", number), is_mark))
        return found

    def conclusion(self) -> str:
        if self.failed:
            return f"NOT ANALYSED, so a mass is not ruled out: {plain(self.result.message or '')}"
        marks = sum(finding.is_mark for finding in self.findings())
        counted = f"{marks} mass{'es' * (marks > 1)} marked, {self.result.verdict}."
        cautions = plain(", ".join(self.result.flags))
        return (counted if marks else "No mass marked.") + (
            f" Caution: {cautions}." * bool(cautions)
        )


def plain(text: str) -> str:
    """Printable ASCII, which reads the same in every character set that a source may declare."""
    return "".join(c if " " <= c <= "}" and c != "\\" else "?" for c in text)
