"""What an output folder has been asked for, so that an interrupted run can go on.

results.jsonl alone says what is done. run.sqlite holds the settings, and each input with its size
and time of change. Its lock, which ends with the process, keeps a second run out.
"""

import hashlib
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from mammolens.atomic import replacing
from mammolens.batch.layout import Layout
from mammolens.errors import MammolensError, UsageError
from mammolens.outputs.jsonl import from_line
from mammolens.result import Result

RUN_FORMAT = 1

_CLUTTER = ("Thumbs.db", "desktop.ini", "lost+found")
_SCHEMA = (
    "CREATE TABLE settings (json TEXT)",
    "CREATE TABLE inputs (source BLOB UNIQUE, place BLOB, stamp TEXT)",
    "CREATE INDEX by_place ON inputs (place)",
    f"PRAGMA user_version = {RUN_FORMAT}",
)
_ELSEWHERE = "Choose another output folder."


@contextmanager
def open_ledger(layout: Layout) -> Iterator[Ledger]:
    """Take a folder that is new, empty or an earlier run's, and hold it."""
    folder = layout.folder
    folder.mkdir(parents=True, exist_ok=True)
    if not layout.ledger.exists():
        for path in folder.iterdir():
            if not path.name.startswith((".", layout.ledger.name)) and path.name not in _CLUTTER:
                raise UsageError(f"{folder}: this holds other files ({path.name}). {_ELSEWHERE}")
    try:
        with closing(sqlite3.connect(layout.ledger, timeout=1, isolation_level=None)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN EXCLUSIVE")
            yield Ledger(layout, database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UsageError(f"{folder}: another run is writing here. {_ELSEWHERE}") from None
        raise MammolensError(
            f"{layout.ledger}: {error}. Free some space, or choose another folder."
        ) from None


def is_unfinished(layout: Layout) -> bool:
    """Whether a run is at work in this folder, or stopped before each input had its result."""
    if not layout.ledger.exists():
        return False
    try:
        with closing(sqlite3.connect(layout.ledger, timeout=1)) as database:
            (inputs,) = database.execute("SELECT count(*) FROM inputs").fetchone()
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    with layout.results.open("rb") as file:
        return bool(sum(line.endswith(b"\n") for line in file) < inputs)


def recorded(layout: Layout) -> tuple[dict[str, Any], dict[str, str]]:
    """A finished run's settings, and the stamp that each source had when it was analysed."""
    try:
        with closing(sqlite3.connect(layout.ledger, timeout=1)) as database:
            (settings,) = database.execute("SELECT json FROM settings").fetchone()
            inputs = database.execute("SELECT source, stamp FROM inputs")
            return json.loads(settings), {os.fsdecode(source): stamp for source, stamp in inputs}
    except sqlite3.Error as error:
        raise MammolensError(f"{layout.ledger}: {error}. Copy the folder again.") from None


class Ledger:
    """`counts` holds the number of results for each verdict, and for each status of failure."""

    def __init__(self, layout: Layout, database: sqlite3.Connection) -> None:
        self._layout, self._database = layout, database
        self.counts: Counter[str] = Counter()
        (stored,) = database.execute("PRAGMA user_version").fetchone()
        if stored > RUN_FORMAT:
            raise UsageError(
                f"{layout.ledger}: a newer mammolens began this run. Upgrade to go on."
            )
        if not stored:
            for statement in _SCHEMA:
                database.execute(statement)

    def plan(self, settings: Mapping[str, object], sources: Iterable[str]) -> list[str]:
        """The files still to do: new, changed, failed or not reached. Their old results go."""
        self._adopt(settings)
        self._match(sources)
        self._forget_filled_folders()
        run, kept = self._database.execute, 0
        for line, result in self._lines():
            kept += len(line) if self._keeps(result) else 0
        self._refuse_to_abandon()
        if not self._layout.results.exists() or kept != self._layout.results.stat().st_size:
            self._rewrite()
        for (source,) in run("SELECT source FROM inputs JOIN now ON id = inputs.rowid WHERE redo"):
            self._layout.discard(os.fsdecode(source))
        # Only now that no old result is left may a changed file's new stamp be stored.
        run(
            "REPLACE INTO inputs (rowid, source, place, stamp) "
            "SELECT id, given, new_place, new_stamp FROM now WHERE NOT kept AND given NOT NULL"
        )
        run("COMMIT")
        rows = run(
            "SELECT source FROM inputs JOIN now ON id = inputs.rowid WHERE NOT kept ORDER BY id"
        )
        return [os.fsdecode(source) for (source,) in rows]

    def append(self, result: Result, line: str) -> None:
        """Add a whole line, or nothing."""
        with self._layout.results.open("ab", buffering=0) as file:
            before, rest = file.tell(), line.encode()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except BaseException:
                file.truncate(before)
                raise
        self.counts[result.verdict or result.status] += 1

    def _adopt(self, settings: Mapping[str, object]) -> None:
        run, results = self._database.execute, self._layout.results
        text, earlier = json.dumps(settings), run("SELECT json FROM settings").fetchone()
        if results.exists() and results.stat().st_size:
            before = json.loads(earlier[0]) if earlier else {}
            for name, value in json.loads(text).items():
                if before.get(name) != value:
                    raise UsageError(
                        f"{self._layout.folder}: this holds a run with another {name} "
                        f"({before.get(name) or 'none'}, not {value or 'none'}). "
                        "Give the same again, or choose another output folder."
                    )
        else:
            # With no result to lose, a mistyped command may be put right.
            run("DELETE FROM inputs")
            run("DELETE FROM settings")
            run("INSERT INTO settings VALUES (?)", (text,))

    def _match(self, sources: Iterable[str]) -> None:
        """Find each source among the earlier inputs, however its path is spelt."""
        run = self._database.execute
        run(
            "CREATE TEMP TABLE now (id INTEGER PRIMARY KEY, redo, kept DEFAULT 0, "
            "given, new_place, new_stamp)"
        )
        run("INSERT INTO now (id, redo) SELECT rowid, 1 FROM inputs")
        for source in sources:
            given, place, stamp = os.fsencode(source), _place(source), file_stamp(source)
            known = run(
                "SELECT rowid, place, stamp FROM inputs WHERE source = :given OR place = :place "
                "ORDER BY source = :given DESC",
                {"given": given, "place": place},
            ).fetchone()
            row, old_place, old_stamp = known or (None, place, stamp)
            if row is None:
                row = run("INSERT INTO inputs VALUES (?, ?, ?)", (given, place, stamp)).lastrowid
                run("INSERT INTO now (id, redo) VALUES (?, 0)", (row,))
            elif old_place != place and old_stamp and stamp:
                # A file that has only been moved, with the folder round it, keeps its stamp.
                if old_stamp != stamp:
                    raise UsageError(
                        f"{self._layout.folder}: this holds a run over another file that was also "
                        f"called {source}. Run from the same folder as before, give this one's "
                        "full path, or choose another output folder."
                    )
                run("UPDATE inputs SET place = ? WHERE rowid = ?", (place, row))
            run(
                "UPDATE now SET given = ?, new_place = ?, new_stamp = ? "
                "WHERE id = ? AND given IS NULL",
                (given, place, stamp, row),
            )

    def _forget_filled_folders(self) -> None:
        """A folder is an input only while it gives no files. Then those take its place."""
        run = self._database.execute
        absent = "SELECT id, source FROM inputs JOIN now ON id = inputs.rowid WHERE given IS NULL"
        for row, source in [found for found in run(absent) if os.path.isdir(found[1])]:  # noqa: PTH112
            start = os.path.join(source, b"")  # noqa: PTH118 (spelt as the walk spells it)
            if run("SELECT 1 FROM now WHERE instr(given, ?) = 1", (start,)).fetchone():
                run("DELETE FROM inputs WHERE rowid = ?", (row,))
                run("DELETE FROM now WHERE id = ?", (row,))

    def _lines(self) -> Iterator[tuple[bytes, Result]]:
        """A line that a crash tore is left out, so that its file is analysed again."""
        if self._layout.results.exists():
            with self._layout.results.open("rb") as file:
                for line in file:
                    with suppress(MammolensError):
                        if line.endswith(b"\n"):
                            yield line, from_line(line, "")

    def _keeps(self, result: Result) -> bool:
        """A result stands if its file is not asked for now, or is analysed and has not changed.

        A file that has gone since keeps its result too.
        """
        stands = self._database.execute(
            "UPDATE now SET kept = 1, redo = 0 WHERE NOT kept "
            "AND id = (SELECT rowid FROM inputs WHERE source = :source) AND (given IS NULL OR :ok "
            "AND (new_stamp IS NULL OR new_stamp = (SELECT stamp FROM inputs WHERE rowid = id)))",
            {"source": os.fsencode(result.source), "ok": result.status == "ok"},
        ).rowcount
        self.counts[result.verdict or result.status] += stands
        return bool(stands)

    def _refuse_to_abandon(self) -> None:
        """Tables over half of an earlier run would call its studies complete.

        Files of that run that have gone since stay on the list, and get a result that says so.
        """
        for (source,) in self._database.execute(
            "SELECT source FROM inputs JOIN now ON id = inputs.rowid "
            "WHERE given IS NULL AND NOT kept"
        ):
            if file_stamp(os.fsdecode(source)):
                raise UsageError(
                    f"{self._layout.folder}: this holds an unfinished run over other files, such "
                    f"as {os.fsdecode(source)}. Give those too, or choose another output folder."
                )

    def _rewrite(self) -> None:
        self._database.execute("UPDATE now SET kept = 0")
        self.counts.clear()
        with replacing(self._layout.results) as partial, partial.open("wb") as file:
            file.writelines(line for line, result in self._lines() if self._keeps(result))
            file.flush()
            os.fsync(file.fileno())


def _place(source: str) -> bytes:
    """The same for a relative and an absolute path. A link is an input of its own."""
    path = Path(source)
    return hashlib.sha256(os.fsencode(Path(os.path.realpath(path.parent), path.name))).digest()[:16]


def file_stamp(source: str | Path) -> str | None:
    """Changes when the file is written. None while it is out of reach."""
    try:
        status = Path(source).stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"
