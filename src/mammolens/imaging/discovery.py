"""From the paths that a user names to the files to analyse."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mammolens.imaging.signatures import kind_at

# fmt: off
_DOCUMENTS = {
    ".csv", ".tsv", ".txt", ".md", ".log", ".json", ".jsonl", ".toml", ".yaml", ".yml", ".ini",
    ".xml", ".html", ".htm", ".css", ".js", ".pdf", ".doc", ".docx", ".xls", ".xlsx", ".py", ".sh",
    ".ipynb", ".exe", ".dll", ".inf", ".db", ".sqlite", ".md5", ".sha256", ".tcia", ".ics",
    ".overlay", ".roi", "readme", "license", "licence", "version", "lockfile", ".ds_store",
    ".gitignore", ".gitattributes", ".gitkeep",
}
# fmt: on
_HOUSEKEEPING_FOLDERS = {".git", "__MACOSX"}


def find_inputs(paths: Iterable[str | Path]) -> Iterator[str]:
    """Each file once, spelt as it was given, with folders walked in the order of their names.

    Inside a folder, only what is known to be no image is passed over. A path that is missing and a
    folder that cannot be listed are yielded, so that reading them gives an error.
    """
    folders: set[str] = set()
    files: set[str] = set()
    for path in paths:
        for found in _walk(os.fspath(path), folders):
            absolute = str(Path(found).absolute())
            if absolute not in files:
                files.add(absolute)
                yield found


def holds_no_images(path: str | Path) -> bool:
    """Whether this is a folder that can be listed, and has nothing to analyse at any depth."""
    return next(find_inputs([path]), None) is None


def _walk(path: str, seen: set[str], named: bool = True) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path raises where it may not look)
        if named or _may_be_image(Path(path)):
            yield path
        return
    real = os.path.realpath(path)
    if real in seen:
        return
    seen.add(real)
    try:
        names = sorted(child.name for child in Path(path).iterdir())
    except OSError:
        yield path
        return
    for name in names:
        if name not in _HOUSEKEEPING_FOLDERS:
            yield from _walk(os.path.join(path, name), seen, named=False)  # noqa: PTH118 (keeps "./")


def _may_be_image(path: Path) -> bool:
    if path.name.upper() == "DICOMDIR":
        return False
    if (path.suffix or path.name).lower() not in _DOCUMENTS and not path.name.startswith("._"):
        return True
    try:
        return kind_at(path) is not None
    except OSError:
        return True
