"""The Vanilla U-Net of Abdelhafiz et al. (2020): VGG-16 with batch norm and dropout, as a U."""

from torch import Tensor, nn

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
        down = nn.Sequential(nn.Dropout(dropout), nn.MaxPool2d(2))
        self.body = UShape(blocks, down, [*vgg_widths(width)[:levels], 8 * width], batch_norm)
        self.head = softmax_head(width)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(standardised(images)))
        return logits
