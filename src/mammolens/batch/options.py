"""What a user chooses for a run over many files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mammolens.errors import UsageError
from mammolens.extras import require
from mammolens.header import Side
from mammolens.imaging.limits import check_pixel_mm
from mammolens.outputs import dicom
from mammolens.result import check_min_score

DEFAULT_KINDS = ("json", "csv", "masks", "report")
KINDS = (*DEFAULT_KINDS, *dicom.KINDS)


@dataclass(frozen=True, slots=True)
class Options:
    """`pixel_mm`, `side` and `view` overrule the headers. `workers` None means every core."""

    model: str | Path | None = None
    min_score: float | None = None
    pixel_mm: float | None = None
    side: Side | None = None
    view: str | None = None
    keep_tags: tuple[str, ...] = ()
    device: str = "cpu"
    workers: int | None = None

    def __post_init__(self) -> None:
        check_min_score(self.min_score)
        check_pixel_mm(self.pixel_mm)
        if self.keep_tags:
            from mammolens.imaging.dicom.facts import check_tags

            check_tags(self.keep_tags)


def chosen_kinds(names: Iterable[str]) -> frozenset[str]:
    """The kinds of output to write. results.jsonl is always one, since resuming rests on it."""
    kinds = frozenset(names) | {"json"}
    if unknown := sorted(kinds.difference(KINDS)):
        raise UsageError(f"cannot write '{unknown[0]}'. Choose from {', '.join(KINDS)}.")
    if not kinds.issubset(DEFAULT_KINDS):
        require("pacs")
    return kinds
