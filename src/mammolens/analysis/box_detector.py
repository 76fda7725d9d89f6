"""Faster R-CNN and RetinaNet: boxes with a benign and a malignant class, and no outline."""

from dataclasses import dataclass

import numpy as np

from mammolens.analysis.candidate import Candidate, finite, logit
from mammolens.analysis.card import BoxSettings
from mammolens.analysis.runtime import Network
from mammolens.mammogram import Pixels
from mammolens.mass import box_iou

_FAINTEST = 0.005
_CONSIDERED, _MOST, _MOST_WITH_FAINT = 1000, 100, 10


@dataclass(frozen=True, slots=True)
class BoxDetector:
    """The network gives boxes (k, 4), and for each its chances (k, 2) of benign and malignant."""

    network: Network
    settings: BoxSettings

    def find(self, view: Pixels) -> list[Candidate]:
        """A box's score is the sum of its two chances, so that one mass gives one mark."""
        boxes, chances = map(finite, self.network(view[None, None] / np.float32(255)))
        boxes, scores = np.clip(boxes, 0, view.shape[::-1] * 2), chances.sum(axis=1)
        usable = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1))
        kept: list[Candidate] = []
        for index in usable[np.argsort(-scores[usable], kind="stable")][:_CONSIDERED]:
            score, box = scores[index], tuple(boxes[index].tolist())
            most = _MOST if score >= self.settings.threshold else _MOST_WITH_FAINT
            if score < _FAINTEST or len(kept) >= most:
                break
            if all(box_iou(box, better.box) <= self.settings.repeat_iou for better in kept):
                kept.append(Candidate(logit(score), logit(chances[index, 1] / score), box))
        return kept
