"""report.html: the most suspicious cases of a batch, in one file that opens anywhere."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mammolens.atomic import replacing
from mammolens.errors import InputError
from mammolens.outputs.jsonl import read_results
from mammolens.outputs.page import VIEWER, data_url, render_page
from mammolens.outputs.previews import PreviewStore, open_preview
from mammolens.outputs.studies import gather_studies
from mammolens.outputs.worklist import Hanging, Refusal, hang_cases, short_id, to_json, urgency
from mammolens.result import Result

MOST_PICTURED = 240
MOST_LISTED = 2000


@dataclass(slots=True)
class _Totals:
    """Counts over every result, listed or not."""

    verdicts: Counter[str] = field(default_factory=Counter)
    models: set[str] = field(default_factory=set)
    refused: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    def analysed(self, results: Iterable[Result]) -> Iterator[Result]:
        """Count the results, and pass on those that were analysed."""
        for result in results:
            if result.status == "ok":
                self.verdicts[result.verdict or "unrated"] += 1
                self.models.add(result.model or "unknown")
                yield result
            else:
                self.refused += 1
                if len(self.refusals) < MOST_LISTED:
                    self.refusals.append(Refusal(result.source, result.message))


def write_report(results: Path, report: Path, previews: PreviewStore, *, note: str = "") -> None:
    """Write the report of a results.jsonl. `note` is shown above the pictures."""
    totals = _Totals()
    urgent = heapq.nlargest(MOST_LISTED, totals.analysed(read_results(results)), key=urgency)
    cases = _cases_of(urgent, results)
    listed = [image for case in cases for image in case.analysed.items()]
    pictured = listed[:MOST_PICTURED]
    content = {
        "rows": [case.row() for case in cases],
        "cases": {case.id: case for case in cases},
        "refused": totals.refused,
        "refusals": totals.refusals,
    }
    page = render_page(
        VIEWER / "report.html",
        content=to_json(content),
        pictures=((key, _picture(result, previews)) for key, result in pictured),
        pictured=len(pictured),
        listed=len(listed),
        totals=totals,
        note=note,
    )
    with replacing(report) as partial, partial.open("w", encoding="utf-8") as out:
        out.writelines(page)


def _cases_of(urgent: list[Result], results: Path) -> list[Hanging]:
    """The whole cases of these images, for which their studies' other views are looked up."""
    studies = {result.study for result in urgent if result.study}
    images = {short_id(result.source): result for result in urgent if not result.study}

    def keeping_views() -> Iterator[Result]:
        for result in read_results(results):
            if result.study in studies:
                images[short_id(result.source)] = result
            yield result

    groups = gather_studies(keeping_views() if studies else ())
    wanted = [group for group in groups if group.study in studies]
    return hang_cases(images, wanted)


def _picture(result: Result, previews: PreviewStore) -> str:
    try:
        placement, jpeg = open_preview(previews.get(result))
    except (InputError, OSError) as error:
        return to_json({"fault": str(error)})
    return to_json({"placement": placement, "url": data_url("image/jpeg", jpeg)})
