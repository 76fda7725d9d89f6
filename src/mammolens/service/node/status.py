"""Where each study stands. This can be read while the node runs."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from mammolens.imaging.dicom.facts import study_digest
from mammolens.service.node.ledger import connect

State = Literal["analysing", "gathering", "sending", "retrying", "done"]

_STUDIES = """
SELECT study, max(received), count(*), count(status), count(released),
       total(status = 'error'), total(status = 'unsupported'), total(NOT deleted)
FROM images WHERE NOT replaced GROUP BY study ORDER BY min(id)
"""
_SENDS = """
SELECT kind, state, count(*), max(attempts), fault FROM objects JOIN images ON images.id = image
WHERE study = ? GROUP BY kind, state, fault
"""


@dataclass(frozen=True, slots=True)
class Sends:
    """The objects of one kind that are in the same state."""

    kind: str
    state: Literal["waiting", "sent", "kept"]
    count: int
    attempts: int
    fault: str | None


@dataclass(frozen=True, slots=True)
class StudyStatus:
    """`study` is the name in the tables. `on_disk` counts the images not yet deleted."""

    study: str
    study_uid: str
    state: State
    last_received: str
    images: int
    failed: int
    unsupported: int
    on_disk: int
    sends: tuple[Sends, ...]


def list_studies(folder: Path) -> Iterator[StudyStatus]:
    with closing(connect(folder)) as database:
        for uid, last, images, analysed, released, *counts in database.execute(_STUDIES):
            sends = tuple(Sends(*row) for row in database.execute(_SENDS, (uid,)))
            waiting = [s for s in sends if s.state == "waiting"]
            state: State = "done"
            if analysed < images:
                state = "analysing"
            elif released < images:
                state = "gathering"
            elif waiting:
                state = "retrying" if any(s.fault for s in waiting) else "sending"
            when = datetime.fromtimestamp(last).isoformat(" ", "seconds")
            failed, unsupported, on_disk = map(int, counts)
            yield StudyStatus(
                study_digest(uid), uid, state, when, images, failed, unsupported, on_disk, sends
            )
