"""The node's database: every image that was acknowledged, its result, and every object to send."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from mammolens.errors import UsageError
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result
from mammolens.service.node.folder import LEDGER

LEDGER_FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE images (
    id INTEGER PRIMARY KEY,
    study TEXT NOT NULL,
    uid TEXT NOT NULL,
    file TEXT NOT NULL UNIQUE,
    received REAL NOT NULL,
    kinds TEXT NOT NULL,              -- the objects to make, and whether to send them,
    send INTEGER NOT NULL,            -- as chosen when the image came
    status TEXT,                      -- null until it is analysed
    released REAL,                    -- when its study was quiet and wholly analysed
    replaced INTEGER DEFAULT FALSE,   -- it failed, and came again
    deleted INTEGER DEFAULT FALSE,
    result TEXT
);
CREATE INDEX by_study ON images (study, uid);
CREATE INDEX unreleased ON images (study, received, status) WHERE released IS NULL;
CREATE INDEX unanalysed ON images (id) WHERE status IS NULL;
CREATE INDEX undeleted ON images (released) WHERE NOT deleted;
CREATE TABLE objects (
    uid TEXT PRIMARY KEY,
    image INTEGER NOT NULL REFERENCES images,
    kind TEXT NOT NULL,
    sop_class TEXT NOT NULL,
    file TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'sent', 'kept')),
    due REAL NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    tried REAL,
    fault TEXT
);
CREATE INDEX by_image ON objects (image);
CREATE INDEX unsent ON objects (due) WHERE state = 'waiting';
PRAGMA user_version = {LEDGER_FORMAT};
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Image:
    """An image that waits to be analysed. Files are named from the node's folder."""

    id: int
    study: str
    file: str
    kinds: str


@dataclass(frozen=True, slots=True)
class ResultObject:
    uid: str
    kind: str
    sop_class: str
    file: str
    attempts: int = 0


Analysed = tuple[Image, Result, Sequence[ResultObject]]


def connect(folder: Path, create: bool = False) -> sqlite3.Connection:
    path = folder / LEDGER
    if not create and not path.is_file():
        raise UsageError(f"{folder}: no node has run here. Give the node's folder.")
    database = sqlite3.connect(path, timeout=60, check_same_thread=False)
    try:
        if create and not database.execute("SELECT * FROM sqlite_master").fetchone():
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(_SCHEMA)
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA fullfsync = ON")
        (found,) = database.execute("PRAGMA user_version").fetchone()
    except sqlite3.Error as error:
        database.close()
        raise UsageError(
            f"{path}: {error}. If the disk is full, free some space; otherwise restore the file."
        ) from None
    if found != LEDGER_FORMAT:
        database.close()
        raise UsageError(
            f"{path}: this version reads node format {LEDGER_FORMAT}, not {found}. "
            "Upgrade mammolens, or give another folder."
        )
    return database


def released_lines(folder: Path) -> Iterator[str]:
    """The lines of results.jsonl. The long read has its own connection, and holds nobody up."""
    # A failure stays until its replacement is released, or its study would look complete.
    query = (
        "SELECT result FROM images AS i WHERE released NOT NULL AND (NOT replaced OR NOT EXISTS "
        "(SELECT * FROM images WHERE study = i.study AND uid = i.uid AND id > i.id "
        "AND released NOT NULL)) ORDER BY id"
    )
    with closing(connect(folder)) as database:
        yield from (line for (line,) in database.execute(query))


class Ledger:
    """Each method is one transaction, on disk when it returns. Any thread may call."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self._database = connect(folder, create)
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database

    def is_repeat(self, study: str, uid: str) -> bool:
        """An image that failed may come again: that is how a damaged copy is mended."""
        with self._transaction() as db:
            return _is_repeat(db, study, uid)

    def admit(self, study: str, uid: str, file: str, kinds: Sequence[str], send: bool) -> bool:
        """Record an image whose file is on disk. False if another caller got there first."""
        with self._transaction() as db:
            if _is_repeat(db, study, uid):
                return False
            db.execute(
                "UPDATE images SET replaced = TRUE WHERE study = ? AND uid = ?", (study, uid)
            )
            db.execute(
                "INSERT INTO images (study, uid, file, received, kinds, send) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (study, uid, file, time.time(), ",".join(kinds), send),
            )
            return True

    def unanalysed(self, limit: int) -> list[Image]:
        query = "SELECT id, study, file, kinds FROM images WHERE status IS NULL ORDER BY id LIMIT ?"
        with self._transaction() as db:
            return [Image(*row) for row in db.execute(query, (limit,))]

    def record(self, analysed: Sequence[Analysed]) -> list[str]:
        """Store results. Returns the files of the objects that exist already, to be deleted."""
        insert = (
            "INSERT OR IGNORE INTO objects (uid, kind, sop_class, file, image, state) "
            "SELECT ?, ?, ?, ?, id, iif(send, 'waiting', 'kept') FROM images WHERE id = ?"
        )
        with self._transaction() as db:
            db.executemany(
                "UPDATE images SET status = ?, result = ? WHERE id = ?",
                [(result.status, to_line(result), image.id) for image, result, _ in analysed],
            )
            return [
                o.file
                for image, _, objects in analysed
                for o in objects
                if not db.execute(insert, (o.uid, o.kind, o.sop_class, o.file, image.id)).rowcount
            ]

    def release(self, quiet_since: float) -> list[str]:
        """Hand to the tables and the sender each study that is quiet and wholly analysed."""
        with self._transaction() as db:
            studies = db.execute(
                "SELECT study FROM images WHERE released IS NULL GROUP BY study "
                "HAVING max(received) <= ? AND count(status) = count(*)",
                (quiet_since,),
            ).fetchall()
            db.executemany(
                "UPDATE images SET released = ? WHERE study = ? AND released IS NULL",
                [(time.time(), study) for (study,) in studies],
            )
            return [study for (study,) in studies]

    def due(self, limit: int) -> list[ResultObject]:
        query = (
            "SELECT objects.uid, kind, sop_class, objects.file, attempts "
            "FROM objects JOIN images ON images.id = image "
            "WHERE state = 'waiting' AND due <= ? AND released NOT NULL ORDER BY due LIMIT ?"
        )
        with self._transaction() as db:
            return [ResultObject(*row) for row in db.execute(query, (time.time(), limit))]

    def sent(self, sent: ResultObject) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE objects SET state = 'sent', attempts = attempts + 1, tried = ?, "
                "fault = NULL WHERE uid = ?",
                (time.time(), sent.uid),
            )

    def postpone(self, objects: Sequence[ResultObject], fault: str, longest_s: float) -> None:
        """Each failure doubles the wait, up to `longest_s`."""
        now = time.time()
        with self._transaction() as db:
            db.executemany(
                "UPDATE objects SET attempts = attempts + 1, tried = ?, due = ?, fault = ? "
                "WHERE uid = ?",
                [
                    (now, now + min(2 ** min(o.attempts, 20), longest_s), fault, o.uid)
                    for o in objects
                ],
            )

    def retry_now(self) -> None:
        with self._transaction() as db:
            db.execute("UPDATE objects SET due = 0 WHERE state = 'waiting'")

    def unsent(self) -> int:
        with self._transaction() as db:
            return int(
                db.execute("SELECT count(*) FROM objects WHERE state = 'waiting'").fetchone()[0]
            )

    def give_up(self, kind: str) -> int:
        """Keep, and no longer send, the objects of a kind that have failed. Counts them."""
        with self._transaction() as db:
            return db.execute(
                "UPDATE objects SET state = 'kept' "
                "WHERE state = 'waiting' AND attempts > 0 AND kind = ?",
                (kind,),
            ).rowcount

    def expired(self, delivered_by: float, limit: int) -> dict[int, list[str]]:
        """For each image whose results were all delivered by then, its file and the sent ones."""
        with self._transaction() as db:
            images = db.execute(
                "SELECT id, file FROM images WHERE NOT deleted AND released <= :by AND NOT EXISTS "
                "(SELECT * FROM objects WHERE image = id AND (state = 'waiting' OR tried > :by)) "
                "LIMIT :limit",
                {"by": delivered_by, "limit": limit},
            ).fetchall()
            sent = "SELECT file FROM objects WHERE image = ? AND state = 'sent'"
            return {
                image: [file, *(name for (name,) in db.execute(sent, (image,)))]
                for image, file in images
            }

    def forget_files(self, images: Sequence[int]) -> None:
        """The rows stay, so that a repeat is still known."""
        with self._transaction() as db:
            db.executemany("UPDATE images SET deleted = TRUE WHERE id = ?", [(i,) for i in images])

    def names(self, file: str) -> bool:
        query = "SELECT 1 FROM images WHERE file = :f UNION SELECT 1 FROM objects WHERE file = :f"
        with self._transaction() as db:
            return db.execute(query, {"f": file}).fetchone() is not None


def _is_repeat(db: sqlite3.Connection, study: str, uid: str) -> bool:
    query = "SELECT 1 FROM images WHERE study = ? AND uid = ? AND status IS NOT 'error'"
    return db.execute(query, (study, uid)).fetchone() is not None
