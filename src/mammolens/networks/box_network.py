"""What the box detectors share: torchvision's losses to train, and fixed shapes to predict."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torchvision.models.detection.image_list import ImageList

from mammolens.networks.blocks import standardised

Targets = list[dict[str, Tensor]]
"""For each image, `boxes` (k, 4) and `labels` (k,), which are 0 for benign and 1 for malignant."""


class BoxNetwork(nn.Module, ABC):
    """One image (1, 1, side, side) in 0..1 -> boxes (k, 4), and chances (k, 2) of each class.

    With `targets`, a batch of images -> the loss.
    """

    def forward(
        self, images: Tensor, targets: Targets | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        # torchvision lays its anchors in the features' type, and bfloat16 would blur them.
        features = [level.float() for level in self.features(standardised(images))]
        listed = ImageList(images, [tuple(images.shape[2:])] * len(images))
        if targets is None:
            return self.detect(listed, features)
        return torch.stack(list(self.losses(listed, features, targets).values())).sum()

    @abstractmethod
    def features(self, images: Tensor) -> list[Tensor]: ...

    @abstractmethod
    def detect(self, images: ImageList, features: list[Tensor]) -> tuple[Tensor, Tensor]: ...

    @abstractmethod
    def losses(
        self, images: ImageList, features: list[Tensor], targets: Targets
    ) -> dict[str, Tensor]: ...
