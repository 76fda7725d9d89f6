"""From masses to what is said about an image, a breast or a study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from mammolens.mass import Mass
from mammolens.result import Result, Verdict


def is_suspicious(mass: Mass, suspicious_from: float) -> bool:
    """A mass that the method cannot rate is not called benign."""
    return mass.malignancy is None or mass.malignancy >= suspicious_from


def image_verdict(masses: Iterable[Mass], threshold: float, suspicious_from: float) -> Verdict:
    marks = [mass for mass in masses if mass.score >= threshold]
    if any(is_suspicious(mass, suspicious_from) for mass in marks):
        return "suspicious"
    return "benign-looking" if marks else "no mass"


def suspicion(masses: Iterable[Mass]) -> float:
    """The highest score x malignancy, with an unrated mass at an even chance."""
    rated = (mass.score * (0.5 if mass.malignancy is None else mass.malignancy) for mass in masses)
    return max(rated, default=0.0)


@dataclass(frozen=True, slots=True)
class Summary:
    """The views of one breast or study. With a failed view, only "suspicious" still stands."""

    verdict: Verdict | Literal["incomplete"]
    complete: bool
    suspicion: float | None
    images: int
    failed: int


def summarise(views: Sequence[Result]) -> Summary:
    verdicts = {view.verdict for view in views}
    failed = sum(view.status != "ok" for view in views)
    verdict: Verdict | Literal["incomplete"]
    if "suspicious" in verdicts:
        verdict = "suspicious"
    elif failed or not views:
        verdict = "incomplete"
    else:
        verdict = "benign-looking" if "benign-looking" in verdicts else "no mass"
    highest = max((view.suspicion for view in views if view.suspicion is not None), default=None)
    return Summary(verdict, bool(views) and not failed, highest, len(views), failed)
