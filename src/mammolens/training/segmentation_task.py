"""Training a segmentation network of the papers, on whole views."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from mammolens.analysis.candidate import logit
from mammolens.imaging.geometry import Affine
from mammolens.mammogram import Pixels
from mammolens.networks.dilated_net import DilatedNet
from mammolens.networks.fcn8s import FCN8s
from mammolens.networks.segnet import SegNet
from mammolens.networks.unet import UNet
from mammolens.networks.vanilla_unet import VanillaUNet
from mammolens.training.epoch_task import EpochTask
from mammolens.training.examples import Example
from mammolens.training.losses import cross_entropy, hard_dice, soft_dice
from mammolens.training.paper_stages import SegmentationStage
from mammolens.training.task import Batch

_NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "vanilla-unet": VanillaUNet,
    "unet": UNet,
    "segnet": SegNet,
    "fcn8s": FCN8s,
    "dilated-net": DilatedNet,
}


class SegmentationTask(EpochTask[Example]):
    def __init__(
        self, stage: SegmentationStage, side: int, train: Sequence[Example], val: Sequence[Example]
    ) -> None:
        super().__init__(stage, side, train, val)
        self._stage = stage
        share = float(np.mean([(_masses(example) > 127).mean() for example in train]))
        # The median of two frequencies that add up to 1 is one half.
        self._class_weights = 0.5 / (1 - share), 0.5 / share

    def network(self, pretrained: bool) -> nn.Module:
        design, weights = self._stage.network, {"pretrained": True} if pretrained else {}
        return _NETWORKS[design.kind](**design.model_dump(exclude={"kind"}), **weights)

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logits, truth = network(batch["image"]).float(), batch["mass"]
        if self._stage.loss == "dice":
            loss = 1 - self._weighted_dice(logits, truth)
        else:
            loss = cross_entropy(logits, truth, torch.ones_like(truth))
        dice = hard_dice(logits - logit(self._stage.inference.threshold), truth)
        return {"loss": loss, "dice": dice}

    def _weighted_dice(self, logits: Tensor, truth: Tensor) -> Tensor:
        """The weighted mean of each class's Dice over the batch.

        One Dice of the weighted sums would be 2/3 for a blank mask, and networks settle there.
        """
        (of_background, of_mass), every = self._class_weights, torch.ones_like(truth)
        background = soft_dice(-logits, 1 - truth, every, (0, 1, 2, 3))
        mass = soft_dice(logits, truth, every, (0, 1, 2, 3))
        return (of_background * background + of_mass * mass) / (of_background + of_mass)

    def _sample(self, item: Example, pose: Affine, random: Generator) -> Batch:
        mass = (self._posed(_masses(item), pose) > 0.5).astype(np.float32)
        return {"image": self._posed(item.planes()[0], pose), "mass": mass}


def _masses(example: Example) -> Pixels:
    joined: Pixels = np.asarray(example.planes()[1:]).max(axis=0, initial=0)
    return joined
