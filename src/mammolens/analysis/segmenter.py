"""The papers' segmentation networks: a mask of the whole view, and its parts as candidates."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mammolens.analysis.candidate import Candidate, Region, finite, logit, sigmoid
from mammolens.analysis.card import SegmentationSettings
from mammolens.analysis.mirroring import run_mirrored
from mammolens.analysis.runtime import Network
from mammolens.imaging.geometry import Affine
from mammolens.mammogram import Pixels

_FAINTEST = 0.01
_MOST, _MOST_WITH_FAINT = 100, 10


@dataclass(frozen=True, slots=True)
class Segmenter:
    network: Network
    settings: SegmentationSettings

    def find(self, view: Pixels) -> list[Candidate]:
        """The parts of the mask at the threshold, each scored by its mean probability.

        Parts that appear only as the threshold is halved follow, to draw out the FROC curve.
        """
        (maps,) = run_mirrored(self.network, view, 1)
        logits, level = finite(maps[0]), self.settings.threshold
        candidates = list(_parts(logits, level, np.inf, _MOST))
        while level > _FAINTEST and (room := _MOST_WITH_FAINT - len(candidates)) > 0:
            candidates += _parts(logits, level / 2, logit(level), room)
            level /= 2
        return candidates


def _parts(logits: Pixels, level: float, ceiling: float, most: int) -> Iterator[Candidate]:
    """The best parts from the probability `level` up whose logits all stay below `ceiling`."""
    above = logits >= logit(level)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(above.astype(np.uint8))
    sums = np.bincount(labels[above].astype(np.intp), sigmoid(logits[above]), count)
    means = sums / np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
    new = np.setdiff1d(np.arange(1, count), labels[logits >= ceiling])
    for label in new[np.argsort(-means[new])][:most]:
        x, y, width, height = stats[label, :4].tolist()
        left, top = max(x - 2, 0), max(y - 2, 0)
        window = np.s_[top : y + height + 2, left : x + width + 2]
        near = cv2.dilate((labels[window] == label).astype(np.uint8), np.ones((3, 3), np.uint8))
        inside = (sigmoid(logits[window] - logit(level)) * near).astype(np.float32)
        region = Region(inside, Affine.shift(-left, -top))
        yield Candidate(logit(means[label]), None, (x, y, x + width, y + height), region)
