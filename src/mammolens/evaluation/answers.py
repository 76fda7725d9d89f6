"""What a method said about each image, from whatever form it was stored in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mammolens.analysis.card import ModelCard
from mammolens.datasets.case import Case
from mammolens.evaluation.selection import short_names
from mammolens.mammogram import Pixels
from mammolens.result import Result

Analyse = Callable[[str | Path | None, Sequence[Case]], Iterable[Result]]
"""Gives a model's result for each case, in order, with every candidate however faint."""


@dataclass(frozen=True, slots=True, eq=False)
class Answer:
    """`pixels` is the method's own mask, where it gave one. It counts in place of the outlines."""

    result: Result
    pixels: Pixels | None = None


@dataclass(frozen=True, slots=True)
class Answers:
    """`find` gives None for an image that has no answer. `card` is the model's, if it is known.

    `listed_from` is the score below which candidates were not stored.
    """

    method: str
    find: Callable[[Case], Answer | None]
    card: ModelCard | None = None
    listed_from: float = 0.0
    notes: tuple[str, ...] = ()


class PathEnds:
    """Finds images by the ends of their paths, for files that were named from another folder."""

    def __init__(self, cases: Sequence[Case], names: Callable[[Path], Iterable[str]]) -> None:
        """`names` gives the file names that an image may go by."""
        pairs = zip(cases, short_names(cases), strict=True)
        self._depths = {case.image: len(Path(short).parts) for case, short in pairs}
        self._images: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
        for image in self._depths:
            for name in names(image):
                for end in _ends((*image.parent.parts, name)):
                    self._images[end].append(image)

    def closest(self, parts: Sequence[str]) -> tuple[int, list[Path]]:
        """The length of the longest end that some images share with `parts`, and those images.

        It must use up one of the two names: "site-2/a.png" is not the data set's "site-1/a.png".
        """
        end = next((end for end in _ends(parts) if end in self._images), ())
        found = self._images.get(end, [])
        return len(end), [i for i in found if len(end) >= min(len(parts), self._depths[i])]


def _ends(parts: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (tuple(parts[start:]) for start in range(len(parts)))
