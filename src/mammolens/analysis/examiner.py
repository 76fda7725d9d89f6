"""The second stage: a magnified look at each candidate, to rescore, outline and rate it."""

from dataclasses import dataclass

import cv2
import numpy as np

from mammolens.analysis.candidate import Candidate, Region, sigmoid
from mammolens.analysis.card import ExaminerSettings
from mammolens.analysis.mirroring import run_mirrored
from mammolens.analysis.runtime import Network
from mammolens.imaging.geometry import Affine, centre, centred_on, mask_box
from mammolens.mammogram import Pixels
from mammolens.mass import Box


@dataclass(frozen=True, slots=True)
class Examiner:
    network: Network
    settings: ExaminerSettings

    def examine(self, view: Pixels, candidate: Candidate) -> Candidate:
        """Blend this network's opinion with the detector's."""
        settings, shape = self.settings, (self.settings.side, self.settings.side)
        to_crop = close_up(candidate.box, settings)
        outline, ratings = run_mirrored(self.network, to_crop.warp(view, shape), settings.mirrors)
        inside = sigmoid(cv2.resize(outline[0], shape))
        # Even where it doubts the whole thing, outline it: the score carries the doubt.
        inside /= max(float(inside.max()), 1e-6)
        if candidate.region:
            first = candidate.region.from_view.inverse().then(to_crop)
            inside = _blend(
                inside, first.warp(candidate.region.inside, shape), settings.outline_share
            )
        blob = _central_blob(inside)
        malignancy = float(ratings[1])
        if candidate.malignancy is not None:
            malignancy = _blend(malignancy, candidate.malignancy, settings.malignancy_share)
        near = cv2.dilate(blob.astype(np.uint8), np.ones((5, 5), np.uint8))
        return Candidate(
            score=_blend(float(ratings[0]), candidate.score, settings.score_share),
            malignancy=malignancy,
            box=to_crop.inverse().box(mask_box(blob)) if blob.any() else candidate.box,
            region=Region(inside * near, to_crop) if blob.any() else candidate.region,
        )


def close_up(box: Box, settings: ExaminerSettings, pose: Affine | None = None) -> Affine:
    """The map from the view to the crop round a box. Its margin keeps small masses small."""
    span = settings.context * max(box[2] - box[0], box[3] - box[1]) + settings.margin
    zoom = Affine.scale(settings.side / span, settings.side / span)
    return centred_on(centre(box), pose.then(zoom) if pose else zoom, (settings.side,) * 2)


def _blend[Level: (float, Pixels)](own: Level, other: Level, share: float) -> Level:
    return share * own + (1 - share) * other


def _central_blob(inside: Pixels) -> Pixels:
    """The part above one half that has most of its weight near the middle."""
    count, parts = cv2.connectedComponents((inside > 0.5).astype(np.uint8))
    if count == 1:
        return np.zeros(inside.shape, bool)
    bell = cv2.getGaussianKernel(len(inside), len(inside) / 8)
    weights = np.bincount(parts.ravel().astype(np.intp), (bell * bell.T).ravel())
    blob: Pixels = parts == 1 + weights[1:].argmax()
    return blob
