"""A pretrained timm encoder under a thin U-Net decoder that stops at stride 4."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammolens.errors import UsageError
from mammolens.networks.encoders import create_encoder

_WIDTHS = (96, 64, 32)


@dataclass(frozen=True, slots=True)
class Encoder:
    """A timm name. An EfficientNet can be cut to `last_blocks` in its last stage, which holds most
    of its weights, and can keep its first `frozen_stages`, which take most of the time, unchanged.
    """

    name: str
    last_blocks: int = 0
    frozen_stages: int = 0


class SlimUNet(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass and of malignancy, at stride 4.

    Rows and columns are multiples of 32.
    """

    def __init__(self, encoder: Encoder, pretrained: bool, drop_path: float = 0.1) -> None:
        super().__init__()
        # TensorFlow's padding depends on the image's size, which costs a copy at every stride.
        padding = {"pad_type": ""} if encoder.name.startswith("tf_") else {}
        options = {"out_indices": (-4, -3, -2, -1), "drop_path_rate": drop_path, **padding}
        self.encoder = create_encoder(encoder.name, pretrained, **options)
        if (encoder.last_blocks or encoder.frozen_stages) and "efficientnet" not in encoder.name:
            raise UsageError(f"{encoder.name}: set last_blocks and frozen_stages to 0 for it.")
        if encoder.last_blocks:
            del self.encoder.blocks[-1][encoder.last_blocks :]
        self._frozen: list[nn.Module] = []
        if encoder.frozen_stages:
            stages = self.encoder.blocks[: encoder.frozen_stages]
            self._frozen = [self.encoder.conv_stem, self.encoder.bn1, *stages]
        for part in self._frozen:
            part.requires_grad_(False)
        *skips, self.deep_width = self.encoder.feature_info.channels()
        self.narrow = _convolution(self.deep_width, 128, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(below + skip, width, 1), _convolution(width, width, 3))
            for below, skip, width in zip((128, *_WIDTHS), reversed(skips), _WIDTHS, strict=False)
        )
        self.fine_width = _WIDTHS[-1]
        self.head = nn.Conv2d(self.fine_width, 2, 3, padding=1)
        self.head.bias = nn.Parameter(torch.tensor([-3.0, 0.0]))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self._frozen:
            part.eval()
        return self

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's last features, and the encoder's."""
        *skips, deep = self.encoder((images - 0.4) / 0.25)
        fine = self.narrow(deep)
        for block, skip in zip(self.blocks, reversed(skips), strict=True):
            fine = functional.interpolate(fine, scale_factor=2.0, mode="nearest")
            fine = block(torch.cat([fine, skip], dim=1))
        return fine, deep

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.head(self.features(images)[0])
        return maps


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
