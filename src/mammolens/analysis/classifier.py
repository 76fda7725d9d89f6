"""The second stage of `unet-cad`: benign or malignant, from a detection's own box."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from mammolens.analysis.candidate import Candidate, finite
from mammolens.analysis.card import ClassifierSettings
from mammolens.analysis.mirroring import run_mirrored
from mammolens.analysis.runtime import Network
from mammolens.mammogram import Pixels
from mammolens.mass import Box


@dataclass(frozen=True, slots=True)
class Classifier:
    network: Network
    settings: ClassifierSettings

    def examine(self, view: Pixels, candidate: Candidate) -> Candidate:
        """Rate the candidate. Its score and its outline stay the detector's."""
        (rating,) = run_mirrored(self.network, cut_out(view, candidate.box, self.settings.side), 1)
        return replace(candidate, malignancy=float(finite(rating)[0]))


def cut_out(view: Pixels, box: Box, side: int) -> Pixels:
    """The pixels that a box touches, stretched to a square."""
    x0, y0 = np.maximum(np.floor(box[:2]), 0).astype(int)
    x1, y1 = np.ceil(box[2:]).astype(int)
    return cv2.resize(view[y0:y1, x0:x1], (side, side))
