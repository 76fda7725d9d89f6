"""Training the examiner, on close-ups of true masses and of the detector's false marks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional

from mammolens.analysis.examiner import close_up
from mammolens.imaging.geometry import Affine, centre
from mammolens.mammogram import Pixels
from mammolens.mass import Box, box_iou
from mammolens.networks.rating_unet import RatingUNet
from mammolens.training.augmentation import random_greys, random_pose
from mammolens.training.distillation import consensus, departure, suspected
from mammolens.training.examples import Example
from mammolens.training.losses import cross_entropy, hard_dice, soft_dice
from mammolens.training.mining import Marks
from mammolens.training.recipe import ExaminerStage
from mammolens.training.task import Batch, Draw, Signature, stack

_HIT_IOU = 0.3
_ANYWHERE = 0.08
_LOOSE_OUTLINE = 0.3


@dataclass(frozen=True, slots=True)
class _Spot:
    """A place to look at: the example's mass of index `mass`, or with None a false mark."""

    example: Example
    boxes: tuple[Box, ...]
    mass: int | None = None
    probability: float = 1.0


class ExaminerTask:
    def __init__(
        self,
        stage: ExaminerStage,
        train: Sequence[Example],
        val: Sequence[Example],
        marks: Marks,
        teachers: Sequence[nn.Module] = (),
    ) -> None:
        """`marks` covers the training examples and then the validation ones."""
        self._stage, self._train, self._teachers = stage, train, teachers
        self._traits = [(name, term) for name, terms in stage.traits.items() for term in terms]
        spots = list(_spots(train, marks[: len(train)]))
        self._masses = [spot for spot in spots if spot.mass is not None]
        self._false = [spot for spot in spots if spot.mass is None]
        # Confident false marks come up more often, but not to the exclusion of the rest.
        self._odds = np.cumsum([0.1 + spot.probability**0.5 for spot in self._false])
        self._val = [spot for spot in _spots(val, marks[len(train) :]) if spot.probability > 0.05]

    def network(self, pretrained: bool) -> nn.Module:
        return examiner_network(self._stage, pretrained)

    def signature(self) -> Signature:
        side = self._stage.inference.side
        return torch.rand(2, 1, side, side), {0: Dim.DYNAMIC}

    def samples(self) -> int:
        return len(self._masses) + len(self._false)

    def batch(self, draw: Draw) -> Batch:
        random = draw.random()
        masses = max(1, round(self._stage.batch * self._stage.on_mass))
        spots = [self._masses[index] for index in random.integers(len(self._masses), size=masses)]
        spots += [self._false_spot(random) for _ in range(self._stage.batch - masses)]
        return stack([self._augmented(spot, random) for spot in spots])

    def validation_batches(self) -> Iterator[Batch]:
        size = self._stage.batch
        for start in range(0, len(self._val), size):
            yield stack([self._plain(spot) for spot in self._val[start : start + size]])

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        coarse, ratings = (output.float() for output in network(batch["image"]))
        truth, outlined = batch["outline"], batch["outlined"]
        outline = functional.interpolate(coarse, truth.shape[1:], mode="bilinear")[:, 0]
        weight = outlined[:, None, None].expand_as(truth)
        overlap = soft_dice(outline, truth, (weight > 0).float(), over=(1, 2))
        mass, malignancy, traits = (
            cross_entropy(ratings[:, part], batch["ratings"][:, part], batch["known"][:, part])
            for part in (slice(0, 1), slice(1, 2), slice(2, None))
        )
        loss = (
            cross_entropy(outline, truth, weight)
            + ((1 - overlap) * outlined).sum() / outlined.sum().clamp(min=1)
            + mass
            + 0.5 * (malignancy + traits)
        )
        figures = {
            "loss": loss,
            "dice": hard_dice(outline, truth),
            "mass_loss": mass,
            "malignancy_loss": malignancy,
        }
        if not (self._teachers and network.training):
            return figures
        drawn, rated = consensus(self._teachers, batch["image"])
        is_mass = rated[:, :1].sigmoid()
        apart = 0.5 * departure(coarse, drawn, suspected(coarse, drawn) * is_mass[..., None, None])
        apart = apart + 2 * departure(ratings[:, :2], rated[:, :2], 0.25 + is_mass)
        return figures | {"loss": loss + apart, "departure": apart}

    def _false_spot(self, random: Generator) -> _Spot:
        if self._false and random.random() > _ANYWHERE:
            return self._false[int(self._odds.searchsorted(random.uniform(0, self._odds[-1])))]
        example = self._train[int(random.integers(len(self._train)))]
        x, y = random.uniform((0, 0.05), (0.8, 0.95)) * example.planes().shape[:0:-1]
        half = max(example.planes().shape) * random.uniform(0.015, 0.06)
        box = x - half, y - half, x + half, y + half
        if _is_false(box, example):
            return _Spot(example, (box,))
        return self._masses[random.integers(len(self._masses))]

    def _augmented(self, spot: _Spot, random: Generator) -> Batch:
        limits, settings = self._stage.augmentation, self._stage.inference
        x0, y0, x1, y1 = box = spot.boxes[random.integers(len(spot.boxes))]
        off_centre = Affine.shift(*random.normal(0, 0.08, 2) * (x1 - x0, y1 - y0))
        to_crop = close_up(off_centre.box(box), settings, random_pose(limits, random))
        crop = to_crop.warp(spot.example.planes()[0], (settings.side, settings.side))
        return self._labelled(random_greys(crop, limits, random), spot, to_crop)

    def _plain(self, spot: _Spot) -> Batch:
        settings = self._stage.inference
        to_crop = close_up(spot.boxes[-1], settings)
        crop = to_crop.warp(spot.example.planes()[0], (settings.side, settings.side))
        return self._labelled(crop / np.float32(255), spot, to_crop)

    def _labelled(self, image: Pixels, spot: _Spot, to_crop: Affine) -> Batch:
        cells = image.shape[0] // 2, image.shape[1] // 2
        outline, outlined = np.zeros(cells, np.float32), 0.0
        ratings, known = np.zeros((2, 2 + len(self._traits)), np.float32)
        known[0] = 1
        if spot.mass is not None:
            true = spot.example.case.masses[spot.mass]
            plane = spot.example.planes()[1 + spot.mass]
            outline = to_crop.then(Affine.scale(0.5, 0.5)).warp(plane, cells) / np.float32(255)
            loose = true.mask is None or spot.example.data_set in self._stage.loose_outlines
            outlined = _LOOSE_OUTLINE if loose else 1.0
            ratings[:2], known[1] = (1, true.diagnosis == "malignant"), true.diagnosis is not None
            for index, (name, term) in enumerate(self._traits, 2):
                terms = re.findall(r"\w+", true.columns.get(name, "").lower())
                ratings[index], known[index] = term.lower() in terms, bool(terms)
        return {
            "image": image[None],
            "outline": outline,
            "outlined": np.array(outlined, np.float32),
            "ratings": ratings,
            "known": known,
        }


def examiner_network(stage: ExaminerStage, pretrained: bool) -> nn.Module:
    traits = sum(map(len, stage.traits.values()))
    return RatingUNet(stage.encoder, pretrained, stage.last_blocks, traits)


def _spots(examples: Sequence[Example], marks: Marks) -> Iterator[_Spot]:
    """Each mass with its true box and the marks that hit it, and each clearly false mark."""
    for example, found in zip(examples, marks, strict=True):
        for index, true in enumerate(example.boxes):
            hits = [box for _, box in found if box_iou(box, true) >= _HIT_IOU]
            yield _Spot(example, (true, *hits), index)
        for probability, box in found:
            if _is_false(box, example):
                yield _Spot(example, (box,), None, probability)


def _is_false(box: Box, example: Example) -> bool:
    return not any(_holds(box, true) or _holds(true, box) for true in example.boxes)


def _holds(box: Box, other: Box) -> bool:
    x, y = centre(other)
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]
