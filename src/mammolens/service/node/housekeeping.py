"""The files that follow from the ledger: tables to refresh, and images to delete."""

import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from mammolens.atomic import replacing
from mammolens.outputs.jsonl import from_line
from mammolens.outputs.tables import write_tables
from mammolens.result import Result
from mammolens.service.node.folder import IMAGES, LEDGER, OBJECTS
from mammolens.service.node.ledger import Ledger, released_lines

_OUR_FILE = re.compile(r"(\.partial-)?[0-9a-f]{32}\b.*")
_BATCH = 500


def publish(folder: Path, tags: Sequence[str]) -> None:
    """Write results.jsonl and the tables afresh."""
    with (
        replacing(folder / "results.jsonl") as partial,
        partial.open("w", encoding="utf-8") as file,
    ):

        def copied() -> Iterator[Result]:
            for line in released_lines(folder):
                file.write(line)
                yield from_line(line, str(folder / LEDGER))

        write_tables(copied(), folder, tags)


def delete_delivered(folder: Path, ledger: Ledger, keep_hours: float) -> None:
    while expired := ledger.expired(time.time() - 3600 * keep_hours, _BATCH):
        for files in expired.values():
            for file in files:
                (folder / file).unlink(missing_ok=True)
        ledger.forget_files(list(expired))


def sweep(folder: Path, ledger: Ledger) -> None:
    """Remove what a crash left behind. Nobody has been told of these files."""
    for path in folder.glob(".partial-*"):
        path.unlink()
    for name in (IMAGES, OBJECTS):
        for path in (folder / name).iterdir():
            if _OUR_FILE.fullmatch(path.name) and not ledger.names(f"{name}/{path.name}"):
                path.unlink(missing_ok=True)
