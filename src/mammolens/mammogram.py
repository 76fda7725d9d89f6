"""One 2D view of a breast."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mammolens.header import Header

Pixels = NDArray[Any]
"""An array of rows x columns."""


@dataclass(frozen=True, slots=True, eq=False)
class Breast:
    """The breast without labels and film borders.

    `mask` and `core` are small pictures that cover `box` (x0, y0, x1, y1 in stored pixels): the
    first reaches a little past the skin, and the second keeps clear of it and of the film's edges.
    `dark` and `bright` are the grey levels of fat and of dense tissue.
    """

    mask: Pixels
    core: Pixels
    box: tuple[int, int, int, int]
    area_px: float
    faces_right: bool
    air: float
    dark: float
    bright: float


@dataclass(frozen=True, slots=True, eq=False)
class Mammogram:
    """Grey levels as a viewer shows them (uint8 or uint16, air dark), on the stored pixel grid.

    `breast` is what the reader found in these very pixels, which spares `find_breast` its search.
    """

    pixels: Pixels
    header: Header = field(default_factory=Header)
    breast: Breast | None = None

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])
