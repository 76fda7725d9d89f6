"""An image of a data set, with what is known to be in it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mammolens.header import Side
from mammolens.mass import Box

Diagnosis = Literal["benign", "malignant"]
Finding = Literal["mass", "none", "unannotated"]


@dataclass(frozen=True, slots=True)
class TrueMass:
    """One row of a manifest: a mask or a box. `columns` holds the row's further columns."""

    mask: Path | None = None
    box: Box | None = None
    diagnosis: Diagnosis | None = None
    columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Case:
    """All rows of one image. Paths are resolved.

    Only `finding == "none"` means free of masses. `diagnosis` is that of an "unannotated" image;
    `columns` holds the further columns on which all of the image's rows agree.
    """

    image: Path
    patient: str
    finding: Finding
    masses: tuple[TrueMass, ...] = ()
    diagnosis: Diagnosis | None = None
    study: str | None = None
    split: str | None = None
    side: Side | None = None
    view: str | None = None
    pixel_mm: float | None = None
    columns: dict[str, str] = field(default_factory=dict)
