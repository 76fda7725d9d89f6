"""A slim U-Net that also rates what lies in the middle of a crop."""

import torch
from torch import Tensor, nn

from mammolens.networks.slim_unet import SlimUNet


class RatingUNet(nn.Module):
    """Crops (n, 1, side, side) -> outline logits at stride 4, and (n, 2 + traits) logits.

    The ratings are mass, malignant, and then the traits that only help the training.
    """

    def __init__(
        self, encoder: str, pretrained: bool, last_blocks: int = 0, traits: int = 0
    ) -> None:
        super().__init__()
        self.unet = SlimUNet(encoder, pretrained, last_blocks, drop_path=0.2)
        self.rate = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(2 * self.unet.deep_width + self.unet.fine_width, 2 + traits)
        )

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        fine, deep = self.unet.features(crops)
        pooled = [deep.mean((2, 3)), _middle(deep).mean((2, 3)), _middle(fine).mean((2, 3))]
        return self.unet.head(fine)[:, :1], self.rate(torch.cat(pooled, dim=1))


def _middle(features: Tensor) -> Tensor:
    side = features.shape[-1]
    return features[:, :, side // 4 : side - side // 4, side // 4 : side - side // 4]
