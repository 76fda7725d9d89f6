"""What a manifest calls a patient in place of her PatientID.

Without a key, trying every hospital number would undo a digest. The key belongs to the user, and
not to a data set, so that a patient has one name in all of them and a leak between them shows.
"""

import hmac
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from mammolens.errors import UsageError

_VARIABLE = "MAMMOLENS_PSEUDONYM_KEY"
_SHORTEST_KEY = 16
_NOBODY = re.compile(r"0*|ANON(YMOUS|YMI[SZ]ED)?|REMOVED|UNKNOWN|NONE|N/?A", re.IGNORECASE)


def names_someone(patient_id: str) -> bool:
    """False for what an anonymiser writes for everyone."""
    return not _NOBODY.fullmatch(patient_id.strip())


def pseudonym(patient_id: str) -> str:
    digest = hmac.digest(_key(), patient_id.strip().upper().encode(), "sha256")
    return f"patient-{digest.hex()[:16]}"


def _key() -> bytes:
    if given := os.environ.get(_VARIABLE):
        place, key = _VARIABLE, os.fsencode(given).strip()
    else:
        path = Path.home() / ".mammolens" / "pseudonym.key"
        place, key = str(path), _stored(path).strip()
    if len(key) < _SHORTEST_KEY:
        raise UsageError(
            f"{place}: a key this short could be guessed. Give {_SHORTEST_KEY} random characters "
            "or more."
        )
    return key


def _stored(path: Path) -> bytes:
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as new:
                new.write(f"{secrets.token_hex()}\n".encode())
                os.fsync(new.fileno())
                # Unlike a rename, this cannot replace a key that another import has just made.
                with suppress(FileExistsError):
                    os.link(new.name, path)
        return path.read_bytes()
    except OSError as error:
        raise UsageError(
            f"{path}: the key of the patients' pseudonyms cannot be kept here ({error.strerror}). "
            f"Set {_VARIABLE} to a secret of your own."
        ) from None
