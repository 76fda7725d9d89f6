"""Finding masses: sensitivity against false marks, under one hit rule."""

from collections.abc import Sequence

import numpy as np

from mammolens.evaluation.bootstrap import Numbers, total, weighted_mean
from mammolens.evaluation.decisions import Decisions, read_off
from mammolens.evaluation.matching import HIT_RULES, IGNORED, PROTOCOL, HitRule
from mammolens.evaluation.tally import Tally

FALSE_MARK_RATES = (0.1, 0.25, 0.5, 1.0)


class Detection:
    """An unannotated image takes no part. The masses of one that was not analysed are misses."""

    def __init__(self, tallies: Sequence[Tally], rule: HitRule = HIT_RULES[PROTOCOL]) -> None:
        self.images = len(tallies)
        self._counted = np.array([tally.finding != "unannotated" for tally in tallies], float)
        self._masses = np.array([len(tally.targets) for tally in tallies], float)
        self._on_clear = np.array(
            [len(t.shown) if t.finding == "none" and t.analysed else np.nan for t in tallies], float
        )
        self.marks = Decisions.of(
            (image, mark.score, taken >= 0, mark.score >= tally.threshold)
            for image, tally in enumerate(tallies)
            if self._counted[image]
            for mark, taken in zip(tally.marks, tally.taken(rule), strict=True)
            if taken != IGNORED
        )

    def froc(self, weights: Numbers) -> tuple[Numbers, Numbers]:
        """False marks per image and sensitivity, as the cut falls through every score."""
        false, hits = self.marks.curve(weights)
        images, masses = total(weights, self._counted), total(weights, self._masses)
        return false / images[:, None], hits / masses[:, None]

    @np.errstate(invalid="ignore")
    def figures(self, weights: Numbers) -> dict[str, Numbers]:
        hits, false, _, _ = self.marks.confusion(weights)
        masses = total(weights, self._masses)
        at_rates = read_off(*self.froc(weights), FALSE_MARK_RATES).T
        return {
            **{f"sens@{rate}": at for rate, at in zip(FALSE_MARK_RATES, at_rates, strict=True)},
            "sensitivity": hits / masses,
            "precision": hits / (hits + false),
            "f1": 2 * hits / (hits + false + masses),
            "fp_per_image": false / total(weights, self._counted),
        }

    def marks_per_clear_image(self, weights: Numbers) -> Numbers:
        return weighted_mean(weights, self._on_clear)
