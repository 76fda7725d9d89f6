"""The files of a download, wherever it was unpacked and whatever it was packed with."""

import os
from pathlib import Path

PICTURES = (".png", ".tif", ".tiff", ".pgm", ".bmp", ".jpg", ".jpeg")
"""Suffixes, the lossless ones first."""


def list_files(folder: Path) -> list[Path]:
    """All files below `folder` in the order of their names, without hidden ones."""
    files, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return files


def by_stem(files: list[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Files by their stem in lower case. Of two with one stem, the earlier suffix wins."""
    wanted = [file for file in files if file.suffix.lower() in suffixes]
    wanted.sort(key=lambda file: suffixes.index(file.suffix.lower()))
    return {file.stem.lower(): file for file in reversed(wanted)}


def read_keywords(path: Path) -> str:
    """A file of ASCII keywords and numbers. Other bytes, in its prose, do no harm."""
    return path.read_bytes().decode("utf-8-sig", "replace")
