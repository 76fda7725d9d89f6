"""The .OVERLAY file: the abnormalities of one film, outlined in chain code."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mammolens.errors import MammolensError
from mammolens.imaging.geometry import Points

_STEPS = np.array([(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)])
_CHAIN = re.compile(r"(-?\d{1,5}) (-?\d{1,5})((?: [0-7])+) ?", re.ASCII)
_FACTS = ("SHAPE", "MARGINS", "ASSESSMENT", "SUBTLETY", "PATHOLOGY")


@dataclass(frozen=True, slots=True, eq=False)
class Abnormality:
    """One lesion, which may be both a MASS and a CALCIFICATION. Points are indices of pixels."""

    kinds: tuple[str, ...]
    facts: dict[str, str]
    boundaries: list[Points]


def parse_overlay(text: str) -> list[Abnormality]:
    """TOTAL_OUTLINES is often wrong and is not read. A CORE lies inside its lesion's BOUNDARY."""
    head, *blocks = re.split(r"\bABNORMALITY ", " ".join(text.upper().split()))
    total = re.search(r"TOTAL_ABNORMALITIES (\d{1,3})\b", head)
    if not total or int(total[1]) > len(blocks):
        raise MammolensError("its overlay is cut short or damaged")
    return [_abnormality(block) for block in blocks]


def _abnormality(block: str) -> Abnormality:
    description, *outlines = re.split(r"\bBOUNDARY ?", block)
    words = list(pairwise(description.split()))
    if not (kinds := tuple(word for key, word in words if key == "LESION_TYPE")):
        raise MammolensError("an abnormality in its overlay has no LESION_TYPE")
    if "MASS" not in kinds and re.search("MASS|SHAPE|MARGINS", description):
        raise MammolensError("the LESION_TYPE of a mass in its overlay is damaged")
    facts = {key: word for key, word in reversed(words) if key in _FACTS and word != "N/A"}
    return Abnormality(kinds, facts, [_walk(outline) for outline in outlines])


def _walk(outline: str) -> Points:
    chain, end, _ = outline.partition("#")
    if not end or not (match := _CHAIN.fullmatch(chain)):
        raise MammolensError("a chain code in its overlay is cut short or damaged")
    steps = _STEPS[np.array(match[3].split(), int)]
    points: Points = np.vstack([(float(match[1]), float(match[2])), steps]).cumsum(axis=0)
    return points
