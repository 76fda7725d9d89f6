"""Masks as pictures, NIfTI or NRRD."""

from pathlib import Path

import numpy as np

from mammolens.datasets.case import TrueMass
from mammolens.datasets.importers.files import PICTURES
from mammolens.datasets.importers.folder.marks import painted_masses
from mammolens.datasets.importers.folder.names import is_volume
from mammolens.datasets.importers.regions import Regions
from mammolens.datasets.masks import as_labels, read_labels
from mammolens.errors import MammolensError
from mammolens.extras import require
from mammolens.imaging.damage import damage_as
from mammolens.imaging.limits import check_pixels
from mammolens.imaging.reading import read_stored
from mammolens.mammogram import Pixels


def mask_file_masses(path: Path, regions: Regions) -> list[TrueMass]:
    if is_volume(path):
        labels = as_labels(_volume(path, regions))
    elif path.suffix.lower() in PICTURES:
        labels = read_labels(path)
    else:
        labels = as_labels(read_stored(path))
    return painted_masses(regions, np.ascontiguousarray(labels))


def _volume(path: Path, regions: Regions) -> Pixels:
    """Both formats store x first, as 3D Slicer and ITK-SNAP do. Scripts often store rows first."""
    require("data")
    with damage_as(f"its mask {path.name} is damaged"):
        values, reversed_axes = (_nrrd if path.suffix.lower() == ".nrrd" else _nifti)(path)
    plane: Pixels = np.flip(values, reversed_axes).squeeze()
    if reversed_axes:
        regions.job.log("repaired", "its mask was flipped, as its header says", regions.name)
    (rows, columns), (first, second) = regions.shape, plane.shape
    if (rows - columns) * (first - second) > 0:
        regions.job.log("noted", "its mask is stored rows first, and was read so", regions.name)
        return plane
    return plane.T


def _nifti(path: Path) -> tuple[Pixels, tuple[int, ...]]:
    """The values, and the axis that runs against the other one: dcm2niix stores rows upwards."""
    from nibabel import Nifti1Image

    volume = Nifti1Image.from_filename(path)
    _check_plane(path, volume.shape)
    stated = volume.header["sform_code"] or volume.header["qform_code"]
    signs = np.sign(np.diag(volume.affine)[:2]).tolist() if stated else []
    axes = (1,) if signs == [-1, 1] else (0,) if signs == [1, -1] else ()
    return np.asarray(volume.dataobj), axes


def _nrrd(path: Path) -> tuple[Pixels, tuple[int, ...]]:
    import nrrd

    _check_plane(path, tuple(nrrd.read_header(str(path))["sizes"].tolist()))
    return nrrd.read(str(path))[0], ()


def _check_plane(path: Path, shape: tuple[int, ...]) -> None:
    if len(sides := [side for side in shape if side > 1]) != 2:
        raise MammolensError(f"its mask {path.name} has the shape {shape}. Save it as one slice")
    check_pixels(*sides)
