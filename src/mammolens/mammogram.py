"""One 2D view of a breast."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mammolens.header import Header

Pixels = NDArray[Any]
"""An array of rows x columns."""


@dataclass(frozen=True, slots=True, eq=False)
class Mammogram:
    """Grey levels as a viewer shows them (uint8 or uint16, air dark), on the stored pixel grid."""

    pixels: Pixels
    header: Header = field(default_factory=Header)

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])
