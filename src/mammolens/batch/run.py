"""A whole run of `predict`: from inputs to a folder of results, going on where it stopped."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from mammolens.batch.inputs import Paths, list_sources, starts_with_dicom
from mammolens.batch.layout import Layout
from mammolens.batch.options import DEFAULT_KINDS, Options, chosen_kinds
from mammolens.batch.pipeline import outcomes
from mammolens.batch.workers import Workers
from mammolens.result import Result

if TYPE_CHECKING:
    from mammolens.batch.job import Outcome
    from mammolens.batch.ledger import Ledger

Watch = Callable[[str, float, str], None]
"""Is told the work in hand, the share of it that is done, and a note."""

_FAILURES_KEPT = 10


@dataclass(frozen=True, slots=True)
class Tally:
    """`counts` is over the whole folder, by verdict or by status of failure.

    `tried` and `failed` are this run's files, and `failures` the first few of those that failed.
    """

    counts: Counter[str]
    tried: int
    failed: int
    failures: tuple[Result, ...]


def predict_into(
    out: str | os.PathLike[str],
    inputs: Paths,
    options: Options | None = None,
    *,
    write: Iterable[str] = DEFAULT_KINDS,
    cluster: str | None = None,
    watch: Watch = lambda work, done, note: None,
    note: str = "",
) -> Tally:
    """Do what `mammolens predict` does. `note` is a line for the top of the report."""
    options, kinds, layout = options or Options(), chosen_kinds(write), Layout(Path(out))
    if cluster:
        from mammolens.batch.cluster import check_address, outcomes_on_cluster

        check_address(cluster)
    sources = list_sources(inputs)
    device, jobs = ("cpu", 1) if cluster else (options.device, len(sources))
    workers = Workers(options.model, device, options.workers, jobs, starts_with_dicom(sources))
    with workers, ExitStack() as stack:
        # The workers load the model while these are imported.
        from mammolens.batch.job import Job
        from mammolens.batch.ledger import open_ledger
        from mammolens.batch.summaries import remove_summaries, write_summaries

        version = workers.submit(attrgetter("version")).result()
        ledger = stack.enter_context(open_ledger(layout))
        pending = ledger.plan(_settings(version, options, kinds), sources)
        stack.callback(layout.sweep)
        stack.callback(workers.close)
        job = Job(options, Layout(layout.folder.absolute()), kinds)
        stream = outcomes(workers, job, pending)
        if cluster and pending:
            workers.close()
            stream = outcomes_on_cluster(cluster, job, version, pending)
        if pending:
            remove_summaries(layout, kinds)
        tally = _record(stream, len(pending), ledger, layout, kinds, watch)
        workers.close()
        write_summaries(layout, kinds, options.keep_tags, note)
    return tally


def _settings(version: str, options: Options, kinds: frozenset[str]) -> dict[str, object]:
    """All that shapes the results. The device and the number of workers may change on the way."""
    return {
        "model": version,
        "--min-score": None if options.min_score is None else str(float(options.min_score)),
        "--pixel-mm": options.pixel_mm,
        "--side": options.side,
        "--view": options.view,
        "--keep-tags": ",".join(options.keep_tags),
        "--write": ",".join(sorted(kinds)),
    }


def _record(
    stream: Generator[Outcome],
    total: int,
    ledger: Ledger,
    layout: Layout,
    kinds: frozenset[str],
    watch: Watch,
) -> Tally:
    from mammolens.outputs.jsonl import to_line
    from mammolens.outputs.previews import PreviewStore

    previews = PreviewStore(layout.previews) if "report" in kinds else None
    failed, failures = 0, list[Result]()
    if total:
        watch("Analysing", 0, f"0 of {total:,}")
    with closing(stream):
        for done, outcome in enumerate(stream, 1):
            result, mask = outcome.result, None
            if previews is not None and outcome.preview:
                previews.add(result, outcome.preview)
            if result.status != "ok":
                failed += 1
                failures = [*failures, result][:_FAILURES_KEPT]
            elif "masks" in kinds:
                mask = layout.mask(result.source).relative_to(layout.folder).as_posix()
            ledger.append(result, to_line(result, mask=mask))
            troubles = f", {failed:,} not analysed" if failed else ""
            watch("Analysing", done / total, f"{done:,} of {total:,}{troubles}")
    return Tally(+ledger.counts, total, failed, tuple(failures))
