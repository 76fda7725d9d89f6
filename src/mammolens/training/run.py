"""A training run: from a recipe and manifests to a model folder, resumable at any point."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import TypeAdapter
from torch import nn

from mammolens.analysis.card import HeatmapSettings
from mammolens.analysis.model_folder import CARD, find_model, load_detector, read_card, write_card
from mammolens.analysis.runtime import Runtime
from mammolens.atomic import write_whole
from mammolens.datasets.checks import fingerprint_files, refuse_leaks
from mammolens.errors import UsageError
from mammolens.training.box_task import BoxTask
from mammolens.training.checkpoint import Position, read_position
from mammolens.training.classifier_task import ClassifierTask
from mammolens.training.curves import write_curves
from mammolens.training.division import Division, divide
from mammolens.training.epoch_task import require_diagnoses
from mammolens.training.examiner_task import ExaminerTask
from mammolens.training.examples import Example, drop_unused, prepare_examples, state_key
from mammolens.training.export import export_network, load_weights
from mammolens.training.finishing import calibrated, refuse_blank, uncalibrated_card
from mammolens.training.fit import Fitting
from mammolens.training.hardware import Hardware, hardware
from mammolens.training.heatmap_task import HeatmapTask
from mammolens.training.mining import Marks, mine
from mammolens.training.paper_stages import BoxStage, ClassifierStage, SegmentationStage
from mammolens.training.recipe import ExaminerStage, Recipe, TrainedStage
from mammolens.training.run_folder import RECIPE, changes, keep, occupied
from mammolens.training.segmentation_task import SegmentationTask
from mammolens.training.task import Task
from mammolens.training.teachers import Teacher, read_teacher

Watcher = Callable[[str, float, str], None]
"""Told the step of work, the share of it that is done, and its latest figures."""

_PREDICTION_ONLY = {
    "mirrors",
    "candidates",
    "score_share",
    "malignancy_share",
    "outline_share",
    "threshold",
    "repeat_iou",
}


@dataclass(frozen=True, slots=True)
class Training:
    """`start_from` is a model to fine-tune, or "shipped". `minutes` replaces the recipe's steps.

    `teachers` are finished runs, whose mean opinion is learnt beside the labels.
    `leaking` lets copies of one picture lie in several splits, for the published protocol alone.
    `keep_blank` accepts a model that marks nothing, where that is a figure to be measured.
    """

    recipe: Recipe
    manifests: Sequence[Path]
    folder: Path
    minutes: float | None = None
    seed: int = 0
    start_from: str | Path | None = None
    device: str = "auto"
    watch: Watcher = lambda work, done, figures: None
    leaking: bool = False
    teachers: Sequence[Path] = ()
    keep_blank: bool = False

    def run(self) -> Path:
        """Train, or go on where an earlier call stopped. Returns the model folder."""
        parent = read_card(find_model(self.start_from)) if self.start_from else None
        teachers = [read_teacher(run, self.recipe) for run in self.teachers]
        division = divide(self.manifests, self.recipe.hold_out)
        with (
            hardware(self.device) as machine,
            nullcontext() if machine.rank else occupied(self.folder),
        ):
            with machine.first_alone():
                fingerprints = self._fingerprints(division)
                if not self.leaking:
                    division = division.with_copies_together(fingerprints)
                    refuse_leaks(division.manifests, fingerprints)
                train, val = (self._examples(division, split) for split in ("train", "val"))
            stages = self.recipe.trained_stages
            if any(isinstance(stage, BoxStage | ClassifierStage) for stage in stages.values()):
                require_diagnoses(train)
            for name, stage in stages.items():
                with machine.first_alone():
                    task = self._task(stage, train, val, [t.network(name) for t in teachers])
                self._claim(name, stage, train + val, teachers)
                if not machine.rank:
                    drop_unused(self.folder / "cache", train + val)
                self._train(name, stage, task, machine)
            model, record = self.folder / "model", self.folder / RECIPE
            recipe = self.recipe.model_dump(mode="json")
            if not machine.rank and (changes(record, recipe) or not (model / CARD).exists()):
                cases = [example.case for example in val]
                images = self._counted("Calibrating", (case.image for case in cases), len(cases))
                taught = [teacher.card for teacher in teachers]
                card = uncalibrated_card(self.recipe, division, fingerprints, parent, taught)
                card = calibrated(model, card, self.recipe, cases, images)
                if not self.keep_blank:
                    refuse_blank(model, card, cases)
                write_card(model, card)
                keep(record, recipe)
        return model

    def _fingerprints(self, division: Division) -> dict[Path, str]:
        """Those of the test images too, which are read for this alone."""
        images = [c.image for cases in division.manifests.values() for c in cases]
        images = [image for image in images if image.is_file()]
        path = self.folder / "cache" / f"{state_key(images)}.json"
        if not path.exists():
            codes = self._counted("Checking for leaks", fingerprint_files(images), len(images))
            write_whole(path, json.dumps({str(image): code for image, code in codes}))
        return {Path(image): code for image, code in json.loads(path.read_bytes()).items()}

    def _examples(self, division: Division, split: str) -> list[Example]:
        cases = division.used_for(split) if self.recipe.trained_stages else []
        framed = prepare_examples(cases, self.recipe.framing, self.folder / "cache")
        return list(self._counted(f"Framing {split} images", framed, len(cases)))

    def _task(
        self,
        stage: TrainedStage,
        train: list[Example],
        val: list[Example],
        teachers: list[nn.Module],
    ) -> Task:
        match stage:
            case SegmentationStage():
                return SegmentationTask(stage, self.recipe.framing.size, train, val)
            case BoxStage():
                return BoxTask(stage, self.recipe.framing.size, train, val)
            case ExaminerStage():
                return ExaminerTask(stage, train, val, self._marks(train + val), teachers)
            case ClassifierStage():
                return ClassifierTask(stage, train, val, self._marks(train + val))
        return HeatmapTask(stage, train, val, teachers)

    def _train(self, name: str, stage: TrainedStage, task: Task, machine: Hardware) -> None:
        checkpoint = self.folder / f"{name}.safetensors"
        exported = self.folder / "model" / f"{name}.onnx"
        resumed = read_position(checkpoint).step > 0
        if resumed and exported.exists():
            return
        torch.manual_seed(self.seed)
        pretrained = not isinstance(stage, ClassifierStage) and stage.pretrained
        network = task.network(pretrained and not resumed and self.start_from is None)
        if self.start_from is not None and not resumed:
            _inherit(network, find_model(self.start_from), name)
        drawn = 0

        def watch(position: Position) -> None:
            nonlocal drawn
            if len(position.history) > drawn:
                drawn = len(position.history)
                write_curves(position.history, self.folder / f"{name}-curves")
            self.watch(f"Training the {name}", position.progress, _figures(position))

        schedule = stage.schedule.for_fine_tuning() if self.start_from else stage.schedule
        fitting = Fitting(task, schedule, checkpoint, machine, self.seed, self._seconds(stage))
        kept = fitting.fit(network, watch) if self._learns(stage) else network
        if not machine.rank:
            self.watch(f"Exporting the {name}", 0, "")
            export_network(kept, *task.signature(), exported)
            self.watch(f"Exporting the {name}", 1, "")

    def _claim(
        self, name: str, stage: TrainedStage, examples: list[Example], teachers: list[Teacher]
    ) -> None:
        """Record what a checkpoint is trained with, and refuse to go on with anything else."""
        rows = [
            (e.digest, e.data_set, e.case.split, [mass.diagnosis for mass in e.case.masses])
            for e in examples
        ]
        now: dict[str, object] = {
            "recipe": stage.model_dump(
                mode="json", exclude={"kind": True, "inference": _PREDICTION_ONLY}
            ),
            "data or framing": hashlib.sha256(repr(rows).encode()).hexdigest(),
            "seed": self.seed,
            "starting model": self.start_from and str(self.start_from),
            "teacher": [teacher.version for teacher in teachers] or None,
        }
        path = self.folder / f"{name}.json"
        resumed = read_position(self.folder / f"{name}.safetensors").step > 0
        if resumed and (changed := changes(path, now)):
            raise UsageError(
                f"{self.folder}: its {name} was begun with another {' and '.join(changed)}. "
                "Repeat the first command to go on, or choose a new folder."
            )
        keep(path, now)

    def _learns(self, stage: TrainedStage) -> bool:
        return not self.start_from or stage.schedule.for_fine_tuning().learning_rate > 0

    def _seconds(self, stage: TrainedStage) -> float | None:
        stages = filter(self._learns, self.recipe.trained_stages.values())
        whole = sum(each.schedule.time_share for each in stages) or 1
        return self.minutes and 60 * self.minutes * stage.schedule.time_share / whole

    def _marks(self, examples: list[Example]) -> Marks:
        path = self.folder / "marks.json"
        if not path.exists():
            settings = self.recipe.detector.inference
            # One pass without mirrors is quicker, and its extra slips are worth learning from.
            if isinstance(settings, HeatmapSettings):
                settings = settings.model_copy(update={"mirrors": 1, "candidates": 8})
            detector = load_detector(self.folder / "model", settings, Runtime())
            counted = self._counted("Collecting the detector's marks", examples, len(examples))
            write_whole(path, json.dumps(mine(detector, counted)))
        return TypeAdapter(Marks).validate_json(path.read_bytes())

    def _counted[Item](self, work: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        for done, item in enumerate(items, 1):
            yield item
            self.watch(work, done / total, "")


def _inherit(network: nn.Module, parent: Path, name: str) -> None:
    if not (path := parent / f"{name}.onnx").is_file():
        raise UsageError(f"{parent}: it has no {name}. Fine-tune with the recipe that trained it.")
    load_weights(network, path)


def _figures(position: Position) -> str:
    if not position.history:
        return ""
    last = position.history[-1]
    shown = (f"{key} {last[key]:.3f}" for key in ("val_loss", "val_dice") if key in last)
    return f"step {last['step']:.0f}: {', '.join(shown)}"
