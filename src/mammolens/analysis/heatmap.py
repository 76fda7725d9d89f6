"""The first stage: a map of masses over the whole breast, and the candidates in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mammolens.analysis.candidate import Candidate, Region, sigmoid
from mammolens.analysis.card import HeatmapSettings
from mammolens.analysis.mirroring import run_mirrored
from mammolens.analysis.runtime import Network
from mammolens.imaging.geometry import Affine, centred_on, mask_box
from mammolens.mammogram import Pixels

STRIDE = 4

_FAINTEST = 0.005
_ALWAYS_KEPT_FROM = 0.25
_MOST = 40


@dataclass(frozen=True, slots=True)
class HeatmapDetector:
    network: Network
    settings: HeatmapSettings

    def find(self, view: Pixels) -> list[Candidate]:
        """Every clear peak, and the best faint ones up to `settings.candidates` in all."""
        to_input, shape = whole_view(view.shape, self.settings.scale)
        (maps,) = run_mirrored(self.network, to_input.warp(view, shape), self.settings.mirrors)
        to_cells = to_input.then(Affine.scale(1 / STRIDE, 1 / STRIDE))
        on_view = to_cells.warp(np.full(view.shape, 255, np.uint8), maps.shape[1:]) > 127
        logits = cv2.GaussianBlur(maps[0], (0, 0), 0.7)
        probability = sigmoid(logits) * on_view
        candidates: list[Candidate] = []
        for peak, blob in _blobs(probability):
            enough = self.settings.candidates if probability[peak] < _ALWAYS_KEPT_FROM else _MOST
            if len(candidates) >= enough:
                break
            near = cv2.dilate(blob.astype(np.uint8), np.ones((3, 3), np.uint8))
            inside = near * probability / probability[peak]
            # A box in whole cells would jump with the least change, and the close-up with it.
            fine = cv2.resize(inside, None, fx=STRIDE, fy=STRIDE) >= 0.5
            candidates.append(
                Candidate(
                    score=float(logits[peak]),
                    malignancy=float(np.average(maps[1][blob], weights=probability[blob])),
                    box=to_input.inverse().box(mask_box(fine)),
                    region=Region(inside, to_cells),
                )
            )
        return candidates


def whole_view(shape: tuple[int, ...], scale: float) -> tuple[Affine, tuple[int, int]]:
    """The map from a view to the middle of the detector's input, and that input's shape.

    Sides go in steps of 64, because the runtime prepares itself anew for each shape.
    """
    rows, columns = (64 * math.ceil((side * scale + 8) / 64) for side in shape)
    middle = shape[1] / 2, shape[0] / 2
    return centred_on(middle, Affine.scale(scale, scale), (rows, columns)), (rows, columns)


def _blobs(probability: Pixels) -> Iterator[tuple[tuple[int, int], Pixels]]:
    """Peaks, highest first, each with its cells above half its height. Shoulders are left out."""
    highest_near = cv2.dilate(probability, np.ones((5, 5), np.uint8))
    rows, columns = np.nonzero((probability >= highest_near) & (probability >= _FAINTEST))
    taken = np.zeros(probability.shape, bool)
    for index in np.argsort(-probability[rows, columns]):
        peak = int(rows[index]), int(columns[index])
        if taken[peak]:
            continue
        _, parts = cv2.connectedComponents((probability >= probability[peak] / 2).astype(np.uint8))
        blob = parts == parts[peak]
        if not taken[blob].any():
            taken |= blob
            yield peak, blob
