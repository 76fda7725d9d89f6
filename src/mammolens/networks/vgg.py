"""VGG-16's convolutions as five blocks, to which batch norm can be added."""

from collections.abc import Iterable, Sequence

import torch
from torch import nn

from mammolens.networks.blocks import convolutions
from mammolens.networks.encoders import create_encoder

DEPTHS = (2, 2, 3, 3, 3)


def vgg_widths(width: int) -> list[int]:
    """The blocks' widths. VGG-16 itself starts at 64."""
    return [width * factor for factor in (1, 2, 4, 8, 8)]


def vgg_blocks(width: int, batch_norm: bool) -> list[nn.Sequential]:
    widths = vgg_widths(width)
    return [
        convolutions((inputs, *[outputs] * depth), batch_norm)
        for inputs, outputs, depth in zip((1, *widths), widths, DEPTHS, strict=False)
    ]


@torch.no_grad()
def load_imagenet(parts: Sequence[nn.Module]) -> None:
    """Fill the convolutions of `parts`, in order. VGG's two dense layers follow its thirteen."""
    source = create_encoder("vgg16.tv_in1k", pretrained=True, features_only=False, num_classes=0)
    for own, learnt in zip(_convolutions(parts), _convolutions([source]), strict=False):
        own.weight.copy_(learnt.weight)
        if own.bias is not None and learnt.bias is not None:
            own.bias.copy_(learnt.bias)


def _convolutions(parts: Iterable[nn.Module]) -> list[nn.Conv2d]:
    return [layer for part in parts for layer in part.modules() if isinstance(layer, nn.Conv2d)]
