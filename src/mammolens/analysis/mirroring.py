"""Averaging a network over mirror images, which also makes it blind to how a view is stored."""

import numpy as np

from mammolens.analysis.candidate import finite
from mammolens.analysis.runtime import Network
from mammolens.mammogram import Pixels

_FLIPS = ((), (2,), (3,), (2, 3))


def run_mirrored(network: Network, image: Pixels, copies: int) -> list[Pixels]:
    """The mean outputs for a uint8 image (rows, columns), with maps flipped back.

    Two copies are the image and the same upside down; four add left and right.
    """
    flips = _FLIPS[:copies]
    batch = np.concatenate([np.flip(image[None, None], axes) for axes in flips])
    means = []
    for output in network(batch / np.float32(255)):
        if output.ndim == 4:
            pairs = zip(np.split(output, copies), flips, strict=True)
            output = np.concatenate([np.flip(maps, axes) for maps, axes in pairs])
        means.append(finite(output).mean(axis=0))
    return means
