"""CBIS-DDSM: the masses of any TCIA download, or of the Kaggle JPEG release."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from mammolens.datasets.case import Case, TrueMass
from mammolens.datasets.importers.files import PICTURES
from mammolens.datasets.importers.headers import identifiers
from mammolens.datasets.importers.job import ABSENT, ImportJob
from mammolens.datasets.importers.labels import ddsm_diagnosis
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.manifest import SIDES
from mammolens.datasets.masks import as_labels
from mammolens.datasets.table import Row, read_table
from mammolens.errors import MammolensError
from mammolens.imaging.reading import read_size, read_stored
from mammolens.mammogram import Pixels

Index = dict[str, list[Path]]
"""Files by the name of their top folder, and by their series UID."""

_IMAGE, _LESION = "image_file_path", ("roi_mask_file_path", "cropped_image_file_path")
_TOP_FOLDER = re.compile(r"(Mass|Calc)-(Training|Test)_P_\d+_(LEFT|RIGHT)_(CC|MLO)(_\d+)?")
_SERIES_UID = re.compile(r"\d+(\.\d+){4,}$")


def read(job: ImportJob) -> list[Case]:
    images: dict[str, list[Row]] = {}
    for table in _tables(job):
        for row in read_table(table, ("patient_id", "pathology", _IMAGE, *_LESION)):
            images.setdefault(_keys(row[_IMAGE])[0], []).append(row)
    index = _index(job.files)
    for name in index:
        if name.startswith("Calc") and not name[-1].isdigit():
            job.log("left out", "a calcification case, which may hold an unmarked mass", name)
    cases = job.each(images, partial(_case, job, index))
    job.log("noted", "every image has a mass, so false marks on healthy breasts are not measured")
    job.log("noted", "these films are part of DDSM: never train on one set and test on the other")
    if any(case.image.suffix.lower() in (".jpg", ".jpeg") for case in cases):
        job.log("noted", "this is a lossy JPEG copy: keep its figures apart from DICOM ones")
    return cases


def _tables(job: ImportJob) -> list[Path]:
    """TCIA hands them out apart from the images, so they may lie beside the download."""
    tables, beside = [], job.source.absolute().parent
    for part in ("train", "test"):
        name = f"mass_case_description_{part}_set.csv"
        found = [
            file for file in (*job.files, beside / name) if file.name == name and file.exists()
        ]
        tables += found[:1]
        if not found:
            job.log("left out", f"the official {part} split, as this table was not found", name)
    if not tables:
        raise MammolensError(
            f"{job.source}: it holds no mass_case_description_train_set.csv or _test_set.csv. "
            "They are a separate download on the TCIA page: put them in or beside this folder."
        )
    return tables


def _keys(cell: str) -> list[str]:
    """The top folder and the series UID. The rest of a table's path exists on no disk."""
    return cell.split("/")[0:3:2]


def _index(files: list[Path]) -> Index:
    index: Index = defaultdict(list)
    for file in files:
        if file.suffix.lower() in (".dcm", *PICTURES):
            found = _TOP_FOLDER.search(str(file.absolute())), _SERIES_UID.search(file.parent.name)
            keys = [match[0] for match in found if match]
            for key in keys or [identifiers(file).series]:
                index[key].append(file)
    return {key: files for key, files in index.items() if key}


def _by_size(index: Index, *cells: str) -> list[tuple[tuple[int, int], Path]]:
    """The files that cells stand for, the largest first."""
    files = {file for cell in cells for key in _keys(cell) for file in index.get(key, ())}
    return sorted(((read_size(file), file) for file in files), reverse=True)


def _case(job: ImportJob, index: Index, name: str, rows: list[Row]) -> Case | None:
    first = rows[0]
    if not (found := _by_size(index, first[_IMAGE])):
        job.log("left out", ABSENT, name)
        return None
    shape, image = found[0]
    regions, masses = Regions(job, name, shape), []
    for row in rows:
        diagnosis, columns = ddsm_diagnosis(row["pathology"])
        columns |= {
            "region": "outline",
            "birads": row.optional("assessment"),
            "density": row.optional("breast_density"),
            "shape": row.optional("mass_shape"),
            "margins": row.optional("mass_margins"),
            "subtlety": row.optional("subtlety"),
        }
        mask = regions.mask(regions.fitted(_mask(index, row, shape)))
        masses.append(TrueMass(mask, None, diagnosis, columns))
    return Case(
        image,
        first["patient_id"],
        "mass",
        tuple(masses),
        split="test" if "_test_" in first.path.name else "train",
        side=first.choice("left_or_right_breast", SIDES),
        view=first["image_view"],
    )


def _mask(index: Index, row: Row, image_shape: tuple[int, int]) -> Pixels:
    """Mask and cut-out are often swapped, so the mask is the large file with two values."""
    for shape, file in _by_size(index, *(row[column] for column in _LESION)):
        if 2 * shape[0] >= image_shape[0]:
            values = read_stored(file)
            mask, peak = as_labels(values), int(values.max())
            # JPEG leaves a few greys along the edge, where tissue has them all over.
            greys = np.count_nonzero((values > peak // 8) & (values < peak - peak // 8))
            if greys <= 0.5 * np.count_nonzero(mask) <= 0.4 * mask.size:
                return mask
    raise MammolensError("the mask of one of its masses is not in the download")
