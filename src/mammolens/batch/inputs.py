"""The files that a run is asked to analyse."""

import os
from collections.abc import Iterable

from mammolens.batch.layout import is_output
from mammolens.errors import UsageError
from mammolens.imaging.discovery import find_inputs

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""A file or a folder, or several."""


def list_sources(paths: Paths) -> list[str]:
    """The files at and under `paths`. The output of a run that lies there is no input."""
    given = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    named = set(given)
    sources = [found for found in find_inputs(given) if found in named or not is_output(found)]
    if not sources:
        raise UsageError(f"there are no images in {', '.join(given[:3]) or 'the input'}.")
    return sources


def read_list(content: bytes, name: str) -> list[str]:
    """The paths of a list with one to a line. Spaces and quotes round a path are dropped."""
    if b"\0" in content:
        raise UsageError(f"{name}: this is not a list of paths in UTF-8. Save it as UTF-8 text.")
    lines = (line.decode("utf-8-sig", "surrogateescape") for line in content.splitlines())
    paths = (line if os.path.lexists(line) else line.strip().strip('"') for line in lines)
    return [path for path in paths if path]
