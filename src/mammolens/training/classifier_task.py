"""Training the classifier of `unet-cad`, on the detector's correct detections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from mammolens.analysis.classifier import cut_out
from mammolens.imaging.geometry import Affine
from mammolens.mass import Box, box_iou
from mammolens.networks.unet_classifier import UNetClassifier
from mammolens.training.epoch_task import EpochTask
from mammolens.training.examples import Example
from mammolens.training.losses import cross_entropy
from mammolens.training.mining import Marks
from mammolens.training.paper_stages import ClassifierStage
from mammolens.training.task import Batch


@dataclass(frozen=True, slots=True)
class _Crop:
    example: Example
    box: Box
    malignant: bool


class ClassifierTask(EpochTask[_Crop]):
    def __init__(
        self, stage: ClassifierStage, train: Sequence[Example], val: Sequence[Example], marks: Marks
    ) -> None:
        """`marks` covers the training examples and then the validation ones."""
        learnt = list(_crops(train, marks[: len(train)], stage.correct_iou))
        validated = list(_crops(val, marks[len(train) :], stage.correct_iou))
        super().__init__(stage, stage.inference.side, learnt, validated)
        self._design = stage.network

    def network(self, pretrained: bool) -> nn.Module:
        return UNetClassifier(self._side, self._design.width, self._design.dropout)

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logits, truth = network(batch["image"]).float(), batch["malignant"]
        return {
            "loss": cross_entropy(logits, truth, torch.ones_like(truth)),
            "accuracy": ((logits > 0) == (truth > 0)).float().flatten(),
        }

    def _sample(self, item: _Crop, pose: Affine, random: Generator) -> Batch:
        image = self._posed(cut_out(item.example.planes()[0], item.box, self._side), pose)
        return {"image": image, "malignant": np.array([item.malignant], np.float32)}


def _crops(examples: Sequence[Example], marks: Marks, correct_iou: float) -> Iterator[_Crop]:
    """Each diagnosed mass in the detection that fits it best, or if missed in its true box."""
    for example, found in zip(examples, marks, strict=True):
        for mass, true in zip(example.case.masses, example.boxes, strict=True):
            correct = [box for _, box in found if box_iou(box, true) >= correct_iou]
            if mass.diagnosis:
                box = max(correct, key=partial(box_iou, true), default=true)
                yield _Crop(example, box, mass.diagnosis == "malignant")
