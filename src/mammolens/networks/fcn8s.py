"""FCN-8s (Long et al., 2015): VGG-16 made convolutional, with scores from pools 3, 4 and 5."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammolens.networks.blocks import TwoClassSoftmax, standardised
from mammolens.networks.vgg import load_imagenet, vgg_blocks, vgg_widths


class FCN8s(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass. Sides are multiples of 32."""

    def __init__(self, width: int = 64, pretrained: bool = False) -> None:
        super().__init__()
        *_, third, fourth, fifth = vgg_widths(width)
        dense = 64 * width
        self.encoder = nn.ModuleList(vgg_blocks(width, batch_norm=False))
        self.dense = nn.Sequential(
            nn.Conv2d(fifth, dense, 7, padding=3),
            nn.ReLU(inplace=True),
            nn.Dropout(0.5),
            nn.Conv2d(dense, dense, 1),
            nn.ReLU(inplace=True),
            nn.Dropout(0.5),
        )
        if pretrained:
            load_imagenet([self.encoder, self.dense])
        self.scores = nn.ModuleList(nn.Conv2d(inputs, 2, 1) for inputs in (dense, fourth, third))
        self.ups = nn.ModuleList(_bilinear(factor) for factor in (2, 2, 8))
        self.softmax = TwoClassSoftmax()
        # Pretrained features are large, and random scores on them would saturate the softmax.
        for parameter in self.scores.parameters():
            nn.init.normal_(parameter, std=1e-3)

    def forward(self, images: Tensor) -> Tensor:
        pools = [standardised(images)]
        for block in self.encoder:
            pools.append(functional.max_pool2d(block(pools[-1]), 2))
        scores = self.ups[0](self.scores[0](self.dense(pools[5])))
        scores = self.ups[1](scores + self.scores[1](pools[4]))
        logits: Tensor = self.softmax(self.ups[2](scores + self.scores[2](pools[3])))
        return logits


def _bilinear(factor: int) -> nn.Module:
    """A transposed convolution that starts as bilinear interpolation of each class's score."""
    layer = nn.ConvTranspose2d(2, 2, 2 * factor, factor, padding=factor // 2, bias=False)
    tent = 1 - (torch.arange(2 * factor) + 0.5 - factor).abs() / factor
    layer.weight = nn.Parameter(torch.eye(2)[:, :, None, None] * torch.outer(tent, tent))
    return layer
