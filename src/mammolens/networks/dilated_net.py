"""A network that never pools, and widens its view by dilation (after Yu and Koltun, 2016)."""

from collections.abc import Sequence

from torch import Tensor, nn

from mammolens.networks.blocks import convolutions, softmax_head, standardised


class DilatedNet(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass."""

    def __init__(self, width: int = 16, dilations: Sequence[int] = (1, 2, 4, 1)) -> None:
        super().__init__()
        layers = (
            convolutions((width if index else 1, width), batch_norm=True, dilation=dilation)
            for index, dilation in enumerate(dilations)
        )
        self.layers = nn.Sequential(*layers, softmax_head(width))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.layers(standardised(images))
        return logits
