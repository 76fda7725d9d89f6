"""A node's folder: claimed by one node at a time, with files that outlast a power cut."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mammolens.errors import UsageError

LEDGER = "node.db"
IMAGES = "images"
OBJECTS = "objects"
_LOCK = "node.lock"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder. The system lets go of the lock when the process ends, however it ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()} - {"lost+found"}
    if LEDGER not in names and any(not name.startswith(_LOCK) for name in names):
        raise UsageError(f"{folder}: this holds other files, and no node. Give an empty folder.")
    with closing(sqlite3.connect(folder / _LOCK, timeout=1)) as lock:
        try:
            # With a journal, taking the lock would need room on the disk.
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise UsageError(
                f"{folder}: another node is running here. Stop it, or give another folder."
            ) from None
        yield


def make_subfolders(folder: Path) -> None:
    for name in (IMAGES, OBJECTS):
        (folder / name).mkdir(mode=0o700, exist_ok=True)
    _flush_folder(folder)


def make_durable(*files: Path) -> None:
    """Flush the files, and the folder entries that name them, to the disk."""
    for path in files:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    for folder in {path.parent for path in files}:
        _flush_folder(folder)


def uncache(file: Path) -> None:
    """Hand back the memory that caches a flushed file. The next image then gets it.

    A backlog would otherwise fill all memory, at several times the cost of reading it again.
    """
    if sys.platform == "linux":
        with suppress(OSError), file.open("rb", buffering=0) as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _flush_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
