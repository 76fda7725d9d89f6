"""The U-Net of Ronneberger et al. (2015), padded. `unet-cad` narrows it and adds batch norm."""

from torch import Tensor, nn

from mammolens.networks.blocks import UShape, convolutions, softmax_head, standardised

_RARE = -4.0
"""The logit that a sigmoid output starts from: few pixels belong to a mass."""


class UNet(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass. Each level halves the sides."""

    def __init__(
        self,
        width: int = 64,
        levels: int = 4,
        batch_norm: bool = False,
        dropout: float = 0.0,
        output: str = "softmax",
    ) -> None:
        super().__init__()
        self.body = doubling_body(width, levels, batch_norm, dropout)
        self.head = softmax_head(width) if output == "softmax" else _sigmoid_head(width)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(standardised(images)))
        return logits


def doubling_body(
    width: int, levels: int, batch_norm: bool, dropout: float, decoder_dropout: float = 0.0
) -> UShape:
    """Two convolutions to a level, and twice the filters at each level down."""
    widths = [width * 2**level for level in range(levels + 1)]
    blocks = [
        convolutions((inputs, outputs, outputs), batch_norm)
        for inputs, outputs in zip((1, *widths), widths[:-1], strict=False)
    ]
    down = nn.Sequential(nn.MaxPool2d(2), nn.Dropout(dropout))
    return UShape(blocks, down, widths, batch_norm, decoder_dropout)


def _sigmoid_head(width: int) -> nn.Module:
    head = nn.Conv2d(width, 1, 1)
    nn.init.constant_(head.get_parameter("bias"), _RARE)
    return head
