"""What a reader says about a case."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from mammolens.analysis.measurement import measured, outline_box
from mammolens.datasets.case import Diagnosis
from mammolens.errors import UsageError
from mammolens.mass import Box, Mass, Point
from mammolens.result import Result
from mammolens.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Mark(Settings):
    """A mark on the stored pixel grid. `score` and `malignancy` are the model's, if it gave any.

    `diagnosis` is only ever the reader's. The server works out the sizes, and an outline's box.
    """

    found_by: Literal["model", "reader"]
    outlined_by: Literal["model", "model and reader", "reader"]
    decision: Literal["open", "accepted", "rejected"]
    diagnosis: Diagnosis | None = None
    box: Box
    outline: Annotated[tuple[Point, ...], Field(min_length=3, max_length=5000)] | None = None
    score: Share | None = None
    malignancy: Share | None = None
    long_axis_mm: float | None = None
    area_mm2: float | None = None


class ImageReview(Settings):
    """Once `reviewed`, the accepted marks are all the masses that the image has."""

    reviewed: bool = False
    marks: Annotated[tuple[Mark, ...], Field(max_length=1000)] = ()


class Review(Settings):
    """One reader's work on a case. A change names the `revision` that it was made from."""

    # FastAPI warns about a request body whose validator is built late.
    model_config = ConfigDict(defer_build=False)

    revision: int = Field(default=0, ge=0, lt=2**31)
    patient: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^[^\x00-\x1f]*$")
    ] = ""
    images: dict[str, ImageReview]


def unreviewed(result: Result) -> ImageReview:
    marks = [
        Mark(found_by="model", outlined_by="model", decision="open", **asdict(mass))
        for mass in result.masses or ()
    ]
    return ImageReview(marks=tuple(marks))


def checked(review: ImageReview, result: Result) -> ImageReview:
    """The review with its marks measured. Raises UsageError if it cannot stand as truth."""
    threshold = result.threshold or 0
    undecided = (m for m in review.marks if m.decision == "open")
    if review.reviewed and any(m.score is None or m.score >= threshold for m in undecided):
        raise UsageError("accept or reject each of the model's marks before finishing an image.")
    marks = tuple(measure(mark, result) for mark in review.marks)
    return ImageReview(reviewed=review.reviewed, marks=marks)


def measure(mark: Mark, result: Result) -> Mark:
    x0, y0, x1, y1 = box = outline_box(mark.outline) if mark.outline else mark.box
    if not (0 <= x0 < x1 <= (result.width or 0) and 0 <= y0 < y1 <= (result.height or 0)):
        raise UsageError("a mark has no area, or leaves its image. Draw it again.")
    mass = measured(Mass(0, None, box, mark.outline), result.spacing)
    sizes = {"long_axis_mm": mass.long_axis_mm, "area_mm2": mass.area_mm2}
    return mark.model_copy(update={"box": box, **sizes})
