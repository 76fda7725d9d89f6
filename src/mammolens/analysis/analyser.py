"""The one contract of every method: a mammogram in, its masses out."""

from dataclasses import dataclass
from typing import Protocol

from mammolens.analysis.candidate import Candidate, behind_the_best, sigmoid, without_repeats
from mammolens.analysis.card import Calibration, ModelCard
from mammolens.analysis.measurement import measured, outline_box, trace
from mammolens.errors import UsageError
from mammolens.imaging.framing import View
from mammolens.mammogram import Mammogram, Pixels
from mammolens.mass import Box, Mass


class Detector(Protocol):
    def find(self, view: Pixels) -> list[Candidate]: ...


class SecondLook(Protocol):
    def examine(self, view: Pixels, candidate: Candidate) -> Candidate: ...


@dataclass(frozen=True, slots=True)
class Analyser:
    """A loaded model. `version` is its name and a digest of its files."""

    card: ModelCard
    version: str
    detector: Detector
    examiner: SecondLook | None = None

    def analyse(self, mammogram: Mammogram) -> list[Mass]:
        """Every candidate, however faint, best first."""
        view = self.card.framing.frame(mammogram)
        candidates = self.detector.find(view.pixels)
        if self.examiner:
            candidates = without_repeats(self.examiner.examine(view.pixels, c) for c in candidates)
        candidates = behind_the_best(candidates, self.card.lesser_mark_penalty)
        masses = [self._on_source(candidate, view, mammogram) for candidate in candidates]
        return sorted(filter(None, masses), key=lambda mass: -mass.score)

    def examine(self, mammogram: Mammogram, box: Box) -> Mass:
        """Outline and rate what lies in a box that the user points at."""
        if self.examiner is None:
            raise UsageError(f"the model {self.card.name} cannot examine a region.")
        view = self.card.framing.frame(mammogram)
        x0, y0, x1, y1 = on_view = view.from_source.box(box)
        rows, columns = view.pixels.shape
        mass = None
        if box[0] < box[2] and box[1] < box[3] and x0 < columns and y0 < rows and min(x1, y1) > 0:
            # No detector has spoken, so its say in the score is an even chance.
            examined = self.examiner.examine(view.pixels, Candidate(0.0, None, on_view))
            mass = self._on_source(examined, view, mammogram)
        if mass is None:
            raise UsageError("the box is empty or lies outside the breast. Draw it round the mass.")
        return mass

    def _on_source(self, candidate: Candidate, view: View, mammogram: Mammogram) -> Mass | None:
        width, height = mammogram.width, mammogram.height
        x0, y0, x1, y1 = (round(edge) for edge in view.from_source.inverse().box(candidate.box))
        box: Box = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
        if box[0] >= box[2] or box[1] >= box[3]:
            return None
        outline = None
        if candidate.region:
            outline = trace(candidate.region, view.from_source, box, (0, 0, width, height))
        malignancy = candidate.malignancy
        if malignancy is not None:
            malignancy = _probability(malignancy, self.card.malignancy_calibration)
        score = _probability(candidate.score, self.card.score_calibration)
        mass = Mass(score, malignancy, outline_box(outline) if outline else box, outline)
        return measured(mass, mammogram.header.spacing)


def _probability(logit: float, calibration: Calibration) -> float:
    return round(float(sigmoid(calibration.slope * logit + calibration.offset)), 5)
