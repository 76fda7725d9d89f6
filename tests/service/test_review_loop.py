"""Predict, correct, export, fine-tune, evaluate: with the real commands and the shipped model."""

import json

import cv2
from reviewing import marks_of, open_case, save, serving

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

    def review(name, patients):
        truth = {}
        (tmp_path / name).mkdir()
        for seed, lesions in patients.items():
            drawn = draw_view(seed, lesions=lesions)
            to_dicom(drawn).save_as(tmp_path / name / f"{seed}.dcm")
            truth[f"{seed}.dcm"] = next(iter(drawn.masses), None)
        run("predict", name, "-o", f"{name}-marks")
        results, reviews = tmp_path / f"{name}-marks", tmp_path / f"{name}-reviews"
        with Workers(cores=1) as workers, serving(results, reviews, workers) as client:
            for file, mass in truth.items():
                case = open_case(client, file)
                correct(marks_of(case, file), mass)
                save(client, case, finish=True).raise_for_status()
            return client.post("exports").json()["manifest"]

    learnt = review("learnt", {1: [MALIGNANT], 2: [BENIGN], 3: [MALIGNANT], 4: []})
    run("data", "check", learnt)
    run("train", "mammolens", "--from", "shipped", "--minutes", 0.02, "--data", learnt, "-o", "run")
    unseen = review("unseen", {5: [MALIGNANT], 6: [BENIGN]})
    said = run("evaluate", unseen, "--split", "all", "--model", "run", "-o", "scores")
    assert json.loads((tmp_path / "scores/metrics.json").read_text())["dice"]["value"] > 0.2
    assert "drawn with a model's marks in view" in " ".join(said.split())
