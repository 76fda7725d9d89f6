"""The HTML report of one evaluation."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence

from mammolens.evaluation import plots
from mammolens.evaluation.bootstrap import RESAMPLES
from mammolens.evaluation.gallery import Picture
from mammolens.evaluation.groups import GROUP_FIGURES
from mammolens.evaluation.matching import HIT_RULES, PROTOCOL
from mammolens.evaluation.metrics import Metrics, by_fold, under
from mammolens.evaluation.pages import render
from mammolens.evaluation.record import Evaluation


def render_report(
    evaluation: Evaluation,
    metrics: Metrics,
    pictures: Mapping[str, Sequence[Picture]],
    hit_rule: str = PROTOCOL,
) -> str:
    tallies, folds = evaluation.tallies, by_fold(evaluation.tallies)
    rules = {name: HIT_RULES[name] for name in (hit_rule, *HIT_RULES)}
    patients = [tally.patient for tally in tallies]
    curves = {name: (metrics.detection[name], patients * (name == hit_rule)) for name in rules}
    marks, masses = metrics.detection[PROTOCOL].marks, metrics.levels["mass"]
    drawn = {
        "froc": plots.froc(curves) if evaluation.metrics["masses"].value else None,
        "iou": plots.histogram(metrics.segmentation.iou, "IoU of an image"),
        "roc": plots.roc({f"by {level}": each for level, each in metrics.levels.items()}),
        "score": plots.reliability(marks, "Score", "Share of marks that hit a mass"),
        "malignancy": metrics.rates_malignancy
        and plots.reliability(masses, "Malignancy", "Share of masses that are malignant"),
    }
    return render(
        "evaluation.html",
        evaluation=evaluation,
        metrics=evaluation.metrics,
        rules=rules,
        hit_rule=hit_rule,
        under=under,
        resamples=RESAMPLES,
        accounts=_accounts(evaluation),
        failed=[tally for tally in tallies if not tally.analysed],
        levels={level: len(each) for level, each in metrics.levels.items() if len(each)},
        plots=drawn,
        group_figures=GROUP_FIGURES,
        folds=folds,
        over_folds=_over_folds(folds),
        pictures=pictures,
    )


def _accounts(evaluation: Evaluation) -> list[tuple[str, int, int | None, str]]:
    """What became of every image: a heading, its images, their masses, and how they count."""
    images: Counter[str] = Counter()
    masses: Counter[str] = Counter()
    for tally in evaluation.tallies:
        kind = tally.finding if tally.analysed else tally.outcome
        images[kind] += 1
        masses[kind] += len(tally.targets)
    missed = "Its masses are misses; it is never clear"
    headings = {
        "mass": ("Included, with masses", "In all figures"),
        "none": ("Included, free of masses", "False marks; image, breast and study figures"),
        "unannotated": ("Included, diagnosis only", "Image, breast and study figures"),
        "unsupported": ("Refused by the method", missed),
        "error": ("Failed", missed),
        "missing": ("No result", missed),
    }
    return [
        *((title, images[kind], masses[kind], how) for kind, (title, how) in headings.items()),
        ("Refused: the model has met the patient", evaluation.left_out, None, "In no figure"),
    ]


def _over_folds(folds: Mapping[str, Mapping[str, float]]) -> dict[str, tuple[float, float]]:
    """The mean and standard deviation of each figure that every fold has."""
    names = set.intersection(*map(set, folds.values())) if folds else ()
    values = {name: [fold[name] for fold in folds.values()] for name in names}
    return {name: (statistics.mean(v), statistics.stdev(v)) for name, v in values.items()}
