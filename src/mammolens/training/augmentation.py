"""Random changes that stand for other breasts, scanners and vendors' processing."""

import cv2
import numpy as np
from numpy.random import Generator

from mammolens.imaging.geometry import Affine
from mammolens.mammogram import Pixels
from mammolens.training.recipe import Augmentation

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_KNOTS = np.linspace(0, 1, 6)
_SKIN = np.ones((25, 25), np.uint8)


def random_pose(limits: Augmentation, random: Generator) -> Affine:
    """A flip, stretch, zoom and rotation about the origin."""
    zoom = limits.zoom ** random.uniform(-1, 1)
    stretch = limits.stretch ** random.uniform(-0.5, 0.5)
    across, down = random.choice((-1, 1), 2) if limits.flips else (1, 1)
    degrees = limits.rotation_degrees * random.uniform(-1, 1)
    return Affine.scale(across * zoom * stretch, down * zoom / stretch).then(
        Affine.rotation(degrees)
    )


def overlaid(patch: Pixels, healthy: Pixels, random: Generator) -> Pixels:
    """A uint8 patch with another breast's detail added, as more tissue in the beam would add it.

    This hides masses as dense breasts do, and puts one scanner's texture on another's masses.
    """
    own, other = (cv2.erode((image > 8).astype(np.float32), _SKIN) for image in (patch, healthy))
    tissue = healthy.astype(np.float32)
    detail = tissue - cv2.blur(tissue * other, (41, 41)) / (cv2.blur(other, (41, 41)) + 1e-3)
    added = random.uniform(0.2, 0.7) * detail * cv2.blur(own * other, (9, 9))
    mixed: Pixels = np.clip(patch + added, 0, 255).astype(np.uint8)
    return mixed


def random_greys(patch: Pixels, limits: Augmentation, random: Generator) -> Pixels:
    """A uint8 patch as float32 in 0..1, with another curve, local contrast, sharpness and noise."""
    strength = limits.greys
    if not strength:
        return patch / np.float32(255)
    steps = np.exp(random.normal(0, 0.25 * strength, len(_KNOTS) - 1))
    curve = np.interp(_LEVELS, _KNOTS, np.append(0, steps.cumsum() / steps.sum()))
    curve = curve ** np.exp(random.normal(0, 0.2 * strength))
    image: Pixels = cv2.LUT(patch, curve.astype(np.float32))
    if random.random() < 0.5:
        width = 2 * int(random.integers(3, 20)) + 1
        surround = cv2.blur(cv2.blur(image, (width, width)), (width, width))
        image = image + (image - surround) * (strength * random.uniform(-0.3, 0.9))
    if random.random() < 0.6:
        blurred = cv2.GaussianBlur(image, (0, 0), random.uniform(0.6, 1.6))
        image = image + (image - blurred) * max(-1, strength * random.uniform(-1, 1.6))
    if random.random() < 0.4:
        noise = random.standard_normal(patch.shape, np.float32)
        image = image + noise * (strength * random.uniform(0, 0.025))
    gain, lift = np.exp(strength * random.uniform(-0.2, 0.15)), strength * random.normal(0, 0.04)
    air = np.minimum(patch / np.float32(8), 1)
    changed: Pixels = np.clip(image * float(gain) + lift, 0, 1) * air
    return changed
