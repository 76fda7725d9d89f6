"""A possible mass, still on the view's grid and not yet calibrated."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mammolens.errors import InputError
from mammolens.imaging.geometry import Affine
from mammolens.mammogram import Pixels
from mammolens.mass import Box


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """A smooth float32 map that passes one half at the mass's edge, and the way onto its grid."""

    inside: Pixels
    from_view: Affine


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """The ratings are logits. A box detector gives no `region`."""

    score: float
    malignancy: float | None
    box: Box
    region: Region | None = None


def sigmoid(logits: Pixels | float) -> Pixels:
    probabilities: Pixels = 0.5 + 0.5 * np.tanh(np.asarray(logits) / 2)
    return probabilities


def logit(probability: float) -> float:
    bounded = min(max(float(probability), 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def finite(output: Pixels) -> Pixels:
    """A network's output, unless it holds NaN, which would otherwise read as no mass."""
    if not np.isfinite(output).all():
        raise InputError("the model gave values that are not numbers. Export it again.")
    return output


def without_repeats(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Best first, and none that lies mostly on a better one or round it."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if all(_shared(candidate.box, better.box) < 0.6 for better in kept):
            kept.append(candidate)
    return kept


def behind_the_best(candidates: Sequence[Candidate], penalty: float) -> list[Candidate]:
    """A lesser mark beside a plain mass is more often false than its own score says.

    Each candidate falls twice as far behind the best, but by no more than `penalty` times the
    best one's chance. The best keeps its score, so this never turns an image into "no mass".
    """
    best = max((candidate.score for candidate in candidates), default=0.0)
    most = penalty * float(sigmoid(best))
    return [replace(c, score=c.score - min(best - c.score, most)) for c in candidates]


def _shared(a: Box, b: Box) -> float:
    """The share of the smaller box that the other covers."""
    width = max(0.0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
    return width * height / min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
