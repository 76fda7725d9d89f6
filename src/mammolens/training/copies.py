"""The papers' augmentation: a fixed set of copies of each image, made as they are needed."""

import numpy as np

from mammolens.imaging.geometry import Affine, centred_on
from mammolens.training.paper_stages import Copies, TurnedCopies


def copy_pose(copies: Copies, number: int, side: int) -> Affine:
    """The map of a square onto a copy. Image i has the `number`s from i x copies, its own first."""
    variant, middle = number % copies.copies, (side / 2, side / 2)
    if isinstance(copies, TurnedCopies) or not variant:
        flips = Affine.scale(-1 if variant & 4 else 1, -1 if variant & 1 else 1)
        return centred_on(middle, flips.then(Affine.rotation(90 * bool(variant & 2))), (side, side))
    random = np.random.default_rng(number)
    turn, growth, across, down = random.uniform(-1, 1, 4)
    zoom, reach = 1 + copies.zoom * growth, copies.shift * side
    pose = Affine.scale(-zoom if variant % 2 else zoom, zoom)
    pose = pose.then(Affine.rotation(copies.rotation_degrees * turn))
    return centred_on(middle, pose.then(Affine.shift(reach * across, reach * down)), (side, side))
