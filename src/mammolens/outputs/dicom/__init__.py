"""Results as DICOM objects that join the source's study. Writing them needs the `pacs` extra."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from mammolens.atomic import replacing
from mammolens.result import Result

# The command line reads KINDS as it starts, which must not wait for NumPy.
if TYPE_CHECKING:
    from mammolens.mammogram import Mammogram

KINDS = ("seg", "sr", "cad-sr", "capture")


def write_dicom_results(
    source: Path,
    result: Result,
    mammogram: Mammogram | None,
    kinds: Collection[str],
    stem: Path,
    model: str,
) -> list[Path]:
    """Write `<stem>.<kind>.dcm` for each of `kinds` that applies, and return the paths.

    `result` must list every mass from the model's threshold up. `mammogram` is None where the
    source could not be read. An image that failed gets objects that say so, and a file that is
    no mammogram gets none. A source that cannot be referred to, such as a PNG, is first copied
    to `<stem>.image.dcm`, in a study of its own.
    """
    from mammolens.outputs.dicom.objects import build_objects

    written = []
    # pydicom's warnings quote the header, patient and all.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for kind, dataset in build_objects(source, result, mammogram, kinds, model):
            written.append(stem.with_name(f"{stem.name}.{kind}.dcm"))
            with replacing(written[-1]) as partial:
                dataset.save_as(partial, enforce_file_format=True)
    return written
