"""Training the detector, on patches that grow towards the whole breast."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.export import Dim

from mammolens.analysis.heatmap import STRIDE, whole_view
from mammolens.imaging.geometry import Affine, centre, centred_on
from mammolens.mammogram import Pixels
from mammolens.mass import Box
from mammolens.networks.slim_unet import SlimUNet
from mammolens.training.augmentation import overlaid, random_greys, random_pose
from mammolens.training.distillation import consensus, departure, suspected
from mammolens.training.examples import Example
from mammolens.training.losses import cross_entropy, hard_dice, soft_dice
from mammolens.training.recipe import HeatmapStage
from mammolens.training.task import Batch, Draw, Signature, stack

_TYPICAL_CELLS = 100


class HeatmapTask:
    def __init__(
        self,
        stage: HeatmapStage,
        train: Sequence[Example],
        val: Sequence[Example],
        teachers: Sequence[nn.Module] = (),
    ) -> None:
        self._stage, self._train, self._val, self._teachers = stage, train, val, teachers
        self._scale = stage.inference.scale
        self._masses = [(example, box) for example in train for box in example.boxes]
        self._healthy = [example for example in train if not example.boxes]

    def network(self, pretrained: bool) -> nn.Module:
        return detector_network(self._stage, pretrained)

    def signature(self) -> Signature:
        rows, columns = (32 * Dim(name, min=2, max=1024) for name in ("rows", "columns"))
        return torch.rand(2, 1, 128, 192), {0: Dim.DYNAMIC, 2: rows, 3: columns}

    def samples(self) -> int:
        return len(self._train)

    def batch(self, draw: Draw) -> Batch:
        random, phases = draw.random(), self._stage.patches
        size = next((phase for phase in phases if draw.progress < phase.until), phases[-1])
        return stack([self._sample(random, (size.rows, size.columns)) for _ in range(size.batch)])

    def validation_batches(self) -> Iterator[Batch]:
        for example in self._val:
            view = example.planes()[0]
            transform, shape = whole_view(view.shape, self._scale)
            image = transform.warp(view, shape) / np.float32(255)
            yield stack([_labelled(image, example, transform)])

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        mass, malignancy = network(batch["image"]).float().unbind(1)
        truth, weight = batch["mass"], batch["weight"]
        loss = (
            3 * cross_entropy(mass, truth, weight * (1 + 2 * truth))
            + (1 - soft_dice(mass, truth, weight, over=(0, 1, 2)))
            + 0.3 * cross_entropy(malignancy, batch["malignant"], batch["rated"] * weight)
        )
        figures = {"loss": loss, "dice": hard_dice(mass, truth)}
        if not (self._teachers and network.training):
            return figures
        taught, rated = consensus(self._teachers, batch["image"])[0].unbind(1)
        apart = departure(mass, taught, weight * suspected(mass, taught))
        apart = apart + 0.5 * departure(malignancy, rated, weight * taught.sigmoid())
        return figures | {"loss": loss + apart, "departure": apart}

    def _sample(self, random: Generator, shape: tuple[int, int]) -> Batch:
        if random.random() < self._stage.on_mass:
            example, box = self._masses[random.integers(len(self._masses))]
        else:
            example, box = self._train[int(random.integers(len(self._train)))], None
        transform = self._placed(example, box, random, shape)
        patch = transform.warp(example.planes()[0], shape)
        if self._healthy and random.random() < self._stage.overlaid:
            other = self._healthy[int(random.integers(len(self._healthy)))]
            tissue = self._placed(other, None, random, shape).warp(other.planes()[0], shape)
            patch = overlaid(patch, tissue, random)
        return _labelled(random_greys(patch, self._stage.augmentation, random), example, transform)

    def _placed(
        self, example: Example, box: Box | None, random: Generator, shape: tuple[int, int]
    ) -> Affine:
        """The map from a view to a patch that holds the box, or that lies anywhere."""
        scale, size = self._scale, np.array(example.planes().shape[:0:-1])
        if box:
            x, y = centre(box) + random.uniform(-0.4, 0.4, 2) * shape[::-1] / scale
        else:
            x, y = random.uniform((0.1, 0.08), (0.75, 0.92)) * size
        # Keep most of the patch on the view: time spent on blank air teaches nothing.
        reach = np.minimum(0.35 * np.array(shape[::-1]) / scale, size / 2)
        x, y = np.clip((x, y), reach, size - reach)
        pose = random_pose(self._stage.augmentation, random).then(Affine.scale(scale, scale))
        return centred_on((x, y), pose, shape)


def detector_network(stage: HeatmapStage, pretrained: bool) -> nn.Module:
    return SlimUNet(stage.encoder, pretrained, stage.last_blocks)


def _labelled(image: Pixels, example: Example, transform: Affine) -> Batch:
    cells = image.shape[0] // STRIDE, image.shape[1] // STRIDE
    mass, malignant, rated = np.zeros((3, *cells), np.float32)
    weight = np.ones(cells, np.float32)
    to_cells = transform.then(Affine.scale(1 / STRIDE, 1 / STRIDE))
    for true, plane, box in zip(
        example.case.masses, example.planes()[1:], example.boxes, strict=True
    ):
        mask = to_cells.warp(plane, cells) / np.float32(255)
        # A small mass counts as much as a large one when it is missed, so weigh pixels by size.
        area = 0.75 * (box[2] - box[0]) * (box[3] - box[1]) * abs(np.linalg.det(to_cells.matrix))
        near = cv2.dilate(mask, np.ones((3, 3), np.uint8)) > 0
        weight[near] = np.clip((_TYPICAL_CELLS / area) ** 0.6, 0.2, 3)
        mass = np.maximum(mass, mask)
        if true.diagnosis:
            rated = np.maximum(rated, mask)
            malignant[mask > 0] = true.diagnosis == "malignant"
    labels = {"mass": mass, "weight": weight, "malignant": malignant, "rated": rated}
    return {"image": image[None], **labels}
