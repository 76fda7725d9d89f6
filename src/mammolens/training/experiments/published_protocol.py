"""What the `unet-cad` paper's protocol is worth. It leaks, on purpose, and only here.

Its three aids are added one at a time to the same method split by patient.
"""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np

from mammolens.atomic import write_whole
from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.manifest import write_manifest
from mammolens.datasets.splits import FOLD_COLUMN
from mammolens.evaluation.answers import Answer, Answers
from mammolens.evaluation.bootstrap import Estimate
from mammolens.evaluation.independence import Standing
from mammolens.evaluation.matching import HIT_RULES
from mammolens.evaluation.metrics import Metrics
from mammolens.evaluation.record import Evaluation
from mammolens.evaluation.run import evaluate
from mammolens.evaluation.selection import Selection
from mammolens.evaluation.truth import read_truth
from mammolens.imaging.framing import WholeFraming
from mammolens.mammogram import Pixels
from mammolens.mass import box_iou
from mammolens.training.checkpoint import read_position
from mammolens.training.copies import copy_pose
from mammolens.training.curves import write_curves
from mammolens.training.examples import prepare_examples
from mammolens.training.experiments import paper2
from mammolens.training.experiments.bench import Bench, set_side_by_side
from mammolens.training.experiments.paper1 import WITH_AND_WITHOUT_BACKGROUND
from mammolens.training.experiments.summary import Summary
from mammolens.training.paper_stages import TurnedCopies
from mammolens.training.recipe import Recipe

_NAME = "published-protocol-LEAKS"
_HONEST = "by patient"
_AUGMENTED_FIRST = "LEAKS-1-augmented-before-splitting"
_TIMES_IOU = "LEAKS-2-confidence-times-iou"
_CORRECT_ONLY = "LEAKS-3-only-correct-detections-rated"
_LEAKS = (
    "The published protocol LEAKS: mirrored and turned copies of the test images are trained on. "
    "Its figures say nothing about new patients."
)
_USES_TRUTH = "Each score is multiplied by its box's IoU with the truth, which no user has."
_STORED = WholeFraming(size=512)


def published_protocol(bench: Bench) -> Summary:
    (method,) = bench.chosen([paper2.PROPOSED])
    honest = paper2.method_recipe(bench, method)
    on_copies = [f"{stage}.augmentation.copies=1" for stage in honest.trained_stages]
    leaking = paper2.method_recipe(bench, method, [*on_copies, f"name=unet-cad-{_NAME}"])
    cases = paper2.resplit(bench, paper2.mass_images(bench))
    bench.claim()
    folders = {_HONEST: bench.folder / "folds" / method}
    folders |= {aid: bench.folder / _NAME / aid for aid in (_AUGMENTED_FIRST, _TIMES_IOU)}
    manifest = paper2.own_manifest(bench, "folds", cases)
    metrics = {_HONEST: paper2.cross_validate(bench, honest, manifest, folders[_HONEST]).metrics}
    copies = _augment_then_split(bench, cases)
    answers = _answers(bench, leaking, copies, folders[_AUGMENTED_FIRST])
    for aid, given in ((_AUGMENTED_FIRST, answers), (_TIMES_IOU, times_iou(answers))):
        evaluation = _evaluate_with_warning(copies, given, folders[aid])
        metrics[aid] = evaluation.metrics
    metrics[_CORRECT_ONLY] = _rating_correct_detections(evaluation)
    set_side_by_side(list(folders.values()), bench.folder / _NAME, paper2.RULE)
    return _summary(bench, metrics, list(folders.values()))


def times_iou(answers: Answers) -> Answers:
    """The second aid. A false mark has no overlap with the truth, so it disappears."""

    def find(case: Case) -> Answer | None:
        answer, truths = answers.find(case), read_truth(case).boxes
        if answer is None or answer.result.masses is None:
            return answer
        masses = tuple(
            replace(mass, score=mass.score * max(box_iou(mass.box, true) for true in truths))
            for mass in answer.result.masses
        )
        return Answer(replace(answer.result, masses=masses))

    return replace(answers, find=find, notes=(*answers.notes, _USES_TRUTH))


def _evaluate_with_warning(copies: Selection, answers: Answers, out: Path) -> Evaluation:
    """metrics.json holds figures alone, so there the warning is the name of one."""
    evaluation = evaluate(copies, answers, out, (), paper2.RULE, Standing("training", _LEAKS))
    figures = {_LEAKS: Estimate(1, 1, 1), **evaluation.metrics}
    content = json.dumps({name: asdict(each) for name, each in figures.items()}, indent=1)
    write_whole(out / "metrics.json", content)
    header, *rows = csv.reader((out / "images.csv").read_text(encoding="utf-8").splitlines())
    table = io.StringIO()
    csv.writer(table).writerows([[*header, "warning"], *([*row, _LEAKS] for row in rows)])
    write_whole(out / "images.csv", table.getvalue())
    return evaluation


def _rating_correct_detections(evaluation: Evaluation) -> dict[str, Estimate]:
    """The third aid: diagnosis is scored only on the marks that are shown and fit the truth."""
    tallies = []
    for tally in evaluation.tallies:
        fates = zip(tally.shown, tally.taken(HIT_RULES[paper2.RULE]), strict=False)
        tallies.append(replace(tally, marks=tuple(mark for mark, taken in fates if taken >= 0)))
    rated = Metrics(tallies).estimates()
    others = {n: figure for n, figure in evaluation.metrics.items() if n not in paper2.DIAGNOSIS}
    return others | {name: rated[name] for name in paper2.DIAGNOSIS if name in rated}


def _augment_then_split(bench: Bench, cases: Sequence[Case]) -> Selection:
    """The first aid: eight copies of each image, dealt to the folds at random."""
    folder = bench.folder / _NAME / "copies-LEAKS"
    copies = list(_copies(cases, folder))
    folds = np.random.default_rng(0).permutation(len(copies)) % bench.folds + 1
    dealt = [
        replace(copy, columns={FOLD_COLUMN: str(fold), "warning": _LEAKS})
        for copy, fold in zip(copies, folds, strict=True)
    ]
    write_manifest(folder / "manifest.csv", dealt)
    return Selection(folder / "manifest.csv", "published protocol", dealt, dealt)


def _copies(cases: Sequence[Case], folder: Path) -> Iterator[Case]:
    turns, shape = TurnedCopies(), (_STORED.size, _STORED.size)
    examples = prepare_examples([("", case) for case in cases], _STORED, folder / "cache")
    for row, example in enumerate(examples):
        for number in range(turns.copies):
            pose, name = copy_pose(turns, number, _STORED.size), f"{example.digest}-{row}-{number}"
            view, *masks = (pose.warp(plane, shape) for plane in example.planes())
            masses = []
            for index, (mask, true) in enumerate(zip(masks, example.case.masses, strict=True)):
                file = _png(folder / "masks" / f"{name}-{index}.png", 255 * (mask > 127))
                masses.append(TrueMass(file, None, true.diagnosis))
            image = _png(folder / "images" / f"{name}.png", view)
            yield Case(image, example.case.patient, "mass", tuple(masses), study=name)


def _png(path: Path, pixels: Pixels) -> Path:
    """A file that is there stays untouched: a new time of change would have it framed again."""
    if not path.exists():
        write_whole(path, cv2.imencode(".png", pixels.astype(np.uint8))[1].tobytes())
    return path.resolve()


def _answers(bench: Bench, recipe: Recipe, copies: Selection, folder: Path) -> Answers:
    parts = {}
    for fold in map(str, range(1, bench.folds + 1)):
        own = folder / f"fold-{fold}"
        held = [case for case in copies.cases if case.columns[FOLD_COLUMN] == fold]
        # Each copy poses as a patient of its own, so validation is drawn at random too.
        learnt = [
            replace(case, patient=case.image.stem, split="train")
            for case in copies.cases
            if case.columns[FOLD_COLUMN] != fold
        ]
        manifest = own / copies.data_set / "manifest.csv"
        write_manifest(manifest, learnt)
        model = bench.train(recipe, [manifest], own / "run", bench.minutes, leaking=True)
        for stage in recipe.trained_stages:
            history = read_position(own / "run" / f"{stage}.safetensors").history
            write_curves(history, own / "run" / f"{stage}-curves", _LEAKS)
        parts[fold] = bench.answers(model, replace(copies, cases=held), own)
    return Answers(recipe.name, lambda case: parts[case.columns[FOLD_COLUMN]].find(case))


def _summary(
    bench: Bench, metrics: Mapping[str, Mapping[str, Estimate]], runs: Sequence[Path]
) -> Summary:
    warning = f"{_LEAKS} Each LEAKS row adds its aid to the row above."
    summary = Summary(bench.folder / f"{_NAME}.md", [warning])
    summary.add_figures("Detection", ("images", *paper2.DETECTION), metrics)
    summary.add_figures("Diagnosis", paper2.DIAGNOSIS, metrics)
    title = "Dice without and with the background class"
    summary.add_figures(title, WITH_AND_WITHOUT_BACKGROUND, metrics)
    summary.add_trainings(runs, bench.cut_short)
    return summary.write()
