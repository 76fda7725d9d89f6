"""A dry run: what the headers alone say about a set of files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mammolens.batch.job import Job
from mammolens.batch.options import Options
from mammolens.batch.pipeline import in_order
from mammolens.batch.run import Watch
from mammolens.batch.workers import Workers
from mammolens.errors import InputError


@dataclass(frozen=True, slots=True)
class Survey:
    """`refusals` counts the files for each cause, and `examples` names the first of each."""

    accepted: int
    studies: int
    without_spacing: int
    refusals: Counter[str]
    examples: dict[str, str]


def survey(sources: Sequence[str], options: Options, watch: Watch) -> Survey:
    """No pixel is decoded, so a file that is accepted here may still be refused later."""
    accepted = without_spacing = 0
    studies, refusals, examples = set[str | None](), Counter[str](), dict[str, str]()
    with Workers(options.model, "cpu", options.workers, len(sources)) as workers:
        for done, (source, future) in enumerate(in_order(workers, Job(options).header, sources), 1):
            try:
                header = future.result()
            except InputError as error:
                refusals[str(error)] += 1
                examples.setdefault(str(error), source)
            else:
                accepted += 1
                without_spacing += header.spacing is None
                studies.add(header.study)
            watch("Reading headers", done / len(sources), f"{done:,} of {len(sources):,}")
    return Survey(accepted, len(studies - {None}), without_spacing, refusals, examples)
