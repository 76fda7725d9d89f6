"""How images reach the work list: from a results file, from a folder, or as uploads."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from mammolens.analysis.verdict import image_verdict, suspicion
from mammolens.batch.inputs import list_sources
from mammolens.batch.job import Job
from mammolens.batch.layout import Layout
from mammolens.batch.ledger import is_unfinished
from mammolens.batch.options import Options
from mammolens.batch.pipeline import outcomes
from mammolens.batch.workers import Workers
from mammolens.errors import UsageError
from mammolens.outputs.jsonl import from_line, to_line
from mammolens.outputs.worklist import short_id
from mammolens.result import Result
from mammolens.service.review.catalogue import Catalogue, file_digest, stamp
from mammolens.service.review.store import Store

DATABASE = "reviews.sqlite"

# The threshold slider reaches down to this score.
_FAINT = Options(min_score=0.05)


class Intake:
    """`waiting` counts a folder's files still to be analysed; `fault` says why that stopped."""

    def __init__(self, catalogue: Catalogue, store: Store, workers: Workers, folder: Path) -> None:
        self.waiting = 0
        self.fault: str | None = None
        self._catalogue, self._store, self._workers = catalogue, store, workers
        self._uploads = folder.resolve() / "uploads"
        self._uploads.mkdir(exist_ok=True)
        self._closed = False
        self._thread: threading.Thread | None = None
        for image, line in store.uploads().items():
            catalogue.add(image, self._uploads / image, line, from_line(line, DATABASE))

    def start(self, target: Path | None) -> None:
        """List what is known already. The rest of a folder is analysed in the background."""
        if target and (results := results_file(target)):
            self._read(results)
        elif target:
            self._thread = threading.Thread(target=self._analyse_all, args=[self._recall(target)])
        self._catalogue.publish()
        if self._thread:
            self._thread.start()

    def close(self) -> None:
        """Stop the background analysis. The next start goes on from there."""
        self._closed = True
        if self._thread and self._thread.is_alive():
            self._thread.join()

    def predict(self, name: str, content: BinaryIO, options: Options) -> Result:
        """Analyse an upload, and keep nothing of it."""
        with self._received(content) as path:
            return self._analyse(path, name, options)

    def upload(self, name: str, content: BinaryIO) -> tuple[str, Result]:
        """Analyse an upload and list it under an id that is the same for the same bytes."""
        with self._received(content) as path:
            image = file_digest(path)[:32]
            result = self._analyse(path, f"uploads/{name}", _FAINT)
            if result.status == "ok":
                os.replace(path, self._uploads / image)
        line = to_line(result)
        # A refusal is worth keeping only where it leaves a study incomplete.
        if result.status == "ok" or result.study:
            self._store.keep_upload(image, line)
        self._catalogue.add(image, self._uploads / image, line, result)
        self._catalogue.publish()
        return image, result

    @contextmanager
    def _received(self, content: BinaryIO) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._uploads) as folder:
            path = Path(folder, "upload")
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            yield path

    def _analyse(self, path: Path, source: str, options: Options) -> Result:
        [outcome] = outcomes(self._workers, Job(options), [str(path)])
        return replace(outcome.result, source=source)

    def _read(self, results: Path) -> None:
        """A source is a path as `predict` was given it, in a folder that was not recorded."""
        out, *above = results.resolve().parents
        if results.resolve() == Layout(out).results and is_unfinished(Layout(out)):
            raise UsageError(
                f"{results}: this run has not finished, and half a study could read as clear. "
                "Wait for it, or run the same predict command again."
            )
        bases = [Path.cwd(), *above, out] if Path.cwd() in above else [*above, out, Path.cwd()]
        with results.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    result = _with_verdict(from_line(line, f"{results}, line {number}"))
                    source = result.source
                    if not (bases[0] / source).exists():
                        bases.sort(key=lambda base: not (base / source).exists())
                    self._catalogue.add(short_id(source), bases[0] / source, line, result)

    def _recall(self, target: Path) -> list[tuple[Path, str, str]]:
        """List the files analysed before. Return the path, source and stamp of the others."""
        model = self._workers.submit(attrgetter("version")).result()
        known, target = self._store.analyses(), target.resolve()
        root = target if target.is_dir() else target.parent
        paths = [Path(source) for source in list_sources(target)]
        folders = {above for path in paths for above in path.parents} - {root, *root.parents}
        # A folder of reviews holds uploads and masks, which are no new mammograms.
        ours = {folder for folder in folders if (folder / DATABASE).exists()}
        ours |= {self._uploads, self._uploads.with_name("exports")}
        new = []
        for path in paths:
            if not ours.isdisjoint(path.parents):
                continue
            source, state = path.relative_to(root).as_posix(), model
            with suppress(OSError):
                state = f"{model} {stamp(path)}"
            if line := known.get((short_id(source), state)):
                self._catalogue.add(short_id(source), path, line, from_line(line, DATABASE))
            else:
                new.append((path, source, state))
                self._catalogue.expect(short_id(source), source)
        self.waiting = len(new)
        return new

    def _analyse_all(self, files: list[tuple[Path, str, str]]) -> None:
        # One worker stays free for the pictures that the reader is waiting for.
        pool = ThreadPoolExecutor(max(1, self._workers.count - 1))
        due = 0.0
        try:
            results = pool.map(lambda file: self._analyse(file[0], file[1], _FAINT), files)
            for (path, source, state), result in zip(files, results, strict=True):
                line = to_line(result)
                if result.status != "error":
                    self._store.keep_analysis(short_id(source), state, line)
                self._catalogue.add(short_id(source), path, line, result)
                if self.waiting == 1 or time.monotonic() > due:
                    started = time.monotonic()
                    self._catalogue.publish()
                    due = started + 1 + 10 * (time.monotonic() - started)
                self.waiting -= 1
                if self._closed:
                    break
        except Exception as error:
            self.fault = str(error) or repr(error)
            self._catalogue.publish()
        finally:
            pool.shutdown(cancel_futures=True)


def _with_verdict(result: Result) -> Result:
    """Another program's results may list masses and give no verdict."""
    if result.status != "ok" or result.verdict:
        return result
    masses = result.masses or ()
    verdict = image_verdict(masses, result.threshold or 0, result.suspicious_from or 0)
    return replace(result, verdict=verdict, suspicion=suspicion(masses))


def results_file(target: Path) -> Path | None:
    """The results.jsonl that `target` is or holds."""
    results = target / "results.jsonl" if target.is_dir() else target
    return results if results.suffix == ".jsonl" and results.is_file() else None
