"""The manifest: a CSV file with one row for each mass."""

import csv
from pathlib import Path

from mammolens.datasets.case import Case, TrueMass


def read_manifest(path: Path) -> list[Case]:
    rows: dict[str, list[dict[str, str]]] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            rows.setdefault(row["image"], []).append(row)
    return [
        Case(
            (path.parent / image).resolve(),
            same[0]["patient"],
            "none" if same[0].get("finding") == "none" else "mass",
            tuple(
                TrueMass((path.parent / r["mask"]).resolve(), None, r.get("diagnosis") or None, r)
                for r in same
                if r.get("mask")
            ),
            split=same[0].get("split") or None,
        )
        for image, same in rows.items()
    ]
