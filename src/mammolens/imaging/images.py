"""What reading asks of each kind of input, and the answers of the kinds that have no header."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

from mammolens.header import Header
from mammolens.imaging.arrays import grey_plane
from mammolens.imaging.pictures import decode_picture, picture_size
from mammolens.mammogram import Mammogram, Pixels


class Image(ABC):
    """An opened input. Only `stored` and `shown` decode it."""

    @abstractmethod
    def size(self) -> tuple[int, int]:
        """Rows and columns, within the limit."""

    @abstractmethod
    def stored(self) -> Pixels:
        """One plane of uint8 or uint16."""

    def header(self, keep_tags: Iterable[str]) -> Header:
        return Header(tags=dict.fromkeys(keep_tags, ""))

    def check(self) -> None:
        """Raise InputError for whatever is wrong and shows without decoding."""
        self.size()

    def states_mammogram(self) -> bool:
        return False

    def shown(self, header: Header) -> Mammogram:
        return Mammogram(self.stored(), header)


@dataclass(frozen=True, eq=False)
class PictureImage(Image):
    file: BinaryIO

    def size(self) -> tuple[int, int]:
        return picture_size(self.file)

    def stored(self) -> Pixels:
        return grey_plane(decode_picture(self.file))


class ArrayImage(Image):
    def __init__(self, array: Pixels) -> None:
        self._plane = grey_plane(array)

    def size(self) -> tuple[int, int]:
        return self._plane.shape[0], self._plane.shape[1]

    def stored(self) -> Pixels:
        return self._plane
