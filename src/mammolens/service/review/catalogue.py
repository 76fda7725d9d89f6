"""The images that the server may show. Requests name them by id, and never by path."""

import hashlib
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePath

from mammolens.batch.ledger import file_stamp
from mammolens.errors import InputError, MammolensError
from mammolens.outputs.jsonl import from_line
from mammolens.outputs.studies import gather_studies
from mammolens.outputs.worklist import Hanging, Refusal, hang_cases
from mammolens.result import Result


class UnknownError(MammolensError):
    """The id names nothing in the work list."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A result waits as its line of JSON, a tenth of the size. `brief` is it without its masses.

    `stamp` is that of the file which the result is about.
    """

    path: Path
    stamp: str | None
    line: str | bytes
    brief: Result

    @property
    def result(self) -> Result:
        return from_line(self.line, self.brief.source)

    @property
    def digest(self) -> str:
        """Changes with the file's content. Empty while the file cannot be read."""
        try:
            return file_digest(self.path)
        except OSError:
            return ""


class Catalogue:
    """What is added shows in `cases` and `refusals` after `publish`, which counts up `version`."""

    def __init__(self) -> None:
        self.cases: dict[str, Hanging] = {}
        self.refusals: list[Refusal] = []
        self.version = 0
        self._entries: dict[str, Entry] = {}
        self._expected: dict[str, PurePath] = {}
        self._publishing = threading.Lock()

    def expect(self, image: str, source: str) -> None:
        """Until it is added, the file counts against its folder's studies as an unread one does."""
        self._expected[image] = PurePath(source).parent

    def add(
        self, image: str, path: Path, stamp: str | None, line: str | bytes, result: Result
    ) -> None:
        self._entries[image] = Entry(path, stamp, line, replace(result, masses=()))
        self._expected.pop(image, None)

    def publish(self) -> None:
        with self._publishing:
            folders = set(self._expected.copy().values())
            images = {key: entry.brief for key, entry in self._entries.copy().items()}
            unread = [Result(str(folder / "unread"), "error") for folder in folders]
            cases = hang_cases(images, gather_studies([*images.values(), *unread]))
            self.cases = {case.id: case for case in cases}
            self.refusals = [
                Refusal(image.source, image.message)
                for image in images.values()
                if image.status != "ok"
            ]
            self.version += 1

    def case(self, case: str) -> Hanging:
        if case not in self.cases:
            raise UnknownError("the work list has no such case.")
        return self.cases[case]

    def entry(self, image: str) -> Entry:
        """An image that was analysed."""
        if image not in self._entries or self._entries[image].brief.status != "ok":
            raise UnknownError("the work list has no such image.")
        return self._entries[image]

    def unchanged(self, image: str) -> Entry:
        """Marks must not be laid over another picture, nor saved as its truth."""
        entry = self.entry(image)
        if entry.stamp and file_stamp(entry.path) not in (entry.stamp, None):
            raise InputError(
                f"{entry.brief.source} has changed since it was analysed. Start the server again."
            )
        return entry


def file_digest(path: Path) -> str:
    return _digest(path, file_stamp(path))


@lru_cache(maxsize=50_000)
def _digest(path: Path, _stamp: str | None) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
