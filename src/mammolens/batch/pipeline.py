"""Many files through the workers of this machine, with the results in the files' order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TYPE_CHECKING

from mammolens.batch.machine import usable_cores
from mammolens.batch.options import Options
from mammolens.batch.workers import WorkerLostError, Workers
from mammolens.result import Result

if TYPE_CHECKING:
    from mammolens.analysis.analyser import Analyser
    from mammolens.batch.job import Job, Outcome


_AHEAD = 8


def analyse_files(
    sources: Iterable[str | os.PathLike[str]], options: Options | None = None
) -> Iterator[Result]:
    """A result for each file, in order. A file that fails gives a result that says so."""
    options, rest = options or Options(), (os.fspath(source) for source in sources)
    first = list(islice(rest, options.workers or usable_cores()))
    with Workers(options.model, options.device, options.workers, len(first)) as workers:
        # The workers start while this is imported.
        from mammolens.batch.job import Job

        for outcome in outcomes(workers, Job(options), chain(first, rest)):
            yield outcome.result


def outcomes(workers: Workers, job: Job, sources: Iterable[str]) -> Generator[Outcome]:
    """Run the job on each source. Where it loses its worker, the header is still read."""
    for source, future in in_order(workers, job.run, sources):
        try:
            yield future.result()
        except WorkerLostError as lost:
            try:
                yield workers.submit(job.lost, source, str(lost)).result()
            except WorkerLostError:
                yield job.unplaced(source, str(lost))


def in_order[Item, Value](
    workers: Workers, job: Callable[[Analyser, Item], Value], items: Iterable[Item]
) -> Iterator[tuple[Item, Future[Value]]]:
    """Each item with the future of `job(analyser, item)`. Only a few are queued at any time."""
    queued: deque[tuple[Item, Future[Value]]] = deque()
    for item in items:
        queued.append((item, workers.submit(job, item)))
        if len(queued) >= _AHEAD * workers.count:
            yield queued.popleft()
    yield from queued
