"""Networks as OpenVINO compiled them, kept in the user's cache folder for a quicker start.

An entry appears whole or not at all, and is used only if its checksum holds. Where the folder
cannot be read or written, each start compiles anew.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from mammolens.atomic import replacing

MOST_BYTES = 256 * 2**20

_CHECKSUM_BYTES = 32
# Path.home() raises RuntimeError for a user who has none, as in some containers.
_OUT_OF_REACH = OSError, RuntimeError


def recall(key: str) -> bytes | None:
    with suppress(*_OUT_OF_REACH), (_folder() / key).open("rb", buffering=0) as file:
        checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        if checksum == _checksum(key, content):
            with suppress(OSError):
                os.utime(file.name)
            return content
    return None


def keep(key: str, content: bytes) -> None:
    """Store an entry. Past the limit, those used longest ago go, as do killed writers' files."""
    if len(content) > MOST_BYTES // 2:
        return
    with suppress(*_OUT_OF_REACH):
        folder, total = _folder(), 0
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder / key) as partial, partial.open("wb") as file:
            file.writelines((_checksum(key, content), content))
        entries = {}
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                entries[path] = path.stat()
        for path in sorted(entries, key=lambda path: -entries[path].st_mtime_ns):
            total += entries[path].st_size
            if total > MOST_BYTES:
                path.unlink(missing_ok=True)


def _checksum(key: str, content: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


def _folder() -> Path:
    chosen = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (chosen if chosen.is_absolute() else Path.home() / ".cache") / "mammolens" / "compiled"
