"""reviews.sqlite. Each change is on the disk before it is acknowledged."""

import json
import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mammolens.errors import MammolensError
from mammolens.service.review.marks import Review

REVIEW_FORMAT = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE analyses (image TEXT PRIMARY KEY, stamp TEXT NOT NULL, result TEXT NOT NULL);
CREATE TABLE uploads (image TEXT PRIMARY KEY, result TEXT NOT NULL);
CREATE TABLE seen (reader TEXT, case_id TEXT, PRIMARY KEY (reader, case_id));
CREATE TABLE reviews (
    reader TEXT, blind INTEGER, case_id TEXT,
    revision INTEGER NOT NULL, assisted INTEGER NOT NULL, finished INTEGER NOT NULL,
    digests TEXT NOT NULL, review TEXT NOT NULL, saved TEXT NOT NULL,
    PRIMARY KEY (reader, blind, case_id)
);
PRAGMA user_version = {REVIEW_FORMAT};
COMMIT;
"""


class ConflictError(MammolensError):
    """The request was made from a state that no longer holds."""


@dataclass(frozen=True, slots=True)
class Reader:
    """A reader's blind and assisted readings are kept apart, as two readers' are."""

    name: str
    blind: bool = False


@dataclass(frozen=True, slots=True)
class Saved:
    """`digests` are those of the image files when the review was saved."""

    review: Review
    digests: dict[str, str]
    assisted: bool


class Store:
    """Safe to use from any thread, and beside other servers on the same file."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._database = sqlite3.connect(path, timeout=30, check_same_thread=False)
            self._prepare(path)
        except sqlite3.DatabaseError as error:
            raise MammolensError(
                f"{path}: this is no database of reviews ({error}). Choose another folder with -o."
            ) from None

    def _prepare(self, path: Path) -> None:
        [(version,)] = self._run("PRAGMA user_version")
        if not self._run("SELECT 1 FROM sqlite_master"):
            self._database.executescript(_SCHEMA)
        elif version != REVIEW_FORMAT:
            raise MammolensError(
                f"{path}: this version reads review format {REVIEW_FORMAT}, not {version}. "
                "Upgrade mammolens, or choose another folder with -o."
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def analyses(self) -> dict[tuple[str, str], str]:
        """Lines of results by image and by the stamp of the file and model that gave them."""
        return {(row[0], row[1]): row[2] for row in self._run("SELECT * FROM analyses")}

    def keep_analysis(self, image: str, stamp: str, line: str) -> None:
        self._run("REPLACE INTO analyses VALUES (?, ?, ?)", image, stamp, line)

    def uploads(self) -> dict[str, str]:
        return dict(self._run("SELECT * FROM uploads"))

    def keep_upload(self, image: str, line: str) -> None:
        self._run("REPLACE INTO uploads VALUES (?, ?)", image, line)

    def is_assisted(self, reader: Reader, case: str) -> bool:
        """Whether this reader has been shown the model's marks on the case, now or earlier."""
        query = "SELECT 1 FROM seen WHERE reader = ? AND case_id = ?"
        return not reader.blind or bool(self._run(query, reader.name, case))

    def note_seen(self, reader: Reader, case: str) -> None:
        self._run("INSERT OR IGNORE INTO seen VALUES (?, ?)", reader.name, case)

    def finished(self, reader: Reader) -> dict[str, int]:
        """The number of reviewed images in each case that has any."""
        query = "SELECT case_id, finished FROM reviews WHERE reader = ? AND blind = ? AND finished"
        return dict(self._run(query, reader.name, reader.blind))

    def load(self, reader: Reader, case: str) -> Saved | None:
        rows = self._run(
            "SELECT review, digests, assisted FROM reviews "
            "WHERE reader = ? AND blind = ? AND case_id = ?",
            *(reader.name, reader.blind, case),
        )
        for review, digests, assisted in rows:
            return Saved(Review.model_validate_json(review), json.loads(digests), bool(assisted))
        return None

    def save(self, reader: Reader, case: str, review: Review, digests: dict[str, str]) -> Review:
        """Store the next revision, unless another was stored since `review.revision`."""
        review = review.model_copy(update={"revision": review.revision + 1})
        stored = self._run(
            "REPLACE INTO reviews SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, datetime('now') "
            "WHERE ?4 = 1 + (SELECT total(revision) FROM reviews "
            "WHERE reader = ?1 AND blind = ?2 AND case_id = ?3) RETURNING 1",
            *(reader.name, reader.blind, case, review.revision, self.is_assisted(reader, case)),
            sum(image.reviewed for image in review.images.values()),
            json.dumps(digests),
            review.model_dump_json(),
        )
        if not stored:
            raise ConflictError("this case has been changed in another tab or window.")
        return review

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._database:
            return self._database.execute(statement, values).fetchall()
