"""INbreast: DICOM files named for their patient, outlines in plist XML, and BI-RADS in a table."""

import plistlib
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.importers.breasts import each_view
from mammolens.datasets.importers.files import by_stem
from mammolens.datasets.importers.job import ABSENT, ImportJob
from mammolens.datasets.importers.labels import (
    BIRADS_IS_A_PROXY,
    birads_diagnosis,
    other_findings,
)
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.manifest import SIDES
from mammolens.datasets.table import Row, read_table
from mammolens.errors import MammolensError
from mammolens.imaging.damage import damage_as
from mammolens.imaging.geometry import Points
from mammolens.imaging.reading import read_size

_PIXEL_MM = 0.07
_NAME = re.compile(r"(?P<id>\d+)_(?P<patient>[0-9a-z]+)_mg_(?P<side>[lr])_(?P<view>[a-z]+)_anon")
_OTHER_FINDINGS = {
    "calcification": "calcification",
    "calcifications": "calcification",
    "cluster": "calcification",
    "spiculated region": "spiculated region",
    "espiculated region": "spiculated region",
    "distortion": "distortion",
    "asymmetry": "asymmetry",
    "assymetry": "asymmetry",
}


@dataclass(frozen=True, slots=True)
class _Image:
    """`name` holds the parts of the file's name, and `row` is its line of the table."""

    file: Path
    name: re.Match[str]
    row: Row

    @property
    def study(self) -> str:
        return f"{self.name['patient']}-{self.row['acquisition_date']}".rstrip("-")


def read(job: ImportJob) -> list[Case]:
    table = read_table(job.find("INbreast.csv"), ("file_name", "bi_rads"))
    rows = {row["file_name"]: row for row in table if row["file_name"]}
    # The outlines of the pectoral muscle are XML files too, in a folder of their own.
    files = [f for f in job.files if "pectoral" not in str(f.relative_to(job.source)).lower()]
    outlines = by_stem(files, (".xml",))
    if not outlines.keys() & rows.keys():
        raise MammolensError(
            f"{job.source}: it holds no AllXML folder, so no mass is outlined. Some copies lack "
            "it: use the original release."
        )
    images = {}
    for stem, file in sorted(by_stem(files, (".dcm",)).items()):
        if (match := _NAME.fullmatch(stem)) and match["id"] in rows:
            images[match["id"]] = _Image(file, match, rows[match["id"]])
        else:
            job.log("failed", "its name is not that of an image in INbreast.csv", file.name)
    for name in rows.keys() - images.keys():
        job.log("left out", ABSENT, name)
    job.log("noted", BIRADS_IS_A_PROXY + ", and given for the whole image")
    job.log("noted", "there is no official split: make one with 'mammolens data split'")
    return each_view(
        job, images, partial(_case, job, outlines), lambda i: (i.study, i.name["side"])
    )


def read_outlines(path: Path) -> list[tuple[str, Points]]:
    """The name in lower case and the points of each region, as indices of pixels."""
    with damage_as(f"{path.name} is not a sound list of outlines"):
        return [
            (
                roi.get("Name", "").strip().lower(),
                np.array([text.strip("() ").split(",") for text in roi["Point_px"]], float),
            )
            for image in plistlib.loads(path.read_bytes())["Images"]
            for roi in image["ROIs"]
        ]


def _case(job: ImportJob, outlines: dict[str, Path], name: str, image: _Image) -> Case:
    parts, row = image.name, image.row
    birads = row["bi_rads"].lower()
    rois = read_outlines(outlines[name]) if name in outlines else []
    others = other_findings(_OTHER_FINDINGS.get(label, "") for label, _ in rois)
    diagnosis, regions = birads_diagnosis(birads), Regions(job, name, read_size(image.file))
    source = {"diagnosis_source": "birads"} if diagnosis else {}
    masses = tuple(
        TrueMass(regions.outline(points + 0.5), None, diagnosis, {"region": "outline", **source})
        for label, points in rois
        if label == "mass"
    )
    # Only the images of BI-RADS 1 have no XML file in the original release.
    unknown = name not in outlines and birads != "1"
    if unknown:
        job.log("noted", "its XML file is missing, so it is 'unannotated'", name)
    return Case(
        image.file,
        parts["patient"],
        "mass" if masses else "unannotated" if unknown else "none",
        masses,
        diagnosis if unknown else None,
        study=image.study,
        side=SIDES[parts["side"]],
        view="MLO" if parts["view"] == "ml" else parts["view"].upper(),
        pixel_mm=_PIXEL_MM,
        columns={**(source if unknown else {}), "birads": birads, "density": row["acr"], **others},
    )
