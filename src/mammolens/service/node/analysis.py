"""Keeps the workers fed from the ledger, and records what they return."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from mammolens.batch.workers import WorkerLostError, Workers
from mammolens.service.node.folder import make_durable, uncache
from mammolens.service.node.job import Job, Outcome
from mammolens.service.node.ledger import Analysed, Ledger
from mammolens.service.node.settings import NodeSettings

# Enough to keep the workers busy while a flush waits behind the images that are coming in.
_AHEAD = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Attempt:
    job: Job
    future: Future[Outcome]
    crashes: int


class Analysis:
    """Images are analysed as they come. Only their results wait for the rest of the study."""

    def __init__(
        self, settings: NodeSettings, ledger: Ledger, workers: Workers, wake: Callable[[], None]
    ) -> None:
        self._settings, self._ledger, self._workers, self._wake = settings, ledger, workers, wake
        self._running: dict[int, _Attempt] = {}

    def advance(self) -> None:
        """An image whose result cannot be recorded stays unanalysed, and so is taken up again."""
        done = [attempt for attempt in self._running.values() if attempt.future.done()]
        analysed: list[Analysed] = []
        # A full disk fails them all. Raised one by one, each would cost the node a rest.
        faults = []
        for attempt in done:
            del self._running[attempt.job.image.id]
            try:
                if outcome := self._collect(attempt):
                    analysed.append((attempt.job.image, *outcome))
            except Exception as fault:
                faults.append(fault)
        if analysed:
            self._record(analysed)
        if faults:
            raise faults[0]
        for image in self._ledger.unanalysed(_AHEAD * self._workers.count):
            if image.id not in self._running:
                job = Job(self._settings.folder.absolute(), image, self._settings.keep_tags)
                self._watch(_Attempt(job, self._workers.submit(job.analyse), 0))

    def _watch(self, attempt: _Attempt) -> None:
        self._running[attempt.job.image.id] = attempt
        attempt.future.add_done_callback(lambda _: self._wake())

    def _collect(self, attempt: _Attempt) -> Outcome | None:
        """None if the image is being tried again."""
        job = attempt.job
        try:
            return attempt.future.result()
        except WorkerLostError as lost:
            # One crash may be the machine's doing. After two the file is not decoded again.
            if attempt.crashes == 0:
                again = self._workers.submit(job.analyse)
            elif attempt.crashes == 1:
                again = self._workers.submit(job.report_failure, str(lost))
            else:
                return job.bare_failure(str(lost))
        self._watch(_Attempt(job, again, attempt.crashes + 1))
        return None

    def _record(self, analysed: list[Analysed]) -> None:
        """Flushing here, and for many at once, means that no worker waits for the disk."""
        folder = self._settings.folder
        spare = [o.file for _, _, objects in analysed for o in objects]
        try:
            make_durable(*(folder / file for file in spare))
            spare = self._ledger.record(analysed)
        finally:
            for file in spare:
                (folder / file).unlink(missing_ok=True)
        for image, result, _ in analysed:
            uncache(folder / image.file)
            if result.status != "ok":
                log.warning("Study %s: %s: %s", result.study, result.source, result.message)
