"""VinDr-Mammo: boxes and BI-RADS, with neither outlines, pathology nor patient ids."""

import ast
from functools import partial
from pathlib import Path

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.importers.breasts import each_view
from mammolens.datasets.importers.files import PICTURES, by_stem
from mammolens.datasets.importers.job import ABSENT, ImportJob
from mammolens.datasets.importers.labels import (
    BIRADS_IS_A_PROXY,
    birads_diagnosis,
    other_findings,
)
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.manifest import SIDES, SPLITS
from mammolens.datasets.table import Row, read_table
from mammolens.errors import MammolensError
from mammolens.imaging.reading import read_size

_CORNERS = "xmin", "ymin", "xmax", "ymax"


def read(job: ImportJob) -> list[Case]:
    images: dict[str, list[Row]] = {}
    required = "study_id", "image_id", "breast_birads", "finding_categories", *_CORNERS
    for row in read_table(job.find("finding_annotations.csv"), required):
        images.setdefault(row["image_id"], []).append(row)
    job.log("noted", BIRADS_IS_A_PROXY)
    job.log("noted", "there are no patient ids, so patient is the study: keep the official split")
    job.log("noted", "findings of BI-RADS 2 have no box, so a mark on one counts as false")
    convert = partial(_case, job, by_stem(job.files, (".dicom", ".dcm", *PICTURES)))
    return each_view(job, images, convert, lambda r: (r[0]["study_id"], r[0]["laterality"]))


def _case(job: ImportJob, files: dict[str, Path], name: str, rows: list[Row]) -> Case | None:
    if (image := files.get(name.lower())) is None:
        job.log("left out", ABSENT, name)
        return None
    first, regions = rows[0], Regions(job, name, read_size(image))
    if not first["study_id"]:
        raise first.fault("study_id is empty")
    stated = first.number("height"), first.number("width")
    if None not in stated and stated != regions.shape:
        raise MammolensError("its size is not the table's, so the boxes would not fit this copy")
    masses = tuple(_mass(regions, row) for row in rows if "Mass" in _categories(row))
    others = {category for row in rows for category in _categories(row)} - {"Mass", "No Finding"}
    birads = _birads(first["breast_birads"])
    doubtful = not masses and not others and birads not in ("1", "2")
    if doubtful:
        job.log("noted", "no finding, but in a breast of BI-RADS 3 to 5: 'unannotated'", name)
    return Case(
        image,
        first["study_id"],
        "mass" if masses else "unannotated" if doubtful else "none",
        masses,
        birads_diagnosis(birads) if doubtful else None,
        study=first["study_id"],
        split=first.choice("split", SPLITS),
        side=first.choice("laterality", SIDES),
        view=first["view_position"] or None,
        columns={
            "diagnosis_source": "birads" if doubtful else "",
            "breast_birads": birads,
            "density": first["breast_density"].removeprefix("DENSITY").strip(),
            **other_findings(others),
        },
    )


def _mass(regions: Regions, row: Row) -> TrueMass:
    corners = [number for corner in _CORNERS if (number := row.number(corner)) is not None]
    if len(corners) < len(_CORNERS):
        raise row.fault("this mass has no box")
    birads = _birads(row["finding_birads"])
    columns = {"region": "box", "birads": birads, "diagnosis_source": "birads"}
    return TrueMass(None, regions.box(*corners), birads_diagnosis(birads), columns)


def _birads(cell: str) -> str:
    return cell.removeprefix("BI-RADS").strip()


def _categories(row: Row) -> list[str]:
    try:
        categories = ast.literal_eval(row["finding_categories"][:500])
    except ValueError, SyntaxError, TypeError:
        categories = None
    if not categories or not isinstance(categories, list):
        raise row.fault("finding_categories is not a list such as ['Mass']")
    return [str(category) for category in categories]
