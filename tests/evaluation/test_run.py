"""`mammolens evaluate` from end to end."""

import csv
import json
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.manifest import write_manifest
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.answers import Answer, Answers
from mammolens.evaluation.counting import count
from mammolens.evaluation.record import read_evaluation
from mammolens.evaluation.run import evaluate
from mammolens.evaluation.selection import select
from mammolens.mass import Mass
from mammolens.outputs.jsonl import read_results
from mammolens.result import Result

STRAY = Mass(0.7, 0.9, (2, 2, 20, 20))


@pytest.fixture
def scored(run, manifest, store, tmp_path):
    def score(results, *options, manifest=manifest):
        out = tmp_path / "out"
        done = run("evaluate", manifest, "--results", store(results), "-o", out, *options)
        return done, out

    return score


def test_the_truth_itself_scores_perfectly(scored, cases, perfect, values):
    done, out = scored(map(perfect, cases))
    assert done.exit_code == 0
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["sens@0.5"] == {"value": 1, "low": 1, "high": 1}
    assert all(each["low"] <= each["value"] <= each["high"] for each in metrics.values())
    ours = values(out)
    assert ours["dice"] > 0.99
    names = "mass_auc", "image_auc", "breast_auc", "study_specificity", "iou-0.5/f1", "mass_kappa"
    assert [ours[name] for name in names] == [1] * len(names)
    assert (ours["images"], ours["masses_rated"], ours["marks_per_clear_image"]) == (6, 4, 0)
    assert "cuts the FROC curve short" not in done.output


def test_failed_refused_and_missing_images_are_misses_and_never_clear(
    scored, cases, perfect, values
):
    tested = [case for case in cases if case.split == "test"]
    sick, clear = ([c for c in tested if bool(c.masses) == has] for has in (True, False))
    results = [
        *map(perfect, sick[2:]),
        Result(str(sick[0].image), "unsupported", "it is a volume."),
        Result(str(clear[0].image), "error", "caf\udce9.dcm ends early."),
        perfect(clear[1], masses=(STRAY,)),
    ]
    done, out = scored(results)
    ours = values(out)
    assert done.exit_code == 1
    assert (ours["not_analysed"], ours["sens@1.0"], ours["marks_per_clear_image"]) == (3, 0.5, 1)
    assert ours["dice"] == pytest.approx(0.5, abs=0.01)
    with (out / "images.csv").open() as file:
        rows = {row["image"]: row for row in csv.DictReader(file)}
    statuses = [rows[case.image.name]["status"] for case in (*sick[:2], clear[0])]
    assert statuses == ["unsupported", "missing", "error"]
    assert [rows[case.image.name]["false_marks"] for case in clear] == ["", "1"]


def test_says_when_scores_were_cut_and_truth_was_assisted(scored, cases, perfect, tmp_path):
    helped = [replace(case, columns={"assisted": "Yes"}) for case in cases]
    write_manifest(tmp_path / "helped.csv", helped)
    results = (perfect(case, min_score=0.5) for case in cases)
    done, out = scored(results, manifest=tmp_path / "helped.csv")
    for text in (done.output, (out / "report.html").read_text()):
        assert "stop at 0.5, which cuts the FROC curve short at 0.00" in text
        assert "The truth of 6 of 6 images was drawn with" in text


def test_images_with_a_diagnosis_alone_stay_out_of_detection(
    scored, cases, perfect, values, tmp_path
):
    bare = replace(cases[0], finding="unannotated", masses=(), diagnosis="benign", split="test")
    write_manifest(tmp_path / "mixed.csv", [bare, *(c for c in cases if c.split == "test")])
    _, out = scored(map(perfect, cases), manifest=tmp_path / "mixed.csv")
    ours = values(out)
    assert (ours["fp_per_image"], ours["image_fp"], ours["image_tn"]) == (0, 1, 4)


def test_clear_images_alone_give_a_report(scored, cases, perfect, values, tmp_path):
    write_manifest(tmp_path / "clear.csv", [case for case in cases if not case.masses])
    _, out = scored(map(perfect, cases), "--split", "all", manifest=tmp_path / "clear.csv")
    assert values(out)["marks_per_clear_image"] == 0
    assert "dice" not in values(out)


def test_results_for_another_size_are_refused(scored, cases, perfect):
    with pytest.raises(MammolensError, match=r"the answer from .* has 64 x 64\. Give each"):
        scored(perfect(case, width=64, height=64) for case in cases)


@pytest.mark.parametrize("others", [(), (TrueMass(box=(1, 1, 9, 9)),)])
def test_true_mask_of_another_size_is_refused_though_the_result_states_none(
    scored, cases, perfect, tmp_path, others
):
    cv2.imwrite(tmp_path / "small.png", np.eye(64, dtype=np.uint8))
    case = replace(cases[0], split="test", masses=(TrueMass(tmp_path / "small.png"), *others))
    write_manifest(tmp_path / "one.csv", [case])
    with pytest.raises(MammolensError, match="the image has 336 x 448, its true mask has 64 x 64"):
        scored([perfect(cases[0])], manifest=tmp_path / "one.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split", "holdout"], "Choose a --split from: test, train, val, all"),
        (["--model", "shipped"], "only one of"),
        (["--hit-rule", "near"], "Choose from: iou-0.2"),
        (["--by", "colour"], "no column 'colour'"),
    ],
)
def test_wrong_usage_names_the_choices(scored, options, message):
    with pytest.raises(UsageError, match=message):
        scored([], *options)


def test_a_report_in_the_folder_is_not_replaced(scored, manifest, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("from predict")
    with pytest.raises(UsageError, match=r"already holds report\.html"):
        scored([])
    with pytest.raises(UsageError, match="already holds"):
        evaluate(select(manifest, "test"), Answers("any", lambda _: None), tmp_path / "out")
    assert (tmp_path / "out/report.html").read_text() == "from predict"


def test_a_model_is_run_and_a_broken_file_costs_one_image(
    run, cases, knowing_model, values, tmp_path
):
    tested = [case for case in cases if case.split == "test" and case.masses]
    broken = replace(tested[0], image=tmp_path / "broken.png")
    broken.image.write_bytes(tested[0].image.read_bytes()[:500])
    write_manifest(tmp_path / "few.csv", [broken, *tested[1:]])
    out = tmp_path / "out"
    done = run("evaluate", tmp_path / "few.csv", "--model", knowing_model, "-o", out)
    assert done.exit_code == 1
    assert [r.status for r in read_results(out / "results.jsonl")] == ["error", "ok", "ok", "ok"]
    assert 0 < values(out)["sens@1.0"] <= 0.75
    assert values(out)["seconds_per_image"] > 0
    assert read_evaluation(out).standing.statement.startswith("Only partly checked")


def test_memory_does_not_grow_with_the_number_of_large_images(tmp_path):
    mask = np.zeros((1000, 1000), np.uint8)
    mask[100:200, 100:200] = 255
    cv2.imwrite(tmp_path / "mask.png", mask)
    case = Case(tmp_path / "a.png", "p", "mass", (TrueMass(tmp_path / "mask.png"),))
    answers = Answers("any", lambda _: Answer(Result("a", "ok", masses=(STRAY,))))
    tracemalloc.start()
    tallies = count([case] * 100, answers)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(tallies) == 100
    assert peak < 64 * mask.size


def test_report_opens_offline_with_its_pictures_and_keeps_text_as_text(
    scored, cases, perfect, program, tmp_path
):
    hostile = "<img src=x onerror=alert(1)> $x^{"
    write_manifest(tmp_path / "m.csv", [replace(c, columns={"site": hostile}) for c in cases])
    results = [perfect(c, masses=(STRAY,)) if c.view == "CC" else perfect(c) for c in cases]
    options = "--by", "Site", "--hit-rule", "iou-0.5"
    done, out = scored(results, *options, manifest=tmp_path / "m.csv")
    assert "iou-0.5/sensitivity" in done.output
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((out / "report.html").as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator(".pair img").count() == 5
        assert page.locator(".gallery img").count() == 2 + 3
        assert page.locator(".gallery b").first.inner_text() == "malignant, no candidate hits it"
        assert page.locator(".groups tbody th").last.inner_text() == hostile
