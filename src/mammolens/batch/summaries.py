"""The tables and the report, which speak of whole studies and so exist only for a finished run."""

from collections.abc import Collection, Sequence

from mammolens.batch.layout import Layout
from mammolens.outputs.jsonl import read_results
from mammolens.outputs.previews import PreviewStore
from mammolens.outputs.report import write_report
from mammolens.outputs.tables import TABLES, write_tables


def remove_summaries(layout: Layout, kinds: Collection[str]) -> None:
    if "csv" in kinds:
        for name in TABLES:
            (layout.folder / name).unlink(missing_ok=True)
    if "report" in kinds:
        layout.report.unlink(missing_ok=True)


def write_summaries(layout: Layout, kinds: Collection[str], tags: Sequence[str], note: str) -> None:
    """Write those that are missing."""
    if "csv" in kinds and not all((layout.folder / name).exists() for name in TABLES):
        write_tables(read_results(layout.results), layout.folder, tags)
    if "report" in kinds and not layout.report.exists():
        write_report(layout.results, layout.report, PreviewStore(layout.previews), note=note)
