"""One synthetic view, with the truth about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mammolens.datasets.case import Diagnosis
from mammolens.datasets.synthetic.anatomy import draw_breast, draw_outline
from mammolens.datasets.synthetic.canvas import Canvas
from mammolens.datasets.synthetic.lesions import MALIGNANT, Lesion, draw_lesion
from mammolens.errors import UsageError
from mammolens.header import Header, Side, Spacing
from mammolens.imaging.geometry import mask_box
from mammolens.mammogram import Mammogram, Pixels
from mammolens.mass import Box

WHITE = 4095

_FINEST_ROWS = 1200


@dataclass(frozen=True, slots=True, eq=False)
class DrawnMass:
    """`mask` is boolean and as large as the image."""

    mask: Pixels
    box: Box
    diagnosis: Diagnosis


@dataclass(frozen=True, slots=True, eq=False)
class SyntheticView:
    """`pixels` holds 12 bits in uint16, air dark. A left breast faces right, as it is hung."""

    pixels: Pixels
    masses: tuple[DrawnMass, ...]
    side: Side
    view: str
    pixel_mm: float
    seed: int

    @property
    def eight_bit(self) -> Pixels:
        return (self.pixels >> 4).astype(np.uint8)

    @property
    def mammogram(self) -> Mammogram:
        spacing = Spacing(self.pixel_mm, self.pixel_mm)
        return Mammogram(self.pixels, Header(self.side, self.view, spacing))


def draw_view(
    seed: int = 0,
    *,
    side: Side = "L",
    view: str = "CC",
    lesions: Sequence[Lesion] = (MALIGNANT,),
    rows: int = 640,
) -> SyntheticView:
    """Draw a CC or MLO view, 3/4 as wide as high. `seed` is the patient, whatever the size."""
    if view not in ("CC", "MLO"):
        raise UsageError(f"only CC and MLO views can be drawn, not {view}.")
    reach_mm, density = np.random.default_rng(seed).uniform((105, 0.25), (135, 0.6)).tolist()
    rng = np.random.default_rng([seed, side == "R", view == "MLO"])
    canvas, full = Canvas(min(rows, _FINEST_ROWS)), Canvas(rows)

    def hung(layer: Pixels) -> Pixels:
        resized = cv2.resize(layer.astype(np.float32), full.shape[::-1])
        return resized if side == "L" else cv2.flip(resized, 1)

    outline = draw_outline(rng, view, reach_mm)
    brightness = draw_breast(canvas, rng, outline, density)
    masses = []
    for lesion in lesions:
        layer, body = draw_lesion(canvas, rng, outline, lesion)
        # The top of the grey scale flattens out, as a vendor's processing makes it.
        brightness += layer * (1 - brightness) / 0.62
        mask = hung(body) > 0.5
        masses.append(DrawnMass(mask, mask_box(mask), lesion.diagnosis))
    brightness = hung(brightness)
    quantum_noise = rng.standard_normal(full.shape, np.float32) * 0.012 * np.sqrt(rows / 2400)
    brightness += quantum_noise.astype(np.float32) * np.minimum(4 * brightness, 1)
    brightness = np.maximum(brightness, _label(full, side, view))
    pixels = np.rint(np.clip(brightness, 0, 1) * WHITE).astype(np.uint16)
    return SyntheticView(pixels, tuple(masses), side, view, full.pixel_mm, seed)


def _label(canvas: Canvas, side: Side, view: str) -> Pixels:
    """Lettering in the top corner that is away from the chest wall."""
    plate = np.zeros((150, 400), np.uint8)
    for text, baseline in ((f"{side} {view}", 60), ("SYNTHETIC", 130)):
        cv2.putText(plate, text, (10, baseline), cv2.FONT_HERSHEY_SIMPLEX, 2, (200,), 4)
    height, width, margin = (max(1, round(mm / canvas.pixel_mm)) for mm in (18, 48, 6))
    left = canvas.shape[1] - margin - width if side == "L" else margin
    layer = np.zeros(canvas.shape, np.float32)
    letters = cv2.resize(plate, (width, height), interpolation=cv2.INTER_AREA)
    layer[margin : margin + height, left : left + width] = letters / 255
    return layer
