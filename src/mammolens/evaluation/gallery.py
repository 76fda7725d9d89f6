"""Pictures of the worst misses and false marks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mammolens.datasets.case import Case
from mammolens.errors import InputError
from mammolens.evaluation.answers import Answers
from mammolens.evaluation.matching import FALSE
from mammolens.evaluation.tally import Tally
from mammolens.evaluation.truth import mark_pixels, read_truth
from mammolens.imaging.display import display
from mammolens.imaging.geometry import Affine, centre, centred_on
from mammolens.imaging.reading import read_mammogram
from mammolens.mammogram import Pixels
from mammolens.mass import Box, Mass

_EACH = 8
_SHAPE = 360, 360
_TRUE_BGR, _MARK_BGR = (233, 180, 86), (0, 159, 255)

_Slip = tuple[tuple[float, ...], int, Box, str]
"""What it sorts by, worst first, then its image's index, where it is, and its caption."""


@dataclass(frozen=True, slots=True)
class Picture:
    """`jpeg` is None where the image could not be read."""

    image: str
    caption: str
    jpeg: bytes | None


def gallery(
    cases: Sequence[Case], tallies: Sequence[Tally], answers: Answers
) -> dict[str, list[Picture]]:
    """Close-ups under the protocol's rule, at the model's threshold."""
    return {
        title: [
            Picture(tallies[i].image, caption, _close_up(cases[i], tallies[i], answers, box))
            for _, i, box, caption in sorted(slips)[:_EACH]
        ]
        for title, slips in (("misses", _misses(tallies)), ("false marks", _false_marks(tallies)))
    }


def _misses(tallies: Sequence[Tally]) -> Iterator[_Slip]:
    """Cancers first, and of those the ones that the method was least aware of, then the largest."""
    for image, tally in enumerate(tallies):
        scores = {i: mark.score for i, mark in zip(tally.taken(), tally.marks, strict=True)}
        for index, target in enumerate(tally.targets if tally.analysed else ()):
            score = scores.get(index, -1)
            if score < tally.threshold:
                rank = target.diagnosis != "malignant", score, -(target.size_share or 0)
                seen = "no candidate hits it" if score < 0 else f"scored only {score:.2f}"
                yield rank, image, target.box, f"{target.diagnosis or 'mass'}, {seen}"


def _false_marks(tallies: Sequence[Tally]) -> Iterator[_Slip]:
    for image, tally in enumerate(tallies):
        where = ", on a clear image" if tally.finding == "none" else ""
        for mark, taken in zip(tally.shown, tally.taken(), strict=False):
            if taken == FALSE and tally.finding != "unannotated":
                yield (-mark.score,), image, mark.box, f"scored {mark.score:.2f}{where}"


def _close_up(case: Case, tally: Tally, answers: Answers, box: Box) -> bytes | None:
    try:
        greys = display(read_mammogram(case.image))
    except InputError, OSError:
        return None
    span = max(2 * (box[2] - box[0]), 2 * (box[3] - box[1]), 0.25 * max(greys.shape))
    to_crop = centred_on(centre(box), Affine.scale(_SHAPE[0] / span, _SHAPE[0] / span), _SHAPE)
    picture = cv2.cvtColor(to_crop.warp(greys, _SHAPE), cv2.COLOR_GRAY2BGR)

    def draw(mask: Pixels, colour: tuple[int, int, int]) -> None:
        inside = to_crop.warp(mask.view(np.uint8) * np.uint8(255), _SHAPE) > 127
        contours, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(picture, contours, -1, colour, 2, cv2.LINE_AA)

    truth, answer = read_truth(case), answers.find(case)
    boxes = (mark_pixels(Mass(1, None, true), greys.shape) for true in truth.boxes)
    for mask in boxes if truth.mask is None else [truth.mask]:
        draw(mask, _TRUE_BGR)
    for mark in (answer.result.masses if answer else None) or ():
        if mark.score >= tally.threshold:
            draw(mark_pixels(mark, greys.shape), _MARK_BGR)
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes()
