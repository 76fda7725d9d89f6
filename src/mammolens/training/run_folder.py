"""A run's folder: who may write to it, and what its checkpoints were begun with."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mammolens.atomic import write_whole
from mammolens.errors import UsageError

RECIPE = "recipe.json"

_LOCK = "training.lock"


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Take an empty folder or an earlier run's, for this process alone."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "run.json").exists():
        raise UsageError(f"{folder}: it holds other files. Choose an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run.json").write_text('{"format": 1}\n')
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise UsageError(f"{folder}: another training is running in it.") from None
    with lock:
        for left_by_a_kill in folder.rglob(".partial-*"):
            left_by_a_kill.unlink()
        yield


def changes(record: Path, now: dict[str, object]) -> list[str]:
    """The keys in which `now` differs from an earlier record."""
    before = json.loads(record.read_bytes()) if record.exists() else now
    return [key for key in now if now[key] != before.get(key)]


def keep(record: Path, now: dict[str, object]) -> None:
    write_whole(record, json.dumps(now, indent=1))
