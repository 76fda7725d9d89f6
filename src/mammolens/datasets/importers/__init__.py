"""Data sets as people download them become manifests: one file for each kind."""

from collections.abc import Callable
from pathlib import Path

from mammolens.datasets.case import Case
from mammolens.datasets.importers import bcdr, cbis_ddsm, ddsm, inbreast, mias, vindr
from mammolens.datasets.importers.folder import FolderOptions, read_folder
from mammolens.datasets.importers.job import ImportJob
from mammolens.errors import UsageError

__all__ = ["FolderOptions", "ImportJob", "import_data_set"]


def import_data_set(
    kind: str,
    folder: Path,
    out: Path,
    options: FolderOptions | None = None,
    watch: Callable[[float], None] = lambda done: None,
) -> ImportJob:
    """Write out/manifest.csv, its masks and out/import-log.csv. `folder` is only read."""
    own = options or FolderOptions()
    readers: dict[str, Callable[[ImportJob], list[Case]]] = {
        "cbis-ddsm": cbis_ddsm.read,
        "inbreast": inbreast.read,
        "ddsm": ddsm.read,
        "bcdr": bcdr.read,
        "mias": mias.read,
        "vindr": vindr.read,
        "folder": lambda job: read_folder(job, own),
    }
    if (kind := kind.lower()) not in readers:
        raise UsageError(f"{kind!r} is no kind of data set. Choose from: {', '.join(readers)}.")
    if kind != "folder" and own != FolderOptions():
        raise UsageError(f"{kind} brings its own masks, patients and diagnoses. Give only --out.")
    job = ImportJob(folder, out, watch)
    job.run(readers[kind])
    return job
