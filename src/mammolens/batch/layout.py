"""Where everything lies in an output folder."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath

from mammolens.outputs import dicom

_LEDGER, _MASKS, _DICOM, _PREVIEWS = "run.sqlite", "masks", "dicom", ".previews"


@dataclass(frozen=True, slots=True)
class Layout:
    folder: Path

    @property
    def ledger(self) -> Path:
        return self.folder / _LEDGER

    @property
    def results(self) -> Path:
        return self.folder / "results.jsonl"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def previews(self) -> Path:
        return self.folder / _PREVIEWS

    def mask(self, source: str) -> Path:
        return self.folder / _MASKS / f"{_name(source)}.png"

    def dicom_stem(self, source: str) -> Path:
        return self.folder / _DICOM / _name(source)

    def discard(self, source: str) -> None:
        """Remove what was written for one input, so that it cannot outlive its result."""
        self.mask(source).unlink(missing_ok=True)
        stem = self.dicom_stem(source)
        for kind in (*dicom.KINDS, "image"):
            Path(f"{stem}.{kind}.dcm").unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove the unfinished files of processes that were killed as they wrote."""
        for partial in self.folder.rglob(".partial-*"):
            partial.unlink(missing_ok=True)


def is_output(path: str) -> bool:
    """Whether a file is a mask, DICOM object, preview or killed run's journal in its folder."""
    folder = Path(path).parent
    if path.endswith(f"{_LEDGER}-journal"):
        return True
    return folder.name in (_MASKS, _DICOM, _PREVIEWS) and Layout(folder.parent).ledger.exists()


def _name(source: str) -> str:
    """The file's name, made safe, and a digest of its path that keeps namesakes apart."""
    readable = re.sub(r"[^A-Za-z0-9_.-]", "_", PurePath(source).name)[:100].lstrip(".-")
    return f"{readable}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:16]}"
