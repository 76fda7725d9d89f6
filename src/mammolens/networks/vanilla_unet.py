"""The Vanilla U-Net of Abdelhafiz et al. (2020): VGG-16 with batch norm and dropout, as a U."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammolens.networks.blocks import UShape, softmax_head, standardised
from mammolens.networks.vgg import load_imagenet, vgg_blocks, vgg_widths


class VanillaUNet(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass. Sides are multiples of 32."""

    def __init__(
        self,
        width: int = 64,
        levels: int = 5,
        batch_norm: bool = True,
        dropout: float = 0.5,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        blocks = vgg_blocks(width, batch_norm)[:levels]
        if pretrained:
            load_imagenet(blocks)
        widths = [*vgg_widths(width)[:levels], 8 * width]
        self.body = UShape(blocks, DropoutThenPool(dropout), widths, batch_norm)
        self.head = softmax_head(width)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(standardised(images)))
        return logits


class DropoutThenPool(nn.Module):
    """Dropout and then 2 x 2 max pooling, of features that are not negative.

    A prediction takes the mean of what training gives. The plain maximum is as little as half of
    that at each level, which batch norm has not learnt, and most masses would go unmarked.
    """

    def __init__(self, chance: float) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, features: Tensor) -> Tensor:
        if self.training or not self.chance:
            return functional.max_pool2d(functional.dropout(features, self.chance), 2)
        a, b, c, d = (features[..., row::2, column::2] for row in (0, 1) for column in (0, 1))
        (a, b), (c, d) = _ordered(a, b), _ordered(c, d)
        (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
        b, c = _ordered(b, c)
        # Each value is the maximum when it stays and all larger ones are dropped.
        return a + self.chance * (b + self.chance * (c + self.chance * d))


def _ordered(one: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    return torch.maximum(one, other), torch.minimum(one, other)
