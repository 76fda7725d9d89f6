"""Tiny files for the layouts of data sets."""

import csv

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from mammolens.datasets.importers import FolderOptions, import_data_set
from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.masks import read_mask
from mammolens.imaging.geometry import mask_box

SHAPE = 120, 80


def tissue(shape=SHAPE):
    return np.random.default_rng(0).integers(0, 4096, shape, np.uint16)


def block(*boxes, shape=SHAPE, value=255):
    mask = np.zeros(shape, np.uint8)
    for x0, y0, x1, y1 in boxes:
        mask[y0:y1, x0:x1] = value
    return mask


def save(path, content, **tags):
    """Text, a picture or a DICOM file, by the suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix in (".dcm", ".dicom"):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.update({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "MG", **tags})
        image.set_pixel_data(content, "MONOCHROME2", 8 * content.itemsize)
        image.save_as(path, enforce_file_format=True)
    else:
        lossy = path.suffix == ".jpg" and content.dtype == np.uint16
        cv2.imwrite(str(path), (content >> 4).astype(np.uint8) if lossy else content)
    return path


def save_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


class Imported:
    """An import as its user sees it: the manifest and the log, read back from disk."""

    def __init__(self, kind, folder, out, **options):
        self.job = import_data_set(kind, folder, out, FolderOptions(**options))
        self.cases = read_manifest(out / "manifest.csv")
        with (out / "import-log.csv").open(newline="") as file:
            self.log = list(csv.DictReader(file))

    def __getitem__(self, part):
        (case,) = (case for case in self.cases if part in f"{case.image}$")
        return case

    def reasons(self, action):
        return {row["item"]: row["reason"] for row in self.log if row["action"] == action}


def boxes(case):
    return [mask_box(read_mask(mass.mask)) if mass.mask else mass.box for mass in case.masses]


def slips(text):
    """Every copy of the text with one character lost or garbled."""
    return (text[:at] + stray + text[at + 1 :] for at in range(len(text)) for stray in ("", "?"))


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())
