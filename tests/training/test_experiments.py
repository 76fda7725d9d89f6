"""Each experiment's path, on a few synthetic images with two steps of the smallest networks."""

import json
import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from mammolens.analysis.model_folder import load_model, read_card
from mammolens.analysis.prediction import judge
from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.synthetic import write_data_set
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.answers import Answer, Answers
from mammolens.evaluation.record import read_evaluation
from mammolens.imaging.reading import read_mammogram
from mammolens.mass import Mass
from mammolens.result import Result
from mammolens.training.checkpoint import read_position
from mammolens.training.experiments import paper1, paper2
from mammolens.training.experiments.bench import Bench
from mammolens.training.experiments.published_protocol import published_protocol, times_iou
from mammolens.training.recipe import read_recipe
from mammolens.training.run import Training

TINY = (
    "framing.size=64",
    "detector.pretrained=false",
    "detector.network.width=2",
    "detector.schedule.batch=2",
    "vanilla-unet:detector.network.levels=2",
    "unet-cad:detector.network.levels=1",
    "unet-cad:examiner.network.width=2",
    "unet-cad:examiner.inference.side=32",
    "faster-rcnn:detector.network.encoder=test_resnet",
    "retinanet:detector.network.encoder=test_resnet",
)
OUTLINES_ONLY = (*TINY, "unet-cad:examiner=none")


def analyse(model, cases):
    analyser = load_model(model, threads=1)
    return (judge(analyser, read_mammogram(case.image), str(case.image), 0) for case in cases)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    path = write_data_set(tmp_path_factory.mktemp("data") / "drawn", patients=12, rows=320)
    write_manifest(path, [case for case in read_manifest(path) if case.view == "CC"])
    return path


@pytest.fixture
def bench(manifest, tmp_path):
    return Bench([manifest], tmp_path, analyse, steps=2, folds=2, changes=TINY, device="cpu")


def test_comparison_sets_a_box_detector_beside_region_growing(bench, manifest):
    bench = replace(bench, tests=[manifest], only=["faster-rcnn", "region-growing"])
    summary = paper1.comparison(bench)
    assert "| faster-rcnn " in summary.text
    assert "no figure here is that of a converged network" in summary.path.read_text()
    assert not summary.incomplete
    assert read_evaluation(bench.folder / "evaluations/drawn/faster-rcnn").standing.kind == (
        "independent"
    )
    compared = json.loads((bench.folder / "paper1-comparison/drawn/comparison.json").read_text())
    assert "dice" in compared["region-growing"]["less_first"]["figures"]
    assert paper1.comparison(replace(bench, analyse=None)).text == summary.text
    with pytest.raises(UsageError, match="another --steps"):
        paper1.comparison(replace(bench, steps=3))


def test_ablation_takes_as_many_steps_as_the_timed_run(bench, manifest):
    name = "vanilla-unet-128-pixels"
    paper1.ablations(replace(bench, tests=[manifest], steps=None, minutes=0.001, only=[name]))
    whole, larger = (bench.folder / "runs" / run for run in ("vanilla-unet", name))
    assert len({read_position(run / "detector.safetensors").step for run in (whole, larger)}) == 1
    assert [read_card(run / "model").framing.size for run in (whole, larger)] == [64, 128]


def test_one_ablation_of_known_steps_needs_no_other_run(bench, manifest):
    name = "vanilla-unet-no-dropout"
    summary = paper1.ablations(replace(bench, tests=[manifest], only=[name]))
    assert [run.name for run in (bench.folder / "runs").iterdir()] == [name]
    assert re.search(rf"runs/{name}/detector \| 2 ", summary.text)


def test_film_run_gives_a_model_that_rates_and_never_meets_the_test_split(bench, manifest):
    paper2.film(replace(bench, folds=3))
    everyone = read_manifest(manifest)
    tested = {case.patient for case in everyone if case.split == "test"}
    used = read_manifest(bench.folder / "film/data/drawn/manifest.csv")
    assert not tested & {case.patient for case in used}
    analyser = load_model(bench.folder / "film/unet-cad-x8/run")
    masses = analyser.analyse(read_mammogram(everyone[0].image))
    assert masses
    assert all(0 < mass.malignancy < 1 for mass in masses)
    assert (analyser.card.threshold, analyser.card.score_calibration.slope) == (0.3, 1)


def test_published_protocol_resumes_and_says_everywhere_that_it_leaks(bench):
    def interrupt(work, done, figures):
        if "fold-2/run: Training" in work:
            raise KeyboardInterrupt

    bench = replace(bench, changes=OUTLINES_ONLY)
    honest = paper2.folds(replace(bench, only=["unet-cad-x8", "unet-cad-x1"]))
    with pytest.raises(KeyboardInterrupt):
        published_protocol(replace(bench, watch=interrupt))
    summary = published_protocol(bench)
    assert "LEAKS" not in honest.text
    assert re.search(r"t-tests, less unet-cad-x8\n\n.*\n.*\n\| unet-cad-x1 \| [+-]0", honest.text)
    by_fold = honest.text.partition("## By fold")[2]
    assert re.findall(r"\| unet-cad-x(.) \| (\d) ", by_fold) == list(product("81", "12"))
    assert "LEAKS-3" in summary.text
    folder = bench.folder / "published-protocol-LEAKS"
    folds = {}
    for case in read_manifest(folder / "copies-LEAKS/manifest.csv"):
        folds.setdefault(case.patient, []).append(case.columns["fold"])
    assert all(len(own) == 8 for own in folds.values())
    assert any(len(set(own)) > 1 for own in folds.values())
    outputs = "*.html", "*.csv", "*.jsonl", "evaluation.json", "comparison.json", "model.json"
    for name in (*outputs, "metrics.json"):
        files = list(folder.rglob(name))
        assert files
        assert all("LEAKS" in file.read_text() for file in files)
    figures = json.loads(files[0].read_text())
    assert {tuple(figure) for figure in figures.values()} == {("value", "low", "high")}


def test_confidence_times_iou_removes_false_marks():
    case = Case(Path("a.png"), "p", "mass", (TrueMass(box=(0, 0, 10, 10)),))
    marks = Mass(0.9, None, (50, 50, 60, 60)), Mass(0.8, None, (0, 0, 10, 5))
    answers = Answers("any", lambda _: Answer(Result("a.png", "ok", masses=marks)))
    assert [mass.score for mass in times_iou(answers).find(case).result.masses] == [0, 0.4]


@pytest.mark.parametrize(("full", "steps"), [(False, 300), (True, None)])
def test_paper_2_gives_every_method_the_same_images_and_steps(bench, full, steps):
    bench = replace(bench, full=full, steps=None, changes=())
    methods = "unet-cad-x8", "unet-cad-x1", "faster-rcnn", "retinanet"
    recipes = [paper2.method_recipe(bench, name) for name in methods]
    assert {(r.framing.size, r.detector.schedule.steps) for r in recipes} == {(224, steps)}
    assert [r.detector.augmentation.copies for r in recipes] == [8, 1, 8, 8]
    assert recipes[2].detector.network == read_recipe("faster-rcnn").detector.network


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"tests": ()}, "--test"),
        ({"only": ["yolo"]}, "choose from vanilla-unet"),
        ({"changes": ["yolo:framing.size=64"]}, "no method is called yolo"),
        ({"changes": ["framing.size=100"]}, "multiple of 32"),
    ],
)
def test_wrong_request_is_refused_before_anything_is_written(bench, manifest, wrong, cause):
    with pytest.raises(UsageError, match=cause):
        paper1.comparison(replace(bench, **{"tests": [manifest], **wrong}))
    assert not list(bench.folder.iterdir())


def test_region_growing_trains_into_the_built_in_model(manifest, tmp_path):
    model = Training(read_recipe("region-growing"), [manifest], tmp_path).run()
    assert load_model(model).version == load_model("region-growing").version


def test_recipe_that_rates_is_refused_without_both_diagnoses(manifest, tmp_path):
    benign = [
        replace(case, masses=tuple(replace(mass, diagnosis="benign") for mass in case.masses))
        for case in read_manifest(manifest)
    ]
    write_manifest(tmp_path / "manifest.csv", benign)
    with pytest.raises(MammolensError, match="no training mass is malignant"):
        Training(read_recipe("retinanet"), [tmp_path / "manifest.csv"], tmp_path / "run").run()


def test_model_that_marks_nothing_is_given_to_an_experiment_but_not_to_a_user(bench, manifest):
    recipe = replace(bench, changes=OUTLINES_ONLY).recipe("unet-cad", "unet-cad")
    run = bench.folder / "run"
    with pytest.raises(MammolensError, match=r"marks nothing on any of the [1-9]"):
        Training(recipe, [manifest], run).run()
    with pytest.raises(MammolensError):
        load_model(run)
    assert read_position(run / "detector.safetensors").step == 2
    assert load_model(bench.train(recipe, [manifest], run, None)).card.name == "unet-cad"
