"""A model's probabilities and operating point, fitted to validation images."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammolens.analysis.candidate import sigmoid
from mammolens.analysis.card import Calibration, ModelCard
from mammolens.datasets.case import Case
from mammolens.evaluation.bootstrap import Numbers
from mammolens.evaluation.matching import FALSE, HIT_RULES, PROTOCOL
from mammolens.evaluation.truth import Truth, mark_pixels, read_truth
from mammolens.mass import Mass

_THRESHOLDS = sigmoid(np.linspace(-4.6, 4.6, 185))
_SMOOTHING_STEPS = 5
_PRIOR = np.array([2.0, 0.5])
"""How firmly a slope is held to 1 and an offset to 0. A few dozen cases outweigh it."""
_FLATTEST = 0.1
_ROUNDING = 1e-4
"""Results give five decimals, so a cut-off keeps this far from the case that sets it."""


@dataclass(frozen=True, slots=True, eq=False)
class _Image:
    """Marks, best first. `dice[k]` is the Dice of the first k; `rated` has (rating, malignant)."""

    scores: Numbers
    hits: NDArray[np.bool_]
    masses: int
    dice: Numbers | None
    rated: list[tuple[float, bool]]


def fit_calibration(
    card: ModelCard,
    cases: Sequence[Case],
    masses_by_case: Iterable[Sequence[Mass]],
    marks_per_image: float | None = None,
    marks_per_clear_image: float = 0.4,
) -> ModelCard:
    """The card with new calibrations, `suspicious_from` and `threshold`.

    `masses_by_case` holds, in the order of `cases`, every candidate that the model gave with
    `card`. The threshold allows `marks_per_image` false marks if that is given. Otherwise it has
    the best Dice (F1 without masks) of those that keep to `marks_per_clear_image`. What the cases
    cannot tell, such as malignancy where all are benign, stays as it is in `card`.
    """
    pairs = zip(cases, masses_by_case, strict=True)
    images = [_count(case, masses) for case, masses in pairs if case.finding != "unannotated"]
    if not images:
        return card
    scores = np.concatenate([image.scores for image in images])
    hits = np.concatenate([image.hits for image in images])
    ratings, malignant = np.reshape([pair for i in images for pair in i.rated], (-1, 2)).T
    on_score, on_rating = platt(scores, hits), platt(ratings, malignant > 0)
    threshold = card.threshold
    if marks_per_image is not None and len(scores):
        allowed = math.floor(marks_per_image * len(images) + 1e-9)
        threshold = _threshold_allowing(allowed, _apply(on_score, scores), hits)
    elif hits.any():
        threshold = _best_threshold(images, on_score, marks_per_clear_image)
    cut_off = _cut_off(
        _apply(on_rating, ratings[malignant > 0]), float(_apply(on_rating, card.suspicious_from))
    )
    return card.model_copy(
        update={
            "threshold": round(threshold, 5),
            "suspicious_from": round(cut_off, 5),
            "score_calibration": _compose(card.score_calibration, on_score),
            "malignancy_calibration": _compose(card.malignancy_calibration, on_rating),
        }
    )


def rescored(mass: Mass, before: ModelCard, after: ModelCard) -> float:
    """The score that a mass which was found with one card gets with another."""
    old, new = before.score_calibration, after.score_calibration
    return float(sigmoid(new.slope * (_logit(mass.score) - old.offset) / old.slope + new.offset))


def platt(probabilities: Numbers, outcomes: NDArray[np.bool_]) -> Calibration:
    """Logistic regression on the logits, drawn towards changing nothing."""
    if outcomes.all() or not outcomes.any():
        return Calibration(slope=1)
    inputs = np.stack([_logit(probabilities), np.ones(len(outcomes))], axis=1)
    unchanged = fit = np.array([1.0, 0.0])

    def loss(trial: Numbers) -> float:
        logits = inputs @ trial
        misfit = (np.logaddexp(0, logits) - outcomes * logits).sum()
        too_flat = trial[0] < _FLATTEST
        return math.inf if too_flat else float(misfit + _PRIOR @ (trial - unchanged) ** 2 / 2)

    for _ in range(50):
        chances = sigmoid(inputs @ fit)
        gradient = inputs.T @ (chances - outcomes) + _PRIOR * (fit - unchanged)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.diag(_PRIOR)
        # Newton's step, halved as needed; against the slope's limit, the offset moves alone.
        steps = np.linalg.solve(curvature, gradient), np.array([0, gradient[1] / curvature[1, 1]])
        best = min((fit - step / 2**halvings for step in steps for halvings in range(12)), key=loss)
        if loss(best) > loss(fit) - 1e-9:
            break
        fit = best
    return Calibration(slope=float(fit[0]), offset=float(fit[1]))


def _count(case: Case, masses: Sequence[Mass]) -> _Image:
    truth = read_truth(case)
    marks = sorted(masses, key=lambda mass: -mass.score)
    taken = HIT_RULES[PROTOCOL].match([mark.box for mark in marks], truth.boxes)
    rated = [
        (mark.malignancy, case.masses[index].diagnosis == "malignant")
        for mark, index in zip(marks, taken, strict=True)
        if index != FALSE and case.masses[index].diagnosis and mark.malignancy is not None
    ]
    scores, hits = np.array([mark.score for mark in marks]), np.array(taken) != FALSE
    return _Image(scores, hits, len(truth.boxes), _dice_by_count(marks, truth), rated)


def _dice_by_count(marks: Sequence[Mass], truth: Truth) -> Numbers | None:
    if truth.mask is None:
        return None
    drawn, true_pixels, dice = np.zeros_like(truth.mask), np.count_nonzero(truth.mask), [0.0]
    for mark in marks:
        drawn |= mark_pixels(mark, drawn.shape)
        both = np.count_nonzero(drawn & truth.mask)
        dice.append(float(2 * both / (true_pixels + np.count_nonzero(drawn))))
    return np.array(dice)


def _threshold_allowing(false_marks: int, scores: Numbers, hits: NDArray[np.bool_]) -> float:
    """Half-way between the first false mark too many and the mark above it."""
    false = np.sort(scores[~hits])[::-1]
    if len(false) <= false_marks:
        return max(float(scores.min()) - _ROUNDING, _ROUNDING)
    return float(false[false_marks] + scores[scores > false[false_marks]].min(initial=1)) / 2


def _best_threshold(images: Sequence[_Image], on_score: Calibration, clear_limit: float) -> float:
    shown = [(_apply(on_score, i.scores)[:, None] >= _THRESHOLDS).sum(axis=0) for i in images]
    pairs = list(zip(images, shown, strict=True))
    dice = [image.dice[count] for image, count in pairs if image.dice is not None]
    if 2 * len(dice) >= sum(image.masses > 0 for image in images):
        quality = np.mean(dice, axis=0)
    else:
        found = np.sum([np.cumsum([0, *image.hits])[count] for image, count in pairs], axis=0)
        quality = 2 * found / (np.sum(shown, axis=0) + sum(image.masses for image in images))
    allowed = useful = quality > 0
    if not useful.any():
        return float(_THRESHOLDS[0])
    if on_clear := [count for image, count in pairs if not image.masses]:
        allowed = useful & (np.mean(on_clear, axis=0) <= clear_limit)
    if not allowed.any():
        # A model that marks nothing would keep to the limit, and call every image clear.
        return float(_THRESHOLDS[useful].max())
    smooth = cv2.GaussianBlur(quality[None], (0, 0), _SMOOTHING_STEPS)[0]
    best = np.flatnonzero(allowed & (smooth >= smooth[allowed].max() - 1e-6))
    return float(_THRESHOLDS[best[len(best) // 2]])


def _cut_off(of_malignant: Numbers, before: float) -> float:
    """The rating that nine in ten malignant masses reach. Fewer than ten can only lower it."""
    if not len(of_malignant):
        return before
    reached = max(float(np.sort(of_malignant)[len(of_malignant) // 10]) - _ROUNDING, 0)
    return reached if len(of_malignant) >= 10 else min(reached, before)


def _logit(probabilities: ArrayLike) -> Numbers:
    clipped = np.clip(np.asarray(probabilities, float), 5e-6, 1 - 5e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _apply(calibration: Calibration, probabilities: ArrayLike) -> Numbers:
    return sigmoid(calibration.slope * _logit(probabilities) + calibration.offset)


def _compose(first: Calibration, then: Calibration) -> Calibration:
    slope, offset = then.slope * first.slope, then.slope * first.offset + then.offset
    return Calibration(slope=round(slope, 6), offset=round(offset, 6))
