"""The main figures by mass size and by the manifest's columns."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mammolens.datasets.case import Case
from mammolens.errors import UsageError
from mammolens.evaluation.bootstrap import Estimate, Numbers, estimate, weighted_mean
from mammolens.evaluation.detection import Detection
from mammolens.evaluation.diagnosis import by_mass
from mammolens.evaluation.segmentation import Segmentation
from mammolens.evaluation.tally import Tally

GROUP_FIGURES = ("dice", "sensitivity", "sens@0.5", "fp_per_image", "mass_auc")

_MOST_VALUES = 12
_NUMBER = re.compile(r"-?\d{1,6}(\.\d+)?")
_EMPTY, _OTHER = "(empty)", "(others)"

Rows = list[list[str | None]]
"""For each image, the value of each of its masses, or one value if it has none."""


@dataclass(frozen=True, slots=True)
class Group:
    images: int
    masses: int
    figures: dict[str, Estimate]


def column_names(cases: Sequence[Case], asked: Sequence[str] = ()) -> list[str]:
    """The columns to report by: those asked for, or else all."""
    known = list(dict.fromkeys(name for case in cases for row in _rows(case) for name in row))
    by_lower_case = {name.lower(): name for name in known}
    if unknown := [name for name in asked if name.lower() not in by_lower_case]:
        raise UsageError(f"no column '{unknown[0]}' to report by. Choose from: {', '.join(known)}.")
    return [by_lower_case[name.lower()] for name in asked] or known


def break_down(
    cases: Sequence[Case], tallies: Sequence[Tally], asked: Sequence[str] = ()
) -> dict[str, dict[str, Group]]:
    """Column -> value -> figures. A column that was asked for keeps every one of its values."""
    pairs = [(c, t) for c, t in zip(cases, tallies, strict=True) if c.finding != "unannotated"]
    annotated = [tally for _, tally in pairs]
    title, sizes, order = _sizes(annotated)
    tables = {title: _table(annotated, sizes, order)}
    for name in column_names(cases, asked):
        rows: Rows = [[row.get(name) or _EMPTY for row in _rows(case)] for case, _ in pairs]
        rows, order = (rows, _in_order(rows)) if asked else _condensed(rows, annotated)
        if asked or len(order) > 1:
            tables[name] = _table(annotated, rows, order)
    return {name: table for name, table in tables.items() if table}


def _rows(case: Case) -> list[dict[str, str | None]]:
    own = {"view": case.view, "side": case.side, "diagnosis": case.diagnosis, **case.columns}
    return [{**own, "diagnosis": m.diagnosis, **m.columns} for m in case.masses] or [own]


def _sizes(tallies: Sequence[Tally]) -> tuple[str, Rows, list[str]]:
    if all(target.size_mm for tally in tallies for target in tally.targets):
        title, edges = "mass size, mm", (10, 20, 30)
        sizes = [[target.size_mm for target in tally.targets] for tally in tallies]
    else:
        title, edges = "mass size, % of the image's longer side", (4, 7, 12)
        sizes = [[t.size_share and 100 * t.size_share for t in tally.targets] for tally in tallies]
    band, order = _bands(edges)
    return title, [[band(size) if size else None for size in row] for row in sizes], order


def _bands(edges: Sequence[float]) -> tuple[Callable[[float], str], list[str]]:
    middle = (f"{low:g} to under {high:g}" for low, high in itertools.pairwise(edges))
    labels = [f"under {edges[0]:g}", *middle, f"{edges[-1]:g} and over"]
    return lambda value: labels[bisect.bisect_right(edges, value)], labels


def _condensed(rows: Rows, tallies: Sequence[Tally]) -> tuple[Rows, list[str]]:
    """Quartiles for a measurement such as age; otherwise the commonest values.

    A value that only one patient has is no group, and may be a name or a number that identifies.
    """
    values = [value for row in rows for value in row if value and value != _EMPTY]
    if len(set(values)) > _MOST_VALUES and all(map(_NUMBER.fullmatch, values)):
        quartiles = np.percentile([float(v) for v in values], (25, 50, 75), method="nearest")
        band, order = _bands(np.unique(quartiles).tolist())
        rows = [[band(float(v)) if v and v != _EMPTY else v for v in row] for row in rows]
        return rows, [*order, _EMPTY]
    held = {(v, tally.patient) for row, tally in zip(rows, tallies, strict=True) for v in row if v}
    patients = Counter(value for value, _ in sorted(held))
    kept = {value for value, count in patients.most_common(_MOST_VALUES) if count > 1} | {_EMPTY}
    rows = [[value if value in kept else _OTHER for value in row] for row in rows]
    order = _in_order(rows)
    return rows, order if set(order) - {_EMPTY, _OTHER} else []


def _in_order(rows: Rows) -> list[str]:
    return sorted(
        {value for row in rows for value in row if value},
        key=lambda v: (v in (_EMPTY, _OTHER), float(v) if _NUMBER.fullmatch(v) else np.inf, v),
    )


def _table(tallies: Sequence[Tally], rows: Rows, order: Sequence[str]) -> dict[str, Group]:
    table = {}
    for value in order:
        members = [
            tally.about([each == value for each in row]) if tally.targets else tally
            for tally, row in zip(tallies, rows, strict=True)
            if value in row
        ]
        if members:
            table[value] = _group(members)
    return table


def _group(tallies: Sequence[Tally]) -> Group:
    dice, detection, masses = Segmentation(tallies).dice, Detection(tallies), by_mass(tallies)

    def figures(weights: Numbers) -> dict[str, Numbers]:
        found = detection.figures(weights)
        found |= {"dice": weighted_mean(weights, dice), "mass_auc": masses.auc(weights)}
        return {name: found[name] for name in GROUP_FIGURES}

    estimates = estimate(figures, [tally.patient for tally in tallies])
    return Group(len(tallies), sum(len(tally.targets) for tally in tallies), estimates)
