"""What a file is, from its first bytes. Its name says nothing that can be relied on."""

import os
import re
from pathlib import Path
from typing import Literal

Kind = Literal["dicom", "picture"]

SIGNATURE_BYTES = 132

_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|P[1-6]\s|BM....\0\0\0\0", re.DOTALL)
# Without its preamble, a DICOM file starts with an early element of group 2 or 8.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x20]\0|\0\x08\0[\0-\x20][A-Z]{2}")


def kind_at(path: str | os.PathLike[str]) -> Kind | None:
    """None for a pipe too, which is not opened. Raises OSError for a file that cannot be read."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return file_kind(file.read(SIGNATURE_BYTES))


def file_kind(start: bytes) -> Kind | None:
    # DICOM comes first, since its preamble may be a TIFF header.
    if start[128:132] == b"DICM" or _BARE_DICOM.match(start):
        return "dicom"
    return "picture" if _PICTURE.match(start) else None
