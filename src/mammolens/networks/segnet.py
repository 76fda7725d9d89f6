"""SegNet (Badrinarayanan et al., 2017): VGG-16 and its mirror image, joined by pooling indices."""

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
            features, indices = functional.max_pool2d(block(features), 2, return_indices=True)
            places.append(indices)
        for block in self.decoder:
            features = block(functional.max_unpool2d(features, places.pop(), (2, 2)))
        return features
