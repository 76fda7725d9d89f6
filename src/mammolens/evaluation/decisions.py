"""Scored yes-or-no decisions, and the curves and ratios that they give under weights."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammolens.evaluation.bootstrap import Numbers, total, weighted_mean

Decision = tuple[int, float, bool, bool]
"""The index of its image, its score, whether it is truly positive, and whether it is called so."""


@dataclass(frozen=True, slots=True, eq=False)
class Decisions:
    """Marks, masses, images, breasts or studies, highest score first."""

    image: NDArray[np.intp]
    score: Numbers
    positive: NDArray[np.bool_]
    called: NDArray[np.bool_]

    @staticmethod
    def of(decisions: Iterable[Decision]) -> Decisions:
        rows = np.array(sorted(decisions, key=lambda decision: -decision[1]), float).reshape(-1, 4)
        return Decisions(rows[:, 0].astype(np.intp), rows[:, 1], rows[:, 2] > 0, rows[:, 3] > 0)

    def __len__(self) -> int:
        return len(self.image)

    def curve(self, weights: Numbers) -> tuple[Numbers, Numbers]:
        """Negatives and positives passed as the cut falls, from none. Ties pass together."""
        own = weights[:, self.image]
        last_of_tie = np.flatnonzero(np.diff(self.score, append=-np.inf))
        start = np.zeros((len(weights), 1))
        negatives, positives = (
            np.hstack([start, np.cumsum(own * side, axis=1)[:, last_of_tie]])
            for side in (~self.positive, self.positive)
        )
        return negatives, positives

    def auc(self, weights: Numbers) -> Numbers:
        negatives, positives = self.curve(weights)
        area: Numbers = np.trapezoid(positives, negatives) / (negatives[:, -1] * positives[:, -1])
        return area

    def confusion(self, weights: Numbers) -> Numbers:
        """Rows of true positives, false positives, false negatives and true negatives."""
        yes, no = self.positive, ~self.positive
        cells = [self.called & yes, self.called & no, ~self.called & yes, ~self.called & no]
        return total(weights[:, self.image], np.transpose(cells))

    def ratios(self, weights: Numbers) -> dict[str, Numbers]:
        tp, fp, fn, tn = self.confusion(weights)
        agreement = tp * tn - fp * fn
        return {
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "accuracy": (tp + tn) / (tp + fp + fn + tn),
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "fpr": fp / (tn + fp),
            "mcc": agreement / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "kappa": 2 * agreement / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        }

    def brier(self, weights: Numbers) -> Numbers:
        return weighted_mean(weights[:, self.image], (self.score - self.positive) ** 2)


def read_off(xs: Numbers, ys: Numbers, at: ArrayLike) -> Numbers:
    """For each row's rising curve, the last y whose x does not pass each of `at`."""
    return np.array([y[np.searchsorted(x, at, "right") - 1] for x, y in zip(xs, ys, strict=True)])
