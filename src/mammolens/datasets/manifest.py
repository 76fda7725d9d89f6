"""The manifest: a CSV file with one row for each mass."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import get_args

from mammolens import header
from mammolens.atomic import write_whole
from mammolens.datasets.case import Case, Diagnosis, Finding, TrueMass
from mammolens.datasets.cells import csv_text
from mammolens.datasets.table import Row, read_table
from mammolens.errors import MammolensError
from mammolens.mass import Box

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
"""The names in lower case that a split may be given, and the one that a Case has."""

SIDES = {word.lower(): side for word, side in header.SIDES.items()}
DIAGNOSES: dict[str, Diagnosis | None] = {
    "benign": "benign",
    "malignant": "malignant",
    "unknown": None,
}

_FINDINGS: dict[str, Finding] = {word: word for word in get_args(Finding)}
_OF_IMAGE = ("patient", "study", "split", "side", "view", "pixel_mm", "finding")
_CORNERS = ("x0", "y0", "x1", "y1")
COLUMNS = ("image", *_OF_IMAGE, "mask", *_CORNERS, "diagnosis")
"""The columns that become fields. All others go to `columns`."""

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+")
_PIXEL_MM = 0.005, 5


def read_manifest(path: Path) -> list[Case]:
    """The images in the order of their first rows. No file that it names is opened."""
    locate = _locator(Path(path).parent)
    images: dict[Path, list[tuple[Row, Case]]] = {}
    for row in read_table(Path(path), ("image", "patient")):
        case = _case(row, locate)
        images.setdefault(case.image, []).append((row, case))
    if not images:
        raise MammolensError(f"{path}: it has no rows below its header.")
    return [rows[0][1] if len(rows) == 1 else _merged(rows) for rows in images.values()]


def write_manifest(path: Path, cases: Iterable[Case]) -> None:
    """Write or replace `path`. Files inside its folder get relative paths, and others absolute."""
    inside = f"{path.parent.resolve().as_posix()}/"
    rows = [row for case in cases for row in _rows(case, inside)]
    used = {name: None for row in rows for name, cell in row.items() if cell not in (None, "")}
    always = "image", "patient", "split", "finding"
    names = [name for name in COLUMNS if name in used or name in always]
    names += [name for name in used if name not in COLUMNS]
    try:
        write_whole(path, csv_text([names, *(map(row.get, names) for row in rows)]))
    except UnicodeEncodeError as error:
        name = error.object[max(0, error.start - 40) : error.end + 20].splitlines()[0]
        raise MammolensError(f"{name!a}: this file's name is not UTF-8. Rename it.") from None


def common_columns(columns: Sequence[dict[str, str]]) -> dict[str, str]:
    """The cells on which all rows agree."""
    first, *others = columns
    return {key: cell for key, cell in first.items() if all(o.get(key) == cell for o in others)}


def _locator(folder: Path) -> Callable[[str], Path]:
    """Path.resolve for many files in few folders, with either kind of slash."""
    resolved = cache(lambda parent: (folder / parent).resolve())

    def locate(cell: str) -> Path:
        parent, name = os.path.split(cell.replace("\\", "/"))
        path: Path = resolved(parent) / name
        return path.resolve() if os.path.islink(path) else path  # noqa: PTH114 (never raises)

    return locate


def _case(row: Row, locate: Callable[[str], Path]) -> Case:
    """The image as this row alone describes it."""
    for column in ("image", "patient"):
        if not row[column]:
            raise row.fault(f"{column} is empty. Every row needs an image and a patient.")
    if _ROUNDED_ID.fullmatch(row["patient"]):
        raise row.fault(
            f"patient is {row['patient']!r}: a spreadsheet has rounded a long id, which merges "
            "patients. Enter the ids again, in a column formatted as text."
        )
    if "\0" in row["image"] + row["mask"]:
        raise row.fault("a path holds a zero byte. Save the file again as 'CSV UTF-8'.")
    mask, box = row.optional("mask"), _box(row)
    finding = row.choice("finding", _FINDINGS) or "mass"
    diagnosis = row.choice("diagnosis", DIAGNOSES)
    if finding == "mass" and not (mask or box):
        raise row.fault(
            f"{row['image']} has no mask and no box. Give one, or set finding to 'none' if the "
            "image is free of masses, or to 'unannotated' if it has a diagnosis but no outline."
        )
    if finding != "mass" and (mask or box):
        raise row.fault(f"finding is {finding!r}, yet the row has a mask or a box. Remove one.")
    if finding == "none" and diagnosis == "malignant":
        raise row.fault(
            "finding is 'none', yet diagnosis is 'malignant'. Set finding to 'unannotated', or "
            "empty the diagnosis if the cancer is not a mass."
        )
    pixel_mm = row.number("pixel_mm")
    if pixel_mm is not None and not _PIXEL_MM[0] <= pixel_mm <= _PIXEL_MM[1]:
        raise row.fault(f"pixel_mm is {pixel_mm:g}. Give it in millimetres, such as 0.07.")
    columns = {name: cell for name, cell in row.cells.items() if name not in COLUMNS}
    mass = TrueMass(locate(mask) if mask else None, box, diagnosis, columns)
    return Case(
        image=locate(row["image"]),
        patient=row["patient"],
        finding=finding,
        masses=(mass,) if finding == "mass" else (),
        diagnosis=diagnosis if finding == "unannotated" else None,
        study=row.optional("study") or None,
        split=row.choice("split", SPLITS),
        side=row.choice("side", SIDES),
        view=row.optional("view").upper() or None,
        pixel_mm=pixel_mm,
        columns=dict(columns),
    )


def _box(row: Row) -> Box | None:
    if row.cells.keys().isdisjoint(_CORNERS):
        return None
    x0, y0, x1, y1 = corners = [row.number(corner) for corner in _CORNERS]
    if x0 is None or y0 is None or x1 is None or y1 is None:
        if corners.count(None) < len(corners):
            raise row.fault("the box lacks a corner. Fill in all of x0, y0, x1 and y1, or none.")
        return None
    if x1 <= x0 or y1 <= y0:
        raise row.fault(
            f"the box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) has no area. Give its top-left and "
            "bottom-right corners, not its width and height."
        )
    return x0, y0, x1, y1


def _merged(rows: list[tuple[Row, Case]]) -> Case:
    """One image from its rows. A cell that one row leaves empty is taken from the others."""
    agreed = {}
    for column in (*_OF_IMAGE, "diagnosis"):
        stated = [(row, value) for row, case in rows if (value := getattr(case, column))]
        for row, value in stated:
            if value != stated[0][1]:
                raise row.fault(
                    f"{row['image']} has {column} {value!r} here and {stated[0][1]!r} on line "
                    f"{stated[0][0].line}. All rows of one image must agree."
                )
            agreed[column] = value
    lines: dict[object, int] = {}
    for row, case in rows:
        for mass in case.masses:
            if (first := lines.setdefault((mass.mask, mass.box), row.line)) != row.line:
                raise row.fault(f"it repeats the mass of line {first}. Keep one row for each mass.")
    masses = tuple(mass for _, case in rows for mass in case.masses)
    columns = common_columns([case.columns for _, case in rows])
    return replace(rows[0][1], masses=masses, columns=columns, **agreed)


def _rows(case: Case, inside: str) -> Iterator[dict[str, object]]:
    def cell(file: Path | None) -> str | None:
        if file is None:
            return None
        text = file.absolute().as_posix()
        return (text if text.startswith(inside) else file.resolve().as_posix()).removeprefix(inside)

    image = {"image": cell(case.image), **{name: getattr(case, name) for name in _OF_IMAGE}}
    if not case.masses:
        yield {**case.columns, **image, "diagnosis": case.diagnosis}
    for mass in case.masses:
        corners = dict(zip(_CORNERS, mass.box or (), strict=False))
        own = {"mask": cell(mass.mask), **corners, "diagnosis": mass.diagnosis}
        yield {**case.columns, **mass.columns, **image, **own}
