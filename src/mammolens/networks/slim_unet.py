"""A pretrained timm encoder under a thin U-Net decoder that stops at stride 4."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammolens.errors import UsageError
from mammolens.networks.encoders import create_encoder

_WIDTHS = (96, 64, 32)


class SlimUNet(nn.Module):
    """Images (n, 1, rows, columns) in 0..1 -> logits of mass and of malignancy, at stride 4.

    Rows and columns are multiples of 32. An EfficientNet can be cut to `last_blocks` in its last
    stage, which holds most of its weights.
    """

    def __init__(
        self, encoder: str, pretrained: bool, last_blocks: int = 0, drop_path: float = 0.1
    ) -> None:
        super().__init__()
        # TensorFlow's padding depends on the image's size, which costs a copy at every stride.
        padding = {"pad_type": ""} if encoder.startswith("tf_") else {}
        options = {"out_indices": (-4, -3, -2, -1), "drop_path_rate": drop_path, **padding}
        self.encoder = create_encoder(encoder, pretrained, **options)
        if last_blocks:
            if "efficientnet" not in encoder:
                raise UsageError(f"{encoder} cannot be cut short. Set last_blocks to 0 for it.")
            del self.encoder.blocks[-1][last_blocks:]
        *skips, self.deep_width = self.encoder.feature_info.channels()
        self.narrow = _convolution(self.deep_width, 128, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(below + skip, width, 1), _convolution(width, width, 3))
            for below, skip, width in zip((128, *_WIDTHS), reversed(skips), _WIDTHS, strict=False)
        )
        self.fine_width = _WIDTHS[-1]
        self.head = nn.Conv2d(self.fine_width, 2, 3, padding=1)
        self.head.bias = nn.Parameter(torch.tensor([-3.0, 0.0]))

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
