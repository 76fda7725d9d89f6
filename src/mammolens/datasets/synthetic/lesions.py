"""Masses: smooth and oval when benign, irregular and spiculated when malignant."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mammolens.datasets.case import Diagnosis
from mammolens.datasets.synthetic.anatomy import Outline
from mammolens.datasets.synthetic.canvas import Canvas, step
from mammolens.mammogram import Pixels


@dataclass(frozen=True, slots=True)
class Lesion:
    """A mass in a breast. Both views show it at the same depth.

    `depth` runs from 0 (chest wall) to 1 (nipple). `lateral` places it in the CC view and `upper`
    in the MLO view, from -1 to 1. `contrast` is the share of the grey scale that it adds.
    """

    diagnosis: Diagnosis
    diameter_mm: float = 22.0
    depth: float = 0.4
    lateral: float = 0.4
    upper: float = 0.35
    contrast: float = 0.36


MALIGNANT = Lesion("malignant", 25.0)
BENIGN = Lesion("benign", 20.0, depth=0.42, lateral=-0.45, upper=-0.4, contrast=0.3)


def draw_lesion(
    canvas: Canvas, rng: Generator, outline: Outline, lesion: Lesion
) -> tuple[Pixels, Pixels]:
    """The brightness that a lesion adds, and the boolean mask of its body without spicules."""
    centre = outline.place(lesion.depth, lesion.upper if outline.oblique else lesion.lateral)
    malignant = lesion.diagnosis == "malignant"
    angles = np.linspace(-np.pi, np.pi, 181)
    lobes = np.arange(2, 14)[:, None]
    depths = 0.16 / lobes**0.9 if malignant else 0.7 / lobes**2.7
    waves = depths * np.cos(lobes * angles + rng.uniform(0, 2 * np.pi, lobes.shape))
    radii = 1 + waves.sum(axis=0)
    radii *= lesion.diameter_mm / (radii[:90] + radii[90:180]).max()

    x, y = canvas.coordinates()
    x, y = x - float(centre[0]), y - float(centre[1])
    edge = np.interp(np.arctan2(y, x), angles, radii).astype(np.float32)
    distance = np.hypot(x, y)
    dome = np.sqrt(np.maximum(1 - (distance / (1.08 * edge)) ** 2, 0))
    grain = canvas.noise(rng, 4, 2, 1)
    body = step((edge - distance + 0.5 * grain) / 1.1 if malignant else (edge - distance) / 0.45)
    layer = body * (0.45 + 0.55 * dome + (0.035 if malignant else 0.012) * grain)
    if malignant:
        beyond = np.maximum(distance - edge, 0) / lesion.diameter_mm
        for count, width_mm, fade in ((46, 0.55, 0.3), (16, 1.1, 0.42)):
            heading = rng.uniform(-np.pi, np.pi, (count, 1))
            heading = heading + rng.normal(0, 0.035, (count, 8)).cumsum(axis=1)
            reach = lesion.diameter_mm * np.linspace(0.25, rng.uniform(0.65, 1.35, count), 8).T
            rays = centre + np.stack([reach * np.cos(heading), reach * np.sin(heading)], axis=2)
            layer += 0.3 * canvas.strokes(rays, width_mm) * np.exp(-beyond / fade) * (1 - body)
        layer += 0.12 * np.exp(-beyond / 0.2) * (1 - body)
    return lesion.contrast * layer, distance <= edge
