"""The images of a manifest that are to be evaluated."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.manifest import SPLITS, read_manifest
from mammolens.errors import UsageError


@dataclass(frozen=True, slots=True)
class Selection:
    """`cases` are those chosen from `everyone`, and `left_out` those refused as already seen."""

    manifest: Path
    split: str
    everyone: Sequence[Case]
    cases: Sequence[Case]
    left_out: Sequence[Case] = ()

    @property
    def data_set(self) -> str:
        return self.manifest.resolve().parent.name


def select(manifest: Path, split: str) -> Selection:
    """The rows of one split, or of "all"."""
    everyone, split = read_manifest(manifest), SPLITS.get(split.lower(), split.lower())
    cases = [case for case in everyone if split in (case.split, "all")]
    if not cases:
        present = sorted({case.split for case in everyone if case.split})
        raise UsageError(
            f"{manifest}: it has no '{split}' rows. "
            f"Choose a --split from: {', '.join([*present, 'all'])}."
        )
    return Selection(manifest, split, everyone, cases)


def short_names(cases: Sequence[Case]) -> list[str]:
    """Paths below the folder that the images share, which stay the same if the data set moves."""
    shared = os.path.commonpath([case.image.parent for case in cases])
    return [case.image.relative_to(shared).as_posix() for case in cases]
