"""Which marks hit which true masses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mammolens.imaging.geometry import centre
from mammolens.mass import Box, box_iou

FALSE = -1
"""In place of a true mass's index: the mark is a false one."""

IGNORED = -2
"""In place of a true mass's index: a repeat that the rule forgives."""


@dataclass(frozen=True, slots=True)
class HitRule:
    """`hits` is asked about a mark's box and a true box."""

    meaning: str
    hits: Callable[[Box, Box], bool]
    forgives_repeats: bool = False

    def match(self, marks: Sequence[Box], truths: Sequence[Box]) -> list[int]:
        """For each mark, best first, the index of the true mass that it takes.

        A mark's fate depends on better marks alone, so one matching serves every threshold.
        """
        taken: list[int] = []
        for mark in marks:
            touched = [index for index, truth in enumerate(truths) if self.hits(mark, truth)]
            if free := {i: box_iou(mark, truths[i]) for i in touched if i not in taken}:
                taken.append(max(free, key=free.__getitem__))
            else:
                taken.append(IGNORED if touched and self.forgives_repeats else FALSE)
        return taken


def _centre_inside(mark: Box, truth: Box) -> bool:
    x, y = centre(mark)
    return truth[0] <= x <= truth[2] and truth[1] <= y <= truth[3]


def _mostly_inside(mark: Box, truth: Box) -> bool:
    """More than half of the mark lies on the true box, which puts its centre there too."""
    width, height = (min(mark[i + 2], truth[i + 2]) - max(mark[i], truth[i]) for i in (0, 1))
    return width > 0 and 2 * width * height > (mark[2] - mark[0]) * (mark[3] - mark[1])


PROTOCOL = "iou-0.2"

HIT_RULES = {
    PROTOCOL: HitRule("Box IoU of 0.2 or more", lambda mark, truth: box_iou(mark, truth) >= 0.2),
    "iou-0.5": HitRule("Box IoU of 0.5 or more", lambda mark, truth: box_iou(mark, truth) >= 0.5),
    "centre-overlap": HitRule("Centre and over half of the box on the true box", _mostly_inside),
    "centre": HitRule("Centre in the true box; repeats ignored", _centre_inside, True),
}
