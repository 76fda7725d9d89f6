"""What the papers' tasks share: epochs over a fixed set of augmented copies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator

from mammolens.errors import MammolensError
from mammolens.imaging.geometry import Affine
from mammolens.mammogram import Pixels
from mammolens.training.copies import copy_pose
from mammolens.training.examples import Example
from mammolens.training.paper_stages import EpochStage
from mammolens.training.task import Batch, Draw, Signature, stack


class EpochTask[Item](ABC):
    """Each item gives a square sample of `side` pixels."""

    def __init__(
        self, stage: EpochStage, side: int, train: Sequence[Item], val: Sequence[Item]
    ) -> None:
        self._copies, self._batch = stage.augmentation, stage.schedule.batch
        self._side, self._train, self._val = side, train, val

    def signature(self) -> Signature:
        return torch.rand(1, 1, self._side, self._side), {}

    def samples(self) -> int:
        return len(self._train) * self._copies.copies

    def batch(self, draw: Draw) -> Batch:
        random, samples = draw.random(), []
        for number in draw.turn(self.samples(), self._batch):
            pose = copy_pose(self._copies, number, self._side)
            samples.append(self._sample(self._train[number // self._copies.copies], pose, random))
        return stack(samples)

    def validation_batches(self) -> Iterator[Batch]:
        random, as_it_is = np.random.default_rng(0), Affine.shift(0, 0)
        for start in range(0, len(self._val), self._batch):
            items = self._val[start : start + self._batch]
            yield stack([self._sample(item, as_it_is, random) for item in items])

    @abstractmethod
    def _sample(self, item: Item, pose: Affine, random: Generator) -> Batch: ...

    def _posed(self, plane: Pixels, pose: Affine) -> Pixels:
        """A uint8 square in the pose, as float32 (1, side, side) in 0..1."""
        posed: Pixels = pose.warp(plane, (self._side, self._side))[None] / np.float32(255)
        return posed


def require_diagnoses(examples: Sequence[Example]) -> None:
    """A network that saw one class alone would call every mass by it."""
    known = {mass.diagnosis for example in examples for mass in example.case.masses}
    if missing := [each for each in ("benign", "malignant") if each not in known]:
        raise MammolensError(
            f"this recipe rates masses, but no training mass is {' or '.join(missing)}. Fill in "
            "the manifest's diagnosis column, or choose a recipe that only outlines."
        )
