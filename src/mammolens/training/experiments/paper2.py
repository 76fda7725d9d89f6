"""The experiments of the `unet-cad` paper, in folds of patients."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.checks import fingerprint_files, join_copies
from mammolens.datasets.manifest import read_manifest, write_manifest
from mammolens.datasets.splits import FOLD_COLUMN, patient_key, with_folds
from mammolens.errors import UsageError
from mammolens.evaluation.record import Evaluation
from mammolens.evaluation.selection import select
from mammolens.training.cross_validation import CrossValidation
from mammolens.training.experiments.bench import Bench, set_side_by_side
from mammolens.training.experiments.summary import Summary
from mammolens.training.recipe import Recipe, read_recipe

PROPOSED = "unet-cad-x8"
RULE = "iou-0.5"
DETECTION = tuple(
    f"{RULE}/{name}" for name in ("sensitivity", "precision", "f1", "fp_per_image", "sens@0.5")
)
_RATIOS = ("sensitivity", "specificity", "accuracy", "auc", "f1", "fpr", "mcc", "kappa")
DIAGNOSIS = ("masses_rated", *(f"mass_{name}" for name in _RATIOS))

_COPIES = {PROPOSED: 8, "unet-cad-x4": 4, "unet-cad-x1": 1}
_METHODS = (*_COPIES, "faster-rcnn", "retinanet")
_REDUCED_STEPS, _REDUCED_CROP = 300, 64
_FILM_SAMPLE, _REDUCED_FILM_STEPS = 1000, 1800
_TESTED = (*DETECTION, "mass_sensitivity", "mass_specificity", "mass_accuracy", "mass_auc")


def folds(bench: Bench) -> Summary:
    """Detection and diagnosis at x1, x4 and x8, against both box detectors."""
    return _all_methods(bench, "paper2-folds", mass_images(bench))


def film(bench: Bench) -> Summary:
    """The same on a sample from outside the test split. Reduced, it is x8 on one fold."""
    cases = mass_images(bench)
    tested = {patient_key(case) for case in cases if case.split == "test"}
    cases = [case for case in cases if patient_key(case) not in tested]
    cases.sort(key=lambda case: hashlib.sha256(patient_key(case).encode()).digest())
    if bench.full:
        return _all_methods(bench, "paper2-film", cases[:_FILM_SAMPLE])
    (name,) = bench.chosen([PROPOSED])
    recipe = method_recipe(bench, name, steps=_REDUCED_FILM_STEPS)
    one_fold = [
        replace(case, split="test" if case.columns[FOLD_COLUMN] == "1" else "train")
        for case in resplit(bench, cases[:_FILM_SAMPLE])
    ]
    bench.claim()
    manifest, folder = own_manifest(bench, "film", one_fold), bench.folder / "film" / name
    model = bench.train(recipe, [manifest], folder / "run", bench.minutes)
    evaluation = bench.judge(model, select(manifest, "test"), folder, RULE)
    summary = _summary(bench, "paper2-film", {name: evaluation})
    summary.add_trainings([folder], bench.cut_short)
    return summary.write()


def mass_images(bench: Bench) -> list[Case]:
    """The paper has no image without a mass."""
    if len(bench.data) > 1 or bench.tests:
        raise UsageError("this experiment divides one manifest itself. Give one --data, no --test.")
    return [case for case in read_manifest(bench.data[0]) if case.masses]


def resplit(bench: Bench, cases: Sequence[Case]) -> list[Case]:
    joined = join_copies(cases, dict(fingerprint_files(case.image for case in cases)))
    return with_folds([replace(case, split=None) for case in joined], bench.folds)


def own_manifest(bench: Bench, part: str, cases: Sequence[Case]) -> Path:
    """A manifest inside the experiment, under the data set's name. The user's stays as it is."""
    manifest = bench.folder / part / "data" / bench.data[0].resolve().parent.name / "manifest.csv"
    write_manifest(manifest, cases)
    return manifest


def method_recipe(
    bench: Bench, method: str, after: Sequence[str] = (), steps: int = _REDUCED_STEPS
) -> Recipe:
    """`steps` are those of each network in a reduced run."""
    base = "unet-cad" if method in _COPIES else "retinanet"
    stages, before = read_recipe(base).trained_stages, []
    if method in _COPIES:
        before += [f"{stage}.augmentation.copies={_COPIES[method]}" for stage in stages]
        before += [] if bench.full else [f"examiner.inference.side={_REDUCED_CROP}"]
    elif method != base:
        # The recipe of this name follows the other paper, so only its network is taken.
        network = read_recipe(method).detector.model_dump()["network"]
        before += [f"detector.network.{key}={value}" for key, value in network.items()]
    if not bench.full:
        before += [f"{stage}.schedule.steps={steps}" for stage in stages]
    return bench.recipe(method, base, before, after)


def cross_validate(bench: Bench, recipe: Recipe, manifest: Path, folder: Path) -> Evaluation:
    return CrossValidation(
        recipe,
        manifest,
        folder,
        bench.analyse,
        minutes=bench.minutes,
        seed=bench.seed,
        device=bench.device,
        watch=bench.watching(recipe.name),
    ).run()


def _all_methods(bench: Bench, experiment: str, cases: Sequence[Case]) -> Summary:
    recipes = {name: method_recipe(bench, name) for name in bench.chosen(_METHODS)}
    cases, part = resplit(bench, cases), experiment.removeprefix("paper2-")
    bench.claim()
    manifest = own_manifest(bench, part, cases)
    folders = [bench.folder / part / name for name in recipes]
    evaluations = {f.name: cross_validate(bench, recipes[f.name], manifest, f) for f in folders}
    summary = _summary(bench, experiment, evaluations)
    differences = set_side_by_side(folders, bench.folder / experiment, RULE)
    summary.add_t_tests(folders[0].name, _TESTED, differences)
    summary.add_folds(_TESTED, evaluations)
    summary.add_trainings(folders, bench.cut_short)
    return summary.write()


def _summary(bench: Bench, experiment: str, evaluations: dict[str, Evaluation]) -> Summary:
    summary = Summary(bench.folder / f"{experiment}.md")
    metrics = {name: evaluation.metrics for name, evaluation in evaluations.items()}
    summary.add_figures("Detection", ("images", *DETECTION), metrics)
    summary.add_figures("Diagnosis", DIAGNOSIS, metrics)
    return summary
