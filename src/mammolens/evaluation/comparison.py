"""Evaluations side by side, each against the first."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtr

from mammolens.atomic import write_whole
from mammolens.errors import UsageError
from mammolens.evaluation import plots
from mammolens.evaluation.bootstrap import RESAMPLES, Estimate, Numbers, estimate
from mammolens.evaluation.matching import HIT_RULES, PROTOCOL
from mammolens.evaluation.metrics import Metrics, by_fold, under
from mammolens.evaluation.pages import render
from mammolens.evaluation.record import Evaluation, read_evaluation
from mammolens.evaluation.tally import Tally
from mammolens.evaluation.wording import AT_THRESHOLD, LABELS, main_figures

FILES = ("comparison.json", "report.html")


@dataclass(frozen=True, slots=True)
class TTest:
    """Paired over folds, two-sided. `corrected_p` allows for the folds' shared training data."""

    mean_difference: float
    t: float | None
    p: float | None
    corrected_p: float | None


@dataclass(frozen=True, slots=True)
class Difference:
    """One evaluation less the first. `note` says why there are no `figures` or no `t_tests`."""

    figures: dict[str, Estimate]
    t_tests: dict[str, TTest]
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """Both are by the name of the evaluation's folder. The first has no difference."""

    evaluations: dict[str, Evaluation]
    differences: dict[str, Difference]

    def figures(self, hit_rule: str = PROTOCOL) -> dict[str, str]:
        """The main figures that any of the evaluations has, each with its label."""
        known = {name for evaluation in self.evaluations.values() for name in evaluation.metrics}
        return {name: label for name, label in main_figures(hit_rule).items() if name in known}


def compare(folders: Sequence[Path]) -> Comparison:
    places = [folder.resolve() for folder in folders]
    if len(places) < 2:
        raise UsageError("name two or more evaluations to compare.")
    shared = os.path.commonpath([place.parent for place in places])
    evaluations: dict[str, Evaluation] = {}
    for number, (folder, place) in enumerate(zip(folders, places, strict=True), 1):
        name = place.relative_to(shared).as_posix()
        evaluations[f"{name} ({number})" if name in evaluations else name] = read_evaluation(folder)
    (_, first), *others = evaluations.items()
    return Comparison(evaluations, {name: _less(other, first) for name, other in others})


def t_test(differences: Sequence[float]) -> TTest:
    """With the correction of Nadeau and Bengio. Differences that do not vary give no test."""
    count, mean = len(differences), float(np.mean(differences))
    variance = float(np.var(differences, ddof=1))
    if variance < 1e-20:
        return TTest(mean, None, None, None)
    plain, corrected = (mean / math.sqrt(variance * (1 / count + x)) for x in (0, 1 / (count - 1)))
    p, corrected_p = (float(2 * stdtr(count - 1, -abs(t))) for t in (plain, corrected))
    return TTest(mean, plain, p, corrected_p)


def write_comparison(comparison: Comparison, out: Path, hit_rule: str = PROTOCOL) -> None:
    """Write FILES to `out`, replacing any that are there."""
    content = {
        name: {
            **evaluation.model_dump(include={"method", "standing", "notes", "metrics"}),
            "less_first": asdict(less) if (less := comparison.differences.get(name)) else None,
        }
        for name, evaluation in comparison.evaluations.items()
    }
    page = render(
        "comparison.html",
        evaluations=comparison.evaluations,
        differences=comparison.differences,
        figures=comparison.figures(hit_rule),
        rule=HIT_RULES[hit_rule],
        resamples=RESAMPLES,
        plots={
            title: svg for title, svg in _plots(comparison.evaluations, hit_rule).items() if svg
        },
    )
    for name, text in zip(FILES, (json.dumps(content, indent=1), page), strict=True):
        write_whole(out / name, text)


def _less(other: Evaluation, first: Evaluation) -> Difference:
    ours, theirs = (sorted(e.tallies, key=lambda tally: tally.image) for e in (other, first))
    if list(map(_truth, ours)) != list(map(_truth, theirs)):
        return Difference({}, {}, "Its images or their truth differ, so nothing can be paired.")
    minuend, subtrahend = Metrics(ours), Metrics(theirs)

    def differences(weights: Numbers) -> dict[str, Numbers]:
        these, those = minuend.figures(weights), subtrahend.figures(weights)
        return {name: these[name] - those[name] for name in these if name in those}

    figures = estimate(differences, [tally.patient for tally in theirs])
    if [tally.fold for tally in ours] != [tally.fold for tally in theirs]:
        return Difference(figures, {}, "Its folds differ, so there is no t-test over folds.")
    folds = list(zip(by_fold(ours).values(), by_fold(theirs).values(), strict=True))
    t_tests = {
        name: t_test([these[name] - those[name] for these, those in folds])
        for name in figures
        if folds and all(name in these and name in those for these, those in folds)
    }
    return Difference(figures, t_tests)


def _truth(tally: Tally) -> object:
    targets = sorted((tuple(target.box), target.diagnosis or "") for target in tally.targets)
    return tally.image, tally.finding, tally.malignant, targets


def _plots(evaluations: Mapping[str, Evaluation], hit_rule: str) -> dict[str, bytes | None]:
    metrics = {name: Metrics(evaluation.tallies) for name, evaluation in evaluations.items()}
    curves = {
        name: (each.detection[hit_rule], [tally.patient for tally in each.tallies])
        for name, each in metrics.items()
    }
    dice = {n: [t.overlap.dice for t in e.tallies if t.overlap] for n, e in evaluations.items()}
    with_masses = all(evaluation.metrics["masses"].value for evaluation in evaluations.values())
    drawn = {
        "FROC, with 95 % bands. A dot is the method's own threshold.": (
            plots.froc(curves) if with_masses else None
        ),
        "Dice of each image with a mass.": plots.boxes(dice, "Dice"),
    }
    for level in ("mass", "image"):
        decisions = {name: each.levels[level] for name, each in metrics.items()}
        drawn[f"ROC for malignancy, by {level}."] = plots.roc(decisions)
    folds = {name: by_fold(evaluation.tallies) for name, evaluation in evaluations.items()}
    keys = {under(hit_rule, name): LABELS[name] for name in AT_THRESHOLD}
    for key, label in (keys | {name: LABELS[name] for name in ("dice", "mass_auc")}).items():
        samples = {n: [f[key] for f in own.values() if key in f] for n, own in folds.items()}
        drawn[f"{label}, over the folds."] = plots.boxes(samples, label)
    return drawn
