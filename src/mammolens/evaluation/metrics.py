"""Every figure of an evaluation, under its name in metrics.json."""

from collections.abc import Sequence

import numpy as np

from mammolens.evaluation.bootstrap import Estimate, Numbers, estimate, weighted_mean
from mammolens.evaluation.detection import Detection
from mammolens.evaluation.diagnosis import by_image_as_listed, by_level
from mammolens.evaluation.matching import HIT_RULES, PROTOCOL
from mammolens.evaluation.segmentation import Segmentation
from mammolens.evaluation.tally import Tally


class Metrics:
    """The counts of a set of images, ready to be reduced under any weights."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.tallies = tallies
        self.detection = {name: Detection(tallies, rule) for name, rule in HIT_RULES.items()}
        self.segmentation = Segmentation(tallies)
        self.levels = by_level(tallies)
        self.rates_malignancy = any(m.malignancy is not None for t in tallies for m in t.marks)
        self._as_listed = by_image_as_listed(tallies)
        self._failures = sum(not tally.analysed for tally in tallies)
        self._seconds = np.array([tally.seconds for tally in tallies], float)

    def figures(self, weights: Numbers) -> dict[str, Numbers]:
        figures = self.segmentation.figures(weights)
        for rule, detection in self.detection.items():
            figures |= {under(rule, name): v for name, v in detection.figures(weights).items()}
        figures["marks_per_clear_image"] = self.detection[PROTOCOL].marks_per_clear_image(weights)
        for level, decisions in self.levels.items():
            figures[f"{level}_auc"] = decisions.auc(weights)
            figures |= {f"{level}_{name}": v for name, v in decisions.ratios(weights).items()}
        if self._failures:
            figures["image_auc_strict"] = figures["image_auc"]
            figures["image_auc"] = self._as_listed.auc(weights)
        figures["score_brier"] = self.detection[PROTOCOL].marks.brier(weights)
        if self.rates_malignancy:
            figures["malignancy_brier"] = self.levels["mass"].brier(weights)
        figures["seconds_per_image"] = weighted_mean(weights, self._seconds)
        return figures

    def values(self) -> dict[str, float]:
        """The figures that are defined, without intervals."""
        with np.errstate(invalid="ignore", divide="ignore"):
            figures = self.figures(np.ones((1, len(self.tallies))))
        return {name: float(v[0]) for name, v in figures.items() if np.isfinite(v[0])}

    def counts(self) -> dict[str, int]:
        counts = {
            "images": len(self.tallies),
            "patients": len({tally.patient for tally in self.tallies}),
            "masses": sum(len(tally.targets) for tally in self.tallies),
            "not_analysed": self._failures,
            "masses_rated": len(self.levels["mass"]),
        }
        for level, decisions in self.levels.items():
            cells = decisions.confusion(np.ones((1, len(self.tallies))))[:, 0]
            for name, cell in zip(("tp", "fp", "fn", "tn"), cells, strict=True):
                counts[f"{level}_{name}"] = int(cell)
        return counts

    def estimates(self) -> dict[str, Estimate]:
        """The content of metrics.json. A count is exact, so its interval is itself."""
        counts = {name: Estimate(n, n, n) for name, n in self.counts().items()}
        return estimate(self.figures, [tally.patient for tally in self.tallies]) | counts


def under(rule: str, name: str) -> str:
    """The name of a detection figure under a hit rule. The protocol's rule needs no mention."""
    return name if rule == PROTOCOL else f"{rule}/{name}"


def by_fold(tallies: Sequence[Tally]) -> dict[str, dict[str, float]]:
    """The figures of each fold. Empty unless every image has one, and there are several."""
    folds = {tally.fold or "" for tally in tallies}
    if "" in folds or len(folds) < 2:
        return {}
    return {
        fold: Metrics([tally for tally in tallies if tally.fold == fold]).values()
        for fold in sorted(folds, key=lambda fold: (len(fold), fold))
    }
