"""The parts that the papers' networks share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def convolutions(widths: Sequence[int], batch_norm: bool, dilation: int = 1) -> nn.Sequential:
    """Padded 3 x 3 convolutions with ReLU, from the first width through each of the others."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layer = nn.Conv2d(
            inputs, outputs, 3, padding=dilation, dilation=dilation, bias=not batch_norm
        )
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        layers += [layer, nn.BatchNorm2d(outputs)] if batch_norm else [layer]
        layers.append(nn.ReLU(inplace=True))
    return nn.Sequential(*layers)


def standardised(images: Tensor) -> Tensor:
    """Grey levels in 0..1, moved to ImageNet's mean and spread."""
    return (images - 0.449) / 0.226


class TwoClassSoftmax(nn.Module):
    """Scores (n, 2, ...) -> (n, 1, ...): the logit of the second class's softmax probability."""

    def forward(self, scores: Tensor) -> Tensor:
        return scores[:, 1:] - scores[:, :1]


def softmax_head(width: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(width, 2, 1), TwoClassSoftmax())


class UShape(nn.Module):
    """Encoder blocks, a bottleneck, and a decoder that takes in each block's output.

    `widths` are those of the blocks and then the bottleneck's. `down` follows each block.
    """

    def __init__(
        self,
        blocks: Sequence[nn.Module],
        down: nn.Module,
        widths: Sequence[int],
        batch_norm: bool,
        decoder_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.blocks, self.down = nn.ModuleList(blocks), down
        self.bottleneck = convolutions((widths[-2], widths[-1], widths[-1]), batch_norm)
        steps = list(pairwise(widths[::-1]))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(below, below // 2, 2, 2) for below, _ in steps)
        self.merges = nn.ModuleList(
            convolutions((below // 2 + skip, skip, skip), batch_norm) for below, skip in steps
        )
        self.dropout = nn.Dropout(decoder_dropout)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for block in self.blocks:
            skips.append(block(features))
            features = self.down(skips[-1])
        decoded: Tensor = self.bottleneck(features)
        for up, merge in zip(self.ups, self.merges, strict=True):
            decoded = merge(self.dropout(torch.cat([up(decoded), skips.pop()], dim=1)))
        return decoded
