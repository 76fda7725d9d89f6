"""All that the metrics need of one image, without its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mammolens.analysis.verdict import image_verdict
from mammolens.datasets.case import Diagnosis, Finding
from mammolens.evaluation.matching import HIT_RULES, PROTOCOL, HitRule
from mammolens.evaluation.pixels import Overlap
from mammolens.header import Side
from mammolens.mass import Box, Mass

Outcome = Literal["ok", "error", "unsupported", "missing"]


@dataclass(frozen=True, slots=True)
class Target:
    """A true mass. Its sizes are the longer side of its box, and that over the image's."""

    box: Box
    diagnosis: Diagnosis | None = None
    size_mm: float | None = None
    size_share: float | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    """`patient` and `study` are serial numbers within one evaluation, and identify nobody.

    `marks` are best first and have no outlines; an image that was not analysed has none.
    `malignant` is None where the manifest does not say.
    """

    image: str
    patient: int
    study: int
    finding: Finding
    malignant: bool | None = None
    targets: tuple[Target, ...] = ()
    marks: tuple[Mass, ...] = ()
    outcome: Outcome = "ok"
    message: str | None = None
    threshold: float = 0.0
    suspicious_from: float = 0.5
    overlap: Overlap | None = None
    side: Side | None = None
    fold: str | None = None
    seconds: float | None = None

    @property
    def analysed(self) -> bool:
        return self.outcome == "ok"

    @property
    def shown(self) -> tuple[Mass, ...]:
        """The marks at the model's threshold."""
        return tuple(mark for mark in self.marks if mark.score >= self.threshold)

    @property
    def suspicious(self) -> bool:
        return image_verdict(self.marks, self.threshold, self.suspicious_from) == "suspicious"

    def taken(self, rule: HitRule = HIT_RULES[PROTOCOL]) -> list[int]:
        """For each mark, the index of the target that it hits, or a negative number."""
        return rule.match([m.box for m in self.marks], [t.box for t in self.targets])

    def about(self, wanted: Sequence[bool]) -> Tally:
        """The same without the other targets, and without the marks that hit those."""
        hits = zip(self.marks, self.taken(), strict=True)
        return replace(
            self,
            targets=tuple(t for t, keep in zip(self.targets, wanted, strict=True) if keep),
            marks=tuple(mark for mark, index in hits if index < 0 or wanted[index]),
        )
