"""The files that a run is asked to analyse."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from mammolens.batch.layout import Layout, is_output
from mammolens.errors import UsageError
from mammolens.imaging.discovery import find_inputs, holds_no_images
from mammolens.imaging.signatures import kind_at

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""A file or a folder, or several."""


def list_sources(paths: Paths) -> list[str]:
    """The files at and under `paths`. The output of a run that lies there is no input.

    A folder that is named and holds no images comes last, so that it gets a result that says so.
    """
    given = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    named = dict.fromkeys(given)
    sources = [found for found in find_inputs(given) if found in named or not is_output(found)]
    if not sources:
        raise UsageError(f"there are no images in {', '.join(given[:3]) or 'the input'}.")
    empty = (path for path in named if holds_no_images(path))
    return sources + [folder for folder in empty if not Layout(Path(folder)).ledger.exists()]


def starts_with_dicom(sources: Sequence[str]) -> bool:
    try:
        return kind_at(sources[0]) == "dicom"
    except OSError, ValueError:
        return False


def read_list(content: bytes, name: str) -> list[str]:
    """The paths of a list with one to a line. Spaces and quotes round a path are dropped."""
    if b"\0" in content:
        raise UsageError(f"{name}: this is not a list of paths in UTF-8. Save it as UTF-8 text.")
    lines = (line.decode("utf-8-sig", "surrogateescape") for line in content.splitlines())
    paths = (line if os.path.lexists(line) else line.strip().strip('"') for line in lines)
    return [path for path in paths if path]
