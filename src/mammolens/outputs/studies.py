"""Images gathered into breasts and studies, so that a missing view never reads as "no mass".

Results wait in a temporary database, which keeps memory flat however many there are.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePath

from mammolens.analysis.verdict import Summary, summarise
from mammolens.header import PIXELS_REFUSED, Side
from mammolens.outputs.jsonl import from_line, to_line
from mammolens.result import Result

_STANDARD_VIEWS = {(side, view) for side in "LR" for view in ("CC", "MLO")}


@dataclass(frozen=True, slots=True)
class Group:
    """A study or a breast. `views` are the files that count, and `passed_over` the others."""

    study: str
    side: Side | None
    views: tuple[Result, ...]
    passed_over: tuple[Result, ...]

    @property
    def summary(self) -> Summary:
        return summarise(self.views)

    def breasts(self) -> Iterator[Group]:
        """A file of unknown side that failed, or that shows a mass, may be of either breast."""
        for side in sorted({view.side for view in self.views if view.side}):
            views = tuple(
                view if view.side == side else Result(view.source, "error")
                for view in self.views
                if view.side == side or (view.side is None and view.verdict != "no mass")
            )
            others = tuple(result for result in self.passed_over if result.side == side)
            yield Group(self.study, side, views, others)


def gather_studies(results: Iterable[Result]) -> Iterator[Group]:
    """The studies that the headers name, in the order in which they first appear."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE images (study, folder, line)")
        database.executemany(
            "INSERT INTO images VALUES (?, ?, ?)",
            (
                (r.study, _key(PurePath(r.source).parent), to_line(_without_outlines(r)))
                for r in results
                if r.study or r.status == "error"
            ),
        )
        database.execute("CREATE INDEX by_study ON images (study)")
        database.execute("CREATE INDEX by_folder ON images (folder, study)")
        strays = _strays(database)
        rows = database.execute(
            "SELECT study, line FROM images JOIN (SELECT study, min(rowid) AS first FROM images "
            "GROUP BY study) USING (study) ORDER BY first, images.rowid"
        )
        for study, lines in groupby(rows, key=lambda row: row[0]):
            yield _study(study, [from_line(line, study) for _, line in lines], strays)


def set_companions_apart(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """One study's views, and the unsupported files that stand for no missing view.

    Those are the other forms of a view that was analysed (its FOR PROCESSING twin, its
    tomosynthesis volume), and files with no view beside all four standard ones.
    """
    analysed = Counter((r.side, r.view) for r in results if r.status == "ok")
    # A large breast takes several tiles to a view, and each needs its own twin.
    refused = Counter((r.side, r.view, r.message) for r in results if r.status == "unsupported")
    views: list[Result] = []
    companions: list[Result] = []
    for r in results:
        if r.status != "unsupported" or PIXELS_REFUSED in r.flags:
            views.append(r)
        elif r.side and r.view:
            twinned = refused[r.side, r.view, r.message] <= analysed[r.side, r.view]
            (companions if twinned else views).append(r)
        else:
            (companions if _has_standard_views(results) else views).append(r)
    return views, companions


@dataclass(frozen=True, slots=True)
class _Stray:
    """The files of a folder that failed before their study could be read."""

    files: int
    beside_one_study: bool


def _strays(database: sqlite3.Connection) -> dict[bytes, _Stray]:
    """Each counts in its own folder, or in the one above where its own holds no study."""

    def studies_under(folder: bytes) -> int:
        query = "SELECT DISTINCT study FROM images WHERE folder >= ? AND folder < ? AND study > ''"
        return len(database.execute(f"{query} LIMIT 2", (folder, folder + b"\xff\xff")).fetchall())

    files: Counter[bytes] = Counter()
    for (folder,) in database.execute("SELECT folder FROM images WHERE study IS NULL"):
        above = _key(PurePath(os.fsdecode(folder)).parent)
        files[folder if studies_under(folder) else above] += 1
    return {folder: _Stray(count, studies_under(folder) == 1) for folder, count in files.items()}


def _study(study: str, results: list[Result], strays: dict[bytes, _Stray]) -> Group:
    views, companions = set_companions_apart(results)
    if strays:
        folders = {_key(above) for r in results for above in PurePath(r.source).parents}
        for folder in folders & strays.keys():
            if strays[folder].beside_one_study or not _has_standard_views(results):
                views += [Result(os.fsdecode(folder), "error")] * strays[folder].files
    return Group(study, None, tuple(views), tuple(companions))


def _has_standard_views(results: Sequence[Result]) -> bool:
    return _STANDARD_VIEWS.issubset((r.side, r.view) for r in results if r.status == "ok")


def _key(folder: PurePath) -> bytes:
    """A prefix of the key of every folder below. Bytes, as a name need not be valid UTF-8."""
    return os.fsencode("".join(part.rstrip("/") + "/" for part in folder.parts))


def _without_outlines(result: Result) -> Result:
    if not result.masses:
        return result
    return replace(result, masses=tuple(replace(mass, outline=None) for mass in result.masses))
