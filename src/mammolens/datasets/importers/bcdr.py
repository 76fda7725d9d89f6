"""BCDR: sets of TIFF pictures, each with a table of images and, if not normal, one of outlines."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mammolens.datasets.case import Case, Diagnosis, TrueMass
from mammolens.datasets.importers.breasts import each_view
from mammolens.datasets.importers.job import ABSENT, ImportJob
from mammolens.datasets.importers.labels import other_findings
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.manifest import SIDES
from mammolens.datasets.table import Row, read_table
from mammolens.errors import MammolensError
from mammolens.header import Side
from mammolens.imaging.geometry import Points
from mammolens.imaging.reading import read_size

_TABLE = re.compile(r"bcdr_(\w+)_(img|outlines)\.csv")
_KEYS = "patient_id", "study_id", "image_filename"
_VIEWS: list[tuple[Side, str]] = [("R", "CC"), ("L", "CC"), ("R", "MLO"), ("L", "MLO")]
_CLASSES: dict[str, Diagnosis] = {"benign": "benign", "malign": "malignant"}
_OTHER_FINDINGS = (
    "calcification",
    "microcalcification",
    "axillary_adenopathy",
    "architectural_distortion",
    "stroma_distortion",
)


@dataclass(frozen=True, slots=True)
class _Image:
    """`row` describes the image, and `outlines` are its lesions."""

    data_set: str
    row: Row
    outlines: list[Row]

    @property
    def study(self) -> str:
        return f"{self.data_set}-{self.row['patient_id']}-{self.row['study_id']}"

    @property
    def side_and_view(self) -> tuple[Side | None, str | None]:
        """The two tables count the same four views, from 0 and from 1."""
        for first, column in enumerate(("image_type_id", "image_view")):
            for number, view in enumerate(_VIEWS, first):
                if self.row[column] == str(number):
                    return view
        name = self.row["image_type_name"]
        side = SIDES.get(name[:1].lower())
        return side, name[1:].upper() if side else None

    @property
    def breast(self) -> tuple[str, Side | None]:
        return self.study, self.side_and_view[0]

    @property
    def masses(self) -> list[Row]:
        return [row for row in self.outlines if row["mammography_nodule"] == "1"]


def read(job: ImportJob) -> list[Case]:
    images: dict[str, _Image] = {}
    for table in job.files:
        if match := _TABLE.fullmatch(table.name.lower()):
            extra = ("mammography_nodule", "lw_x_points") if match[2] == "outlines" else ()
            for row in read_table(table, (*_KEYS, *extra)):
                name = f"{match[1]}_{_file(row).stem}"
                image = images.setdefault(name, _Image(match[1], row, []))
                image.outlines.extend([row] if extra else [])
    if not images:
        raise MammolensError(
            f"{job.source}: it holds no table such as bcdr_d01_img.csv. Give the whole download."
        )
    with_mass = {image.breast for image in images.values() if image.masses}
    for name, image in list(images.items()):
        if not (image.outlines or image.breast in with_mass or image.data_set.startswith("dn")):
            job.log("left out", "it has no outline, and is not stated to be normal", name)
            del images[name]
    job.log("noted", "a patient number is taken for one woman in all sets, as patients may recur")
    return each_view(job, images, partial(_case, job), lambda image: image.breast)


def _case(job: ImportJob, name: str, image: _Image) -> Case | None:
    if not (file := _file(image.row)).is_file():
        job.log("left out", ABSENT, name)
        return None
    regions = Regions(job, name, read_size(file))
    columns = {"region": "outline", "diagnosis_source": "pathology"}
    masses = tuple(
        TrueMass(regions.outline(_points(row)), None, _diagnosis(row), columns)
        for row in _once(job, name, image.masses)
    )
    others = (
        o for o in _OTHER_FINDINGS for row in image.outlines if row[f"mammography_{o}"] == "1"
    )
    side, view = image.side_and_view
    return Case(
        file,
        f"bcdr-{image.row['patient_id']}",
        "mass" if masses else "none",
        masses,
        study=image.study,
        side=side,
        view=view,
        columns={
            "set": image.data_set.upper(),
            "density": image.row.optional("density"),
            **other_findings(other.replace("_", " ") for other in others),
        },
    )


def _once(job: ImportJob, name: str, rows: list[Row]) -> list[Row]:
    """A lesion that was outlined twice on one image is still one mass."""
    lesions = {row["lesion_id"] or row.line: row for row in rows}
    if len(lesions) < len(rows):
        job.log("repaired", "a lesion has several outlines, of which the last was kept", name)
    return list(lesions.values())


def _file(row: Row) -> Path:
    return row.path.parent / row["image_filename"].replace("\\", "/")


def _diagnosis(row: Row) -> Diagnosis | None:
    return row.choice("classification", _CLASSES)


def _points(row: Row) -> Points:
    try:
        indices = np.array([row["lw_x_points"].split(), row["lw_y_points"].split()], np.float64)
    except ValueError:
        raise row.fault("the outline is not two lists of numbers of one length") from None
    return indices.T + 0.5
