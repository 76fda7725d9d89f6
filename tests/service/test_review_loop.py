"""Predict, correct, export, fine-tune, evaluate: by the guide, with the shipped model."""

import json
import shlex

import cv2
from reviewing import marks_of, open_case, save, serving
from shell_examples import run_shell, shell_examples

from mammolens.batch.workers import Workers
from mammolens.datasets.synthetic import BENIGN, MALIGNANT, draw_view, to_dicom
from mammolens.mass import box_iou


def correct(marks, mass):
    """As a reader who knows the truth: keep the mark on the mass, or else draw one."""
    for mark in marks:
        mark["decision"] = "rejected"
    if mass:
        [edge], _ = cv2.findContours(
            mass.mask.astype("uint8"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        hit = next((mark for mark in marks if box_iou(mark["box"], mass.box) > 0.2), None)
        if hit is None:
            marks.append(hit := {"found_by": "reader", "box": list(map(float, mass.box))})
        outline = (edge[:, 0] + 0.5).tolist()
        hit |= {"decision": "accepted", "diagnosis": mass.diagnosis}
        hit |= {"outline": outline, "outlined_by": "reader"}


def test_corrections_fine_tune_the_shipped_model(cli, tmp_path):
    def run(*arguments):
        done = cli(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def review(name, patients, results, reviews):
        truth = {}
        (tmp_path / name).mkdir()
        for seed, lesions in patients.items():
            drawn = draw_view(seed, lesions=lesions)
            to_dicom(drawn).save_as(tmp_path / name / f"{seed}.dcm")
            truth[f"{seed}.dcm"] = next(iter(drawn.masses), None)
        run("predict", name, "-o", results)
        with (
            Workers(cores=1) as workers,
            serving(tmp_path / results, tmp_path / reviews, workers) as client,
        ):
            for file, mass in truth.items():
                case = open_case(client, file)
                correct(marks_of(case, file), mass)
                save(client, case, finish=True).raise_for_status()
            return client.post("exports").json()["manifest"]

    serve, check, train = shell_examples("review.md")[1].splitlines()
    _, _, results, _, reviews = shlex.split(serve, comments=True)
    review("learnt", {1: [MALIGNANT], 2: [BENIGN], 3: [MALIGNANT], 4: []}, results, reviews)
    run_shell(f"{check}\n{train} --minutes 0.02", tmp_path)
    unseen = review("unseen", {5: [MALIGNANT], 6: [BENIGN]}, "unseen-marks", "unseen-reviews")
    said = run("evaluate", unseen, "--split", "all", "--model", "tuned", "-o", "scores")
    assert json.loads((tmp_path / "scores/metrics.json").read_text())["dice"]["value"] > 0.2
    assert "drawn with a model's marks in view" in " ".join(said.split())
