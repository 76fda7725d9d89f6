"""Training a box detector, on whole views."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from mammolens.imaging.geometry import Affine, mask_box
from mammolens.networks.faster_rcnn import FasterRCNN
from mammolens.networks.retinanet import RetinaNet
from mammolens.training.epoch_task import EpochTask
from mammolens.training.examples import Example
from mammolens.training.paper_stages import BoxStage
from mammolens.training.task import Batch

_NO_MASS = -1


class BoxTask(EpochTask[Example]):
    def __init__(
        self, stage: BoxStage, side: int, train: Sequence[Example], val: Sequence[Example]
    ) -> None:
        super().__init__(stage, side, train, val)
        self._design = stage.network
        self._most = max(len(example.boxes) for example in (*train, *val))

    def network(self, pretrained: bool) -> nn.Module:
        build = FasterRCNN if self._design.kind == "faster-rcnn" else RetinaNet
        return build(self._design.encoder, pretrained, self._side, self._design.width)

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        targets = [
            {"boxes": boxes[labels != _NO_MASS], "labels": labels[labels != _NO_MASS]}
            for boxes, labels in zip(batch["boxes"], batch["labels"], strict=True)
        ]
        return {"loss": network(batch["image"], targets)}

    def _sample(self, item: Example, pose: Affine, random: Generator) -> Batch:
        view, *masks = (self._posed(plane, pose) for plane in item.planes())
        boxes = np.zeros((self._most, 4), np.float32)
        labels = np.full(self._most, _NO_MASS, np.int64)
        for index, (true, mask) in enumerate(zip(item.case.masses, masks, strict=True)):
            if (mask > 0.5).any():
                boxes[index] = mask_box(mask[0] > 0.5)
                # A mass without a diagnosis is either class by chance, which favours neither.
                known = true.diagnosis is not None
                labels[index] = true.diagnosis == "malignant" if known else random.integers(2)
        return {"image": view, "boxes": boxes, "labels": labels}
