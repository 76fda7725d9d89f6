"""One import: where it reads and writes, and its account of what it did."""

import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from mammolens.atomic import write_whole
from mammolens.datasets.case import Case
from mammolens.datasets.cells import csv_text
from mammolens.datasets.checks import THREADS
from mammolens.datasets.importers.files import list_files
from mammolens.datasets.manifest import write_manifest
from mammolens.datasets.summary import counted, describe
from mammolens.errors import MammolensError, UsageError

Action = Literal["failed", "left out", "repaired", "noted"]

ABSENT = "the annotations name it, but the download does not hold it"

_HEADINGS: dict[Action, str] = {
    "noted": "Good to know",
    "repaired": "Repaired",
    "left out": "Left out",
    "failed": "Left out because of a fault",
}
_REASONS_SHOWN, _ITEMS_SHOWN = 12, 3


class Entry(NamedTuple):
    """A line of the log. `item` is empty for a remark on the whole data set."""

    action: Action
    reason: str
    item: str


@dataclass
class ImportJob:
    """An image is imported with all of its masses or not at all: a lost mass would read as none."""

    source: Path
    out: Path
    watch: Callable[[float], None]
    cases: list[Case] = field(default_factory=list)
    entries: set[Entry] = field(default_factory=set)

    @cached_property
    def files(self) -> list[Path]:
        return list_files(self.source)

    @property
    def manifest(self) -> Path:
        return self.out / "manifest.csv"

    @property
    def failed(self) -> bool:
        return any(entry.action == "failed" for entry in self.entries)

    def find(self, name: str) -> Path:
        """The download's file of this name, in any letter case."""
        for file in self.files:
            if file.name.lower() == name.lower():
                return file
        raise MammolensError(f"{self.source}: it holds no {name}. Give the whole download.")

    def log(self, action: Action, reason: str, item: str = "") -> None:
        self.entries.add(Entry(action, reason, item))

    def each[Item](
        self, items: Mapping[str, Item], convert: Callable[[str, Item], Case | None]
    ) -> list[Case]:
        return list(self.converted(items, convert).values())

    def converted[Item](
        self, items: Mapping[str, Item], convert: Callable[[str, Item], Case | None]
    ) -> dict[str, Case]:
        """Convert the named images on all cores. One that raises is logged and left out."""

        def attempt(name: str) -> Case | None:
            try:
                return convert(name, items[name])
            except UsageError:
                raise
            except MammolensError as error:
                self.log("failed", str(error), name)
                return None

        cases = {}
        with ThreadPoolExecutor(THREADS) as pool:
            attempts = zip(items, pool.map(attempt, items), strict=True)
            for done, (name, case) in enumerate(attempts, 1):
                if case:
                    cases[name] = case
                self.watch(done / len(items))
        return cases

    def run(self, read: Callable[[ImportJob], list[Case]]) -> None:
        """Write everything, or leave nothing behind."""
        log, folders = self.out / "import-log.csv", (self.out / "masks", self.out / "images")
        for path in (self.manifest, log, *folders):
            if path.exists() or path.is_symlink():
                raise UsageError(f"{path}: it exists already. Name a new folder with --out.")
        try:
            self.cases = read(self)
            if not self.cases:
                lines = [f"{self.source}: no image could be imported.", *self._account()]
                raise MammolensError("\n".join(lines))
            used = {mass.mask for case in self.cases for mass in case.masses}
            for unused in set(list_files(folders[0])) - used:
                unused.unlink()
            text = csv_text([Entry._fields, *sorted(self.entries)])
            write_whole(log, text.encode(errors="backslashreplace"))
            write_manifest(self.manifest, self.cases)
        except BaseException:
            log.unlink(missing_ok=True)
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
            raise

    def summary(self) -> list[str]:
        lines = [f"Imported into {self.manifest}", *describe(self.cases), *self._account()]
        return [*lines, f"Every item is listed in {self.out / 'import-log.csv'}"]

    def _account(self) -> list[str]:
        lines = []
        for action, heading in _HEADINGS.items():
            reasons: dict[str, list[str]] = {}
            for entry in sorted(entry for entry in self.entries if entry.action == action):
                reasons.setdefault(entry.reason, []).append(entry.item)
            lines += [f"{heading}:"] if reasons else []
            commonest = sorted(reasons.items(), key=lambda pair: -len(pair[1]))
            for reason, items in commonest[:_REASONS_SHOWN]:
                named = ", ".join(items[:_ITEMS_SHOWN])
                if len(items) > _ITEMS_SHOWN:
                    named += f" and {len(items) - _ITEMS_SHOWN:,} more"
                lines.append(f"  {named}: {reason}" if named else f"  {reason}")
            if len(reasons) > _REASONS_SHOWN:
                lines.append(f"  and for {counted(len(reasons) - _REASONS_SHOWN, 'other reason')}")
        return lines
