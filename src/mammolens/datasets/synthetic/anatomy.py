"""The breast itself: outline, fat, glands, ligaments, vessels and the pectoral muscle."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mammolens.datasets.synthetic.canvas import HEIGHT_MM, Canvas, step
from mammolens.imaging.geometry import Points
from mammolens.mammogram import Pixels

# Control points of the skin line, from the top: the share of the way to the nipple, and y in mm.
# fmt: off
_SKIN = {
    "CC": [(-0.1, 12), (0.05, 27), (0.35, 30), (0.72, 52), (0.97, 90), (1.03, 122), (0.96, 155),
           (0.7, 192), (0.35, 211), (0.06, 213), (-0.1, 230)],
    "MLO": [(0.42, -20), (0.42, 15), (0.48, 48), (0.72, 80), (0.97, 120), (1.03, 156), (0.9, 192),
            (0.58, 217), (0.25, 216), (0.09, 207), (0.06, 232), (0.05, 260)],
}
# fmt: on


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    """The skin line of one view and its nipple, in mm."""

    skin: Points
    nipple: Points
    oblique: bool

    def place(self, depth: float, across: float) -> Points:
        """The point `depth` of the way to the nipple, and `across` (-1 to 1) towards the skin."""
        start = np.array([16.0, 122.0] if self.oblique else [0.0, self.nipple[1]])
        axis = self.nipple - start
        sideways = np.array([axis[1], -axis[0]]) / np.linalg.norm(axis)
        point: Points = start + depth * axis + across * 78 * (1 - depth**2) ** 0.5 * sideways
        return point


def draw_outline(rng: Generator, view: str, reach_mm: float) -> Outline:
    skin = np.array(_SKIN[view]) * (reach_mm, 1) + rng.normal(0, 1.5, (len(_SKIN[view]), 2))
    for _ in range(4):
        cut = np.stack([0.75 * skin[:-1] + 0.25 * skin[1:], 0.25 * skin[:-1] + 0.75 * skin[1:]], 1)
        skin = cut.reshape(-1, 2)
    forward = (1, 0.3) if view == "MLO" else (1, 0)
    return Outline(skin, skin[np.argmax(skin @ forward)], view == "MLO")


def draw_breast(canvas: Canvas, rng: Generator, outline: Outline, density: float) -> Pixels:
    """Brightness from 0 (air) to about 0.7. `density` runs from 0 (fatty) to 1 (dense)."""
    x, y = canvas.coordinates()
    nipple_x, nipple_y = outline.nipple.tolist()
    inside = canvas.fill(np.vstack([outline.skin, [(-20, HEIGHT_MM + 20), (-20, -20)]]))
    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5) * canvas.pixel_mm
    thickness = np.sqrt(1 - (1 - np.minimum(depth / 30, 1)) ** 2)

    centre_x, centre_y = outline.place(0.62, 0.12).tolist()
    central = np.exp(-(((x - centre_x) / 40) ** 2) - ((y - centre_y) / 58) ** 2)
    ducts = _towards_nipple(canvas, rng, outline)
    clouds = canvas.noise(rng, 12, 6, 3, 1.5, 0.75, slope=0.25)
    glands = step(0.42 * clouds + 0.42 * ducts + 1.5 * central + 1.6 * density - 1.9)
    glands *= np.sqrt(central) * step((depth - 7) / 4)
    tissue = 0.3 + 0.3 * glands + 0.009 * clouds + 0.007 * ducts
    tissue += _fibres(canvas, rng, outline) * (0.8 + 0.6 * central)
    if outline.oblique:
        past_edge = 0.36 * nipple_x * (1 - y / 150) + 5 * np.sin(y / 48) - x
        streaks = np.interp(past_edge / (1.3 - y / 240), np.arange(60), rng.normal(0, 1, 60))
        muscle = 0.13 + 0.2 * np.tanh(past_edge / 40) + 0.005 * streaks.astype(np.float32)
        tissue += step(past_edge / 1.4) * (muscle - 0.5 * (tissue - 0.3))

    skin = 0.1 * np.exp(-depth / 1.2)
    from_nipple = np.hypot(x - nipple_x - 0.5, (y - nipple_y) / 1.2)
    nipple = 0.2 * np.sqrt(np.maximum(1 - (from_nipple / 4.8) ** 2, 0))
    breast = inside * (tissue * (0.35 + 0.65 * thickness) + skin)
    return canvas.blur(np.maximum(breast, nipple), 0.15)


def _towards_nipple(canvas: Canvas, rng: Generator, outline: Outline) -> Pixels:
    """Noise that is drawn out along the ducts, which fan out from the nipple."""
    x, y = canvas.coordinates()
    behind = float(outline.nipple[0]) + 14 - x
    aside = y - float(outline.nipple[1]) + 1.3 * canvas.noise(rng, 12, 5)
    angle = np.arctan2(aside, np.sqrt(45 * np.maximum(behind, 1))) / np.pi + 0.5
    distance = np.hypot(aside, behind) / HEIGHT_MM
    layer = np.zeros(canvas.shape, np.float32)
    for fan, length in ((45, 16), (110, 28), (220, 44)):
        values = rng.standard_normal((fan, length), np.float32)
        along, around = (distance * length).astype(np.float32), (angle * fan).astype(np.float32)
        layer += 0.58 * cv2.remap(values, along, around, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
    return layer


def _fibres(canvas: Canvas, rng: Generator, outline: Outline) -> Pixels:
    """Many short ligaments, which fade in and out, and a few long, winding vessels."""
    layer = np.zeros(canvas.shape, np.float32)
    kinds = (900, 1.2, 0.4, 0.034), (420, 2.0, 0.7, 0.04), (110, 2.6, 1.2, 0.04), (9, 7, 1.4, 0.04)
    for count, stride_mm, width_mm, brightness in kinds:
        starts = rng.uniform((-15, 0), (outline.nipple[0], HEIGHT_MM), (count, 2))
        to_nipple = outline.nipple + np.array([30, 0]) - starts
        heading = np.arctan2(to_nipple[:, 1:], to_nipple[:, :1]) + rng.normal(0, 0.5, (count, 1))
        turns = rng.normal(0, 0.04, (count, 1)) + rng.normal(0, 0.13, (count, 24))
        heading = heading + turns.cumsum(axis=1)
        strides = stride_mm / 2 * np.stack([np.cos(heading), np.sin(heading)], axis=2)
        strokes = canvas.strokes(starts[:, None] + strides.cumsum(axis=1), width_mm)
        layer += brightness * strokes * 1.6 * step(canvas.noise(rng, 7))
    return layer
