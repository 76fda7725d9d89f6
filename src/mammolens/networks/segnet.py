"""SegNet (Badrinarayanan et al., 2017): VGG-16 and its mirror image, joined by pooling indices."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammolens.networks.blocks import TwoClassSoftmax, convolutions, standardised
from mammolens.networks.vgg import DEPTHS, load_imagenet, vgg_blocks, vgg_widths


class SegNet(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass. Sides are multiples of 32."""

    def __init__(self, width: int = 64, pretrained: bool = False) -> None:
        super().__init__()
        blocks, widths = vgg_blocks(width, batch_norm=True), vgg_widths(width)
        if pretrained:
            load_imagenet(blocks)
        self.encoder = nn.ModuleList(blocks)
        self.decoder = nn.ModuleList(
            convolutions((*[widths[level]] * DEPTHS[level], widths[level - 1]), batch_norm=True)
            for level in (4, 3, 2, 1)
        )
        last = convolutions((width, width), batch_norm=True)
        self.decoder.append(last.extend([nn.Conv2d(width, 2, 3, padding=1), TwoClassSoftmax()]))

    def forward(self, images: Tensor) -> Tensor:
        features, places = standardised(images), []
        for block in self.encoder:
            features, indices = _pool(block(features))
            places.append(indices)
        for block in self.decoder:
            features = block(_unpool(features, places.pop()))
        return features


def _pool(features: Tensor) -> tuple[Tensor, Tensor]:
    """The maxima of 2 x 2 windows, and where they were. Of equal values the first counts.

    An export gives the places as a mask: OpenVINO's indices take longer than all the convolutions.
    """
    if not torch.compiler.is_exporting():
        return functional.max_pool2d_with_indices(features, (2, 2))
    maxima = functional.max_pool2d(features, 2)
    precedence = torch.tensor([[4.0, 3.0], [2.0, 1.0]]).tile(maxima.shape[-2:])
    claims = (features == _doubled(maxima)) * precedence
    return maxima, claims == _doubled(functional.max_pool2d(claims, 2))


def _unpool(features: Tensor, places: Tensor) -> Tensor:
    if places.dtype == torch.bool:
        return _doubled(features) * places
    return functional.max_unpool2d(features, places, (2, 2))


def _doubled(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2)
    return doubled
