"""What is known about a mammogram apart from its pixels."""

from dataclasses import dataclass, field
from typing import Literal

Side = Literal["L", "R"]

SIDES: dict[str, Side] = {"L": "L", "R": "R", "LEFT": "L", "RIGHT": "R"}
"""How a side may be spelt, in upper case."""

PIXELS_REFUSED = "pixels refused"
"""The flag of a file that is a view of its study by its header, and unsupported by its pixels."""


@dataclass(frozen=True, slots=True)
class Spacing:
    """Size of one pixel, and where that figure came from."""

    row_mm: float
    column_mm: float
    source: str = "user"


@dataclass(frozen=True, slots=True)
class Window:
    """The VOI transform that the grey levels went through. A table has no centre or width."""

    function: Literal["LINEAR", "LINEAR_EXACT", "SIGMOID", "TABLE"]
    centre: float | None = None
    width: float | None = None


@dataclass(frozen=True, slots=True)
class Header:
    """Facts that may appear in results. None of them names a patient, unless asked for in `tags`.

    `study` is a digest of the StudyInstanceUID: equal within a study, and no key to a PACS.
    `flags` are short cautions, such as "implant" or "spot compression". `window` is known
    only once the pixels have been read.
    """

    side: Side | None = None
    view: str | None = None
    spacing: Spacing | None = None
    study: str | None = None
    flags: tuple[str, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    window: Window | None = None
