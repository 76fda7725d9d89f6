"""A mass that is marked in one view is in the breast, so its other views are not free of masses."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from mammolens.datasets.case import Case
from mammolens.datasets.importers.job import ImportJob
from mammolens.datasets.importers.labels import gravest
from mammolens.datasets.manifest import common_columns


def each_view[Item](
    job: ImportJob,
    items: Mapping[str, Item],
    convert: Callable[[str, Item], Case | None],
    breast: Callable[[Item], Hashable],
) -> list[Case]:
    """As `job.each`, where `breast` is equal for the views of one breast in one study."""
    cases = job.converted(items, convert)
    views: dict[Hashable, list[Case | None]] = {}
    for name, item in items.items():
        views.setdefault(breast(item), []).append(cases.get(name))
    return [_among(job, name, case, views[breast(items[name])]) for name, case in cases.items()]


def _among(job: ImportJob, name: str, case: Case, views: Sequence[Case | None]) -> Case:
    """A view that was left out is None, and may be the one with the mass."""
    masses = [mass for view in views if view for mass in view.masses]
    if case.finding != "none" or (not masses and all(views)):
        return case
    cause = "shows a mass" if masses else "was left out"
    job.log("noted", f"another view of its breast {cause}, so it is 'unannotated'", name)
    shared = common_columns([mass.columns for mass in masses]) if masses else {}
    return replace(
        case,
        finding="unannotated",
        diagnosis=gravest(mass.diagnosis for mass in masses),
        columns={**case.columns, "diagnosis_source": shared.get("diagnosis_source", "")},
    )
