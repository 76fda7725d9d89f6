"""Answers from outside: MATLAB, a published FROC curve, and the protocol's reference scorer."""

import csv
import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from mammolens.datasets.manifest import read_manifest
from mammolens.evaluation.decisions import read_off
from mammolens.evaluation.detection import Detection
from mammolens.evaluation.matching import HIT_RULES
from mammolens.evaluation.pixels import boundary_f1
from mammolens.evaluation.tally import Tally, Target
from mammolens.mass import Mass
from mammolens.result import Result

# fmt: off
MATLAB = {
    ("crf_1", "gt_1"): {2: 0.6861, 4: 0.7343, 9: 0.7076, 10: 0.8700, 11: 0.6437, 12: 0.9324,
                        13: 1.0, 14: 0.3448, 15: 0.9863},
    ("pred_0", "gt_0"): {2: 0.7114, 3: 0.6259, 7: 0.1463, 8: 0.7828, 9: 0.8175, 15: 0.6070,
                         17: 0.7602, 1: None, 10: None, 18: None},
}
# fmt: on


@pytest.mark.parametrize("names", MATLAB)
def test_boundary_f1_is_matlabs(shared_data, names):
    marked, true = (cv2.imread(shared_data / f"samples/metric-checks/{n}.png", 0) for n in names)
    ours = {label: boundary_f1(marked == label, true == label, 2) for label in MATLAB[names]}
    assert ours == pytest.approx(MATLAB[names], abs=5e-5)


@pytest.mark.parametrize(
    ("rule", "found"),
    [("centre", [72, 82, 85, 88]), ("iou-0.2", [71, 81, 84, 85]), ("iou-0.5", [64, 72, 75, 75])],
)
def test_froc_of_ribli_et_al(shared_data, rule, found):
    def rows(name):
        with (shared_data / "samples/metric-checks" / name).open() as file:
            for row in csv.DictReader(file, delimiter="\t"):
                box = tuple(float(row[corner]) for corner in ("x0", "y0", "x1", "y1"))
                yield row.get("fn") or row["filename"], float(row.get("score", 0)), box

    truths = list(rows("froc_truth.tsv"))
    marks = sorted(rows("froc_predictions.tsv"), key=lambda row: -row[1])
    names = sorted({name for name, _, _ in truths + marks})
    tallies = [
        Tally(
            *(name, 0, 0, "mass"),
            targets=tuple(Target(box) for own, _, box in truths if own == name),
            marks=tuple(Mass(score, None, box) for own, score, box in marks if own == name),
        )
        for name in names + [""] * (410 - len(names))
    ]
    detection = Detection(tallies, replace(HIT_RULES[rule], forgives_repeats=True))
    (shares,) = read_off(*detection.froc(np.ones((1, 410))), [0.1, 0.3, 0.5, 1.0])
    assert 91 * shares == pytest.approx(found)


def perturbed(case, outlines, mark, random):
    """The truth moved, scaled, repeated and mixed with strays, with tied scores and bare boxes."""
    if random.random() < 0.03:
        return Result(str(case.image), "error", "the pixel data ends early.")
    masses = []
    for outline, true in zip(outlines(case), case.masses, strict=True):
        middle, size = outline.mean(axis=0), np.ptp(outline, axis=0)
        for _ in range(random.choice([0, 1, 2], p=[0.1, 0.8, 0.1])):
            moved = (outline - middle) * random.uniform(0.6, 1.4) + random.normal(middle, size / 8)
            rating = random.beta(*((4, 2) if true.diagnosis == "malignant" else (2, 3)))
            masses.append(mark(moved, round(random.beta(3, 1.2), 2), rating))
    for _ in range(random.poisson(3)):
        ring = cv2.ellipse2Poly(random.integers(100, 450, 2).tolist(), (30, 22), 0, 0, 360, 20)
        masses.append(mark(ring + 0.3, round(random.beta(1, 3), 2), random.beta(2, 4)))
    masses = [replace(mass, outline=None) if random.random() < 0.1 else mass for mass in masses]
    return Result(str(case.image), "ok", masses=tuple(masses), threshold=0.5, min_score=0.01)


@pytest.mark.parametrize(("data_set", "split"), [("cbis-ddsm", "val"), ("dmid", "train")])
def test_protocol_agrees_with_the_reference_scorer(
    shared_data, data_set, split, outlines, mark, store, run, values, tmp_path
):
    manifest, random = shared_data / data_set / "manifest.csv", np.random.default_rng(0)
    cases = [case for case in read_manifest(manifest) if case.split == split]
    results = store(perturbed(case, outlines, mark, random) for case in cases)
    scorer = [sys.executable, shared_data.parent / "tools/score.py", manifest, split, results]
    reference = json.loads(subprocess.run(scorer, capture_output=True, timeout=600).stdout)
    run("evaluate", manifest, "--split", split, "--results", results, "-o", tmp_path / "out")
    ours = values(tmp_path / "out")
    assert reference["not_analysed"] > 0
    assert {name: ours[name] for name in reference} == pytest.approx(reference, abs=0.0006)
