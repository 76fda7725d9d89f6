"""The classifier of `unet-cad`: a whole U-Net, flattened into two dense layers."""

from torch import Tensor, nn

from mammolens.networks.blocks import TwoClassSoftmax, standardised
from mammolens.networks.unet import doubling_body


class UNetClassifier(nn.Module):
    """Crops (n, 1, side, side) in 0..1 -> logits (n, 1) of malignant against benign."""

    def __init__(self, side: int = 224, width: int = 16, dropout: float = 0.5) -> None:
        super().__init__()
        self.body = doubling_body(width, 4, True, dropout, decoder_dropout=dropout)
        self.rate = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(width * side * side, 128),
            nn.ReLU(inplace=True),
            nn.Linear(128, 64),
            nn.ReLU(inplace=True),
            nn.Linear(64, 2),
            TwoClassSoftmax(),
        )

    def forward(self, crops: Tensor) -> Tensor:
        logits: Tensor = self.rate(self.body(standardised(crops)))
        return logits
