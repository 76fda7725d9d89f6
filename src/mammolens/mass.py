"""A mass that a method found."""

from dataclasses import dataclass

Point = tuple[float, float]
"""x, y from the image's top-left corner: the centre of a pixel is its index + 0.5."""

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in the same coordinates."""


@dataclass(frozen=True, slots=True)
class Mass:
    """A finding on the stored pixel grid. What a method cannot tell is None.

    `score` is the probability that this is a mass, and `malignancy` the probability that it is
    malignant if it is one. `outline` runs through the centres of the mass's outermost pixels.
    """

    score: float
    malignancy: float | None
    box: Box
    outline: tuple[Point, ...] | None = None
    long_axis_mm: float | None = None
    area_mm2: float | None = None


def box_iou(a: Box, b: Box) -> float:
    """Intersection over union of two boxes."""
    width = max(0.0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height
    return width * height / union if union > 0 else 0.0
