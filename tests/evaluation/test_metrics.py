"""The metrics against scikit-learn, hand-made cases, and properties that any data must have."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sklearn

from mammolens.evaluation.bootstrap import estimate, weighted_mean
from mammolens.evaluation.decisions import Decisions
from mammolens.evaluation.matching import FALSE, HIT_RULES, IGNORED
from mammolens.evaluation.metrics import Metrics
from mammolens.evaluation.pixels import boundary_f1, overlap
from mammolens.evaluation.tally import Tally, Target
from mammolens.mass import Mass

BOX, FAR = (10, 10, 30, 30), (60, 60, 80, 80)
SEEDS = range(8)


def square(x, y, side, shape=(40, 40)):
    mask = np.zeros(shape, bool)
    mask[y : y + side, x : x + side] = True
    return mask


def random_tallies(seed, images=40):
    random = np.random.default_rng(seed)

    def box():
        x, y = random.integers(0, 25, 2).tolist()
        return x, y, x + int(random.integers(10, 25)), y + int(random.integers(10, 25))

    def one(image):
        count, failed = random.integers(3), random.random() < 0.1
        targets = tuple(Target(box(), random.choice(["benign", "malignant"])) for _ in range(count))
        scores = np.sort(random.integers(1, 10, 0 if failed else random.integers(5)))[::-1] / 10
        marked, true = (square(*random.integers(1, 15, 3)) for _ in range(2))
        return Tally(
            *(str(image), image // 4, image // 4, "mass" if targets else "none"),
            malignant=any(target.diagnosis == "malignant" for target in targets),
            targets=targets,
            marks=tuple(Mass(score, random.random(), box()) for score in scores),
            outcome="error" if failed else "ok",
            threshold=0.5,
            overlap=overlap(marked & (not failed), true) if targets else None,
            side="LR"[image % 2],
        )

    return [one(image) for image in range(images)]


def view(malignant, score=None, *, study=0, side="L", **changes):
    marks = () if score is None else (Mass(score, 0.9, BOX),)
    return Tally(
        "a", study, study, "unannotated", malignant, (), marks, threshold=0.5, side=side, **changes
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_weighted_decisions_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth = random.random(60) < 0.4
    scores, weights = np.round((random.random(60) + truth / 3) * 0.7, 1), random.integers(0, 4, 60)
    called, given = scores >= 0.5, {"sample_weight": weights}
    decisions = Decisions.of(zip(range(60), scores, truth, called, strict=True))
    row = weights[None].astype(float)
    ours = {**decisions.ratios(row), "auc": decisions.auc(row), "brier": decisions.brier(row)}
    specificity = sklearn.recall_score(~truth, ~called, **given)
    assert {name: value[0] for name, value in ours.items()} == pytest.approx(
        {
            "auc": sklearn.roc_auc_score(truth, scores, **given),
            "brier": sklearn.brier_score_loss(truth, scores, **given),
            "sensitivity": sklearn.recall_score(truth, called, **given),
            "specificity": specificity,
            "fpr": 1 - specificity,
            "accuracy": sklearn.accuracy_score(truth, called, **given),
            "precision": sklearn.precision_score(truth, called, **given),
            "f1": sklearn.f1_score(truth, called, **given),
            "mcc": sklearn.matthews_corrcoef(truth, called, **given),
            "kappa": sklearn.cohen_kappa_score(truth, called, **given),
        }
    )


def test_pooled_pixel_figures_agree_with_scikit_learn():
    pairs = [(square(5, 5, 10), square(8, 6, 12)), (square(0, 0, 0), square(3, 3, 20))]
    ours = Metrics([Tally("a", 0, 0, "mass", overlap=overlap(*pair)) for pair in pairs]).values()
    marked, true = (np.ravel(masks) for masks in zip(*pairs, strict=True))
    scorers = {
        "dice": sklearn.f1_score,
        "iou": sklearn.jaccard_score,
        "accuracy": sklearn.recall_score,
    }
    for name, scorer in scorers.items():
        for end, average in (("mass", "binary"), ("class_mean", "macro"), ("weighted", "weighted")):
            assert ours[f"pixel_{name}_{end}"] == pytest.approx(
                scorer(true, marked, average=average)
            )
    assert ours["dice"] == pytest.approx((2 * 7 * 9 / (100 + 144) + 0) / 2)
    assert ours["boundary_f1"] == pytest.approx(ours["boundary_f1_mass"] / 2)
    assert ours["boundary_f1"] > 0


def test_boundary_match_is_strictly_within_the_tolerance():
    line, other = np.zeros((2, 20, 20), bool)
    line[5], other[7] = True, True
    assert (boundary_f1(line, other, 2), boundary_f1(line, other, 2.01)) == (0, 1)
    assert boundary_f1(line, np.zeros_like(line), 2) is None


@pytest.mark.parametrize("seed", SEEDS)
def test_weights_are_the_same_as_repeating_patients(seed):
    tallies, times = random_tallies(seed), np.random.default_rng(seed).integers(0, 4, 10)
    copies = [replace(t, study=(t.study, n)) for t in tallies for n in range(times[t.patient])]
    with np.errstate(invalid="ignore"):
        weighted = Metrics(tallies).figures(np.array([[times[t.patient] for t in tallies]], float))
    for name, value in Metrics(copies).values().items():
        assert weighted[name][0] == pytest.approx(value), name


@pytest.mark.parametrize("seed", SEEDS)
def test_order_of_images_does_not_matter_and_figures_keep_their_bounds(seed):
    tallies = random_tallies(seed)
    values = Metrics(tallies).values()
    assert Metrics(tallies[::-1]).values() == pytest.approx(values)
    assert (
        0 <= values["sens@0.1"] <= values["sens@0.25"] <= values["sens@0.5"] <= values["sens@1.0"]
    )
    assert values["iou"] <= values["dice"] <= 1
    assert all(-1 <= v <= 1 for name, v in values.items() if "_per_" not in name)


@pytest.mark.parametrize("seed", SEEDS)
def test_failing_on_an_image_never_raises_a_sensitivity_or_a_specificity(seed):
    tallies = random_tallies(seed)
    worse = [replace(t, outcome="error", marks=()) if t.patient % 3 == 0 else t for t in tallies]
    before, after = Metrics(tallies).values(), Metrics(worse).values()
    names = [f"{level}_{name}" for level in ("breast", "study") for name in ("auc", "specificity")]
    for name in ("sensitivity", "image_sensitivity", "image_specificity", *names):
        assert after.get(name, 0) <= before.get(name, 0) + 1e-12, name


def test_each_hit_rule_draws_its_own_line():
    marks = {"shifted": (19, 10, 39, 30), "speck": (12, 12, 15, 15), "huge": (0, 0, 42, 42)}
    hits = {
        name: [kind for kind, box in marks.items() if rule.match([box], [BOX]) == [0]]
        for name, rule in HIT_RULES.items()
    }
    assert hits == {
        "iou-0.2": ["shifted", "huge"],
        "iou-0.5": [],
        "centre-overlap": ["shifted", "speck"],
        "centre": ["shifted", "speck", "huge"],
    }


def test_a_mass_takes_one_mark():
    assert HIT_RULES["iou-0.2"].match([BOX, BOX, FAR], [FAR, BOX]) == [1, FALSE, 0]
    assert HIT_RULES["centre"].match([BOX, BOX, FAR], [BOX]) == [0, IGNORED, FALSE]


def test_tied_scores_pass_together():
    marks = Mass(0.7, None, BOX), Mass(0.7, None, FAR)
    values = Metrics([Tally("a", 0, 0, "mass", None, (Target(BOX),), marks)]).values()
    assert (values["sens@0.5"], values["sens@1.0"]) == (0, 1)


def test_failed_clear_image_is_no_clear_negative():
    marked = Tally("a", 0, 0, "none", False, marks=(Mass(0.9, 0.1, BOX),))
    values = Metrics([marked, Tally("b", 1, 1, "none", False, outcome="missing")]).values()
    assert (values["marks_per_clear_image"], values["image_specificity"]) == (1, 0.5)


def test_views_join_into_breasts_and_studies():
    tallies = [
        *(view(True, 0.9), view(True), view(False, 0.6, side="R")),
        *(view(False, study=1), view(None, 0.9, study=1, side="R")),
        *(view(False, study=2), view(True, 0.2, study=2, side=None)),
    ]
    metrics = Metrics(tallies)
    counts = metrics.counts()
    assert [counts[f"breast_{cell}"] for cell in ("tp", "fp", "fn", "tn")] == [1, 1, 0, 1]
    assert [counts[f"study_{cell}"] for cell in ("tp", "fp", "fn", "tn")] == [1, 0, 1, 0]
    assert "fp_per_image" not in metrics.values()


def test_interval_is_over_patients_and_not_over_their_images():
    own = np.random.default_rng(0).normal(0, 1, 200)
    values, patients = np.repeat(own, 4), np.repeat(np.arange(200), 4)
    (mean,) = estimate(lambda weights: {"": weighted_mean(weights, values)}, patients).values()
    assert mean.high - mean.low == pytest.approx(2 * 1.96 * own.std() / np.sqrt(200), rel=0.1)


def test_one_patient_gives_no_interval():
    assert Metrics(random_tallies(1, images=4)).estimates()["fp_per_image"].low is None
