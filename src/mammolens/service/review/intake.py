"""How images reach the work list: from a results file, from a folder, or as uploads."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

from mammolens.analysis.prediction import failure
from mammolens.analysis.verdict import image_verdict, suspicion
from mammolens.batch.inputs import list_sources
from mammolens.batch.job import Job
from mammolens.batch.layout import Layout
from mammolens.batch.ledger import file_stamp, is_unfinished, recorded
from mammolens.batch.options import Options
from mammolens.batch.pipeline import outcomes
from mammolens.batch.workers import Workers
from mammolens.errors import InputError, UsageError
from mammolens.outputs.jsonl import from_line, to_line
from mammolens.outputs.worklist import short_id
from mammolens.result import Result
from mammolens.service.review.catalogue import Catalogue, file_digest
from mammolens.service.review.store import Store

DATABASE = "reviews.sqlite"

# The threshold slider reaches down to this score.
_FAINT = Options(min_score=0.05)


@dataclass(frozen=True, slots=True)
class _File:
    """`state` is all that its result depends on: a stored one stands while that is the same."""

    path: Path
    source: str
    stamp: str | None
    options: Options
    state: str


class Intake:
    """`waiting` counts the files still to be analysed; `fault` says why that stopped."""

    def __init__(self, catalogue: Catalogue, store: Store, workers: Workers, folder: Path) -> None:
        self.waiting = 0
        self.fault: str | None = None
        self._catalogue, self._store, self._workers = catalogue, store, workers
        self._uploads = folder.resolve() / "uploads"
        self._uploads.mkdir(exist_ok=True)
        self._closed = False
        self._thread: threading.Thread | None = None
        for image, line in store.uploads().items():
            catalogue.add(image, self._uploads / image, None, line, from_line(line, DATABASE))

    def start(self, target: Path | None) -> None:
        """List what is known already. The rest is analysed in the background."""
        files = []
        if target:
            results = results_file(target)
            files = self._recall(self._read(results) if results else self._list(target))
        self._catalogue.publish()
        if files:
            self._thread = threading.Thread(target=self._analyse_all, args=[files])
            self._thread.start()

    def close(self) -> None:
        """Stop the background analysis. The next start goes on from there."""
        self._closed = True
        if self._thread:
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
        self._catalogue.add(image, self._uploads / image, None, line, result)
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

    @cached_property
    def _model(self) -> str:
        return str(self._workers.submit(attrgetter("version")).result())

    def _read(self, results: Path) -> Iterator[_File]:
        """List the results. Yield instead each file that was written or copied after its own."""
        layout, settings, stamps = (
            Layout(results.resolve().parent),
            dict[str, Any](),
            dict[str, str](),
        )
        if results.resolve() == layout.results and layout.ledger.exists():
            if is_unfinished(layout):
                raise UsageError(
                    f"{results}: this run has not finished, and half a study could read as clear. "
                    "Wait for it, or run the same predict command again."
                )
            settings, stamps = recorded(layout)
        for path, line, result in _located(results):
            source, stamp = result.source, file_stamp(path)
            if result.status != "ok" or stamp is None or stamp == stamps.get(source, stamp):
                self._catalogue.add(short_id(source), path, stamp, line, result)
            elif settings["model"] == self._model:
                yield _File(path, source, stamp, _options(settings), f"{settings} {stamp}")
            else:
                cause = (
                    f"this file was changed or copied after {settings['model']} analysed it. "
                    "Run the same predict command again, or give that model with --model."
                )
                stale = failure(source, InputError(cause))
                stale = replace(stale, study=result.study, side=result.side, view=result.view)
                self._catalogue.add(short_id(source), path, stamp, to_line(stale), stale)

    def _list(self, target: Path) -> Iterator[_File]:
        target = target.resolve()
        root = target if target.is_dir() else target.parent
        paths = [Path(source) for source in list_sources(target)]
        folders = {above for path in paths for above in path.parents} - {root, *root.parents}
        # A folder of reviews holds uploads and masks, which are no new mammograms.
        ours = {folder for folder in folders if (folder / DATABASE).exists()}
        ours |= {self._uploads, self._uploads.with_name("exports")}
        for path in paths:
            if ours.isdisjoint(path.parents):
                source, stamp = path.relative_to(root).as_posix(), file_stamp(path)
                yield _File(path, source, stamp, _FAINT, f"{self._model} {stamp}")

    def _recall(self, files: Iterator[_File]) -> list[_File]:
        """List the files that this server has analysed before, and return the others."""
        known, new = self._store.analyses(), []
        for file in files:
            image = short_id(file.source)
            if line := known.get((image, file.state)):
                self._catalogue.add(image, file.path, file.stamp, line, from_line(line, DATABASE))
            else:
                new.append(file)
                self._catalogue.expect(image, file.source)
        self.waiting = len(new)
        return new

    def _analyse_all(self, files: list[_File]) -> None:
        # One worker stays free for the pictures that the reader is waiting for.
        pool = ThreadPoolExecutor(max(1, self._workers.count - 1))
        due = 0.0
        try:
            results = pool.map(lambda f: self._analyse(f.path, f.source, f.options), files)
            for file, result in zip(files, results, strict=True):
                image, line = short_id(file.source), to_line(result)
                if result.status != "error":
                    self._store.keep_analysis(image, file.state, line)
                self._catalogue.add(image, file.path, file.stamp, line, result)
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


def _located(results: Path) -> Iterator[tuple[Path, bytes, Result]]:
    """A source is a path as `predict` was given it, in a folder that was not recorded."""
    out, *above = results.resolve().parents
    bases = [Path.cwd(), *above, out] if Path.cwd() in above else [*above, out, Path.cwd()]
    with results.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                result = _with_verdict(from_line(line, f"{results}, line {number}"))
                source = result.source
                if not (bases[0] / source).exists():
                    bases.sort(key=lambda base: not (base / source).exists())
                yield bases[0] / source, line, result


def _options(settings: Mapping[str, Any]) -> Options:
    """Those that `predict` ran with."""
    return Options(
        min_score=settings["--min-score"] and float(settings["--min-score"]),
        pixel_mm=settings["--pixel-mm"],
        side=settings["--side"],
        view=settings["--view"],
        keep_tags=tuple(filter(None, settings["--keep-tags"].split(","))),
    )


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
