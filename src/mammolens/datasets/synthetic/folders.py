"""Synthetic studies and data sets on disk."""

from pathlib import Path

import cv2
import numpy as np

from mammolens.atomic import replacing, write_whole
from mammolens.datasets import manifest
from mammolens.datasets.case import Case, Diagnosis, TrueMass
from mammolens.datasets.synthetic.dicom import to_dicom
from mammolens.datasets.synthetic.lesions import BENIGN, MALIGNANT, Lesion
from mammolens.datasets.synthetic.view import draw_view
from mammolens.header import Side
from mammolens.mammogram import Pixels

_DIAGNOSES: tuple[Diagnosis | None, ...] = ("malignant", "benign", None)
_SPLITS = ("train", "val", "test", "train")
_STUDY: dict[Side, Lesion] = {"R": BENIGN, "L": MALIGNANT}


def write_study(folder: Path, seed: int = 0, rows: int = 1200) -> list[Path]:
    """Four DICOM views: a benign mass in the right breast, and a malignant one in the left."""
    paths = []
    for side, lesion in _STUDY.items():
        for view in ("CC", "MLO"):
            paths.append(folder / f"synthetic_{side}_{view}.dcm")
            drawn = draw_view(seed, side=side, view=view, lesions=[lesion], rows=rows)
            with replacing(paths[-1]) as partial:
                to_dicom(drawn).save_as(partial)
    return paths


def write_data_set(folder: Path, patients: int, seed: int = 0, rows: int = 384) -> Path:
    """Write both views of one breast for each patient, and return the manifest.

    Patients are malignant, benign and free of masses in turn, and go to train, val, test and train
    in turn: twelve patients put every kind in every split.
    """
    rng, cases = np.random.default_rng(seed), []
    for number in range(patients):
        patient, diagnosis = f"synthetic-{seed}-{number:03}", _DIAGNOSES[number % 3]
        side: Side = "L" if rng.random() < 0.5 else "R"
        size, depth, lateral, upper = rng.uniform((16, 0.35, -0.5, -0.5), (30, 0.65, 0.5, 0.5))
        lesions = [Lesion(diagnosis, size, depth, lateral, upper)] if diagnosis else []
        anatomy = int(rng.integers(2**31))
        for view in ("CC", "MLO"):
            drawn = draw_view(anatomy, side=side, view=view, lesions=lesions, rows=rows)
            name = f"{patient}_{side}_{view}.png"
            masses = tuple(
                TrueMass(_png(folder / "masks" / name, m.mask * np.uint8(255)), None, m.diagnosis)
                for m in drawn.masses
            )
            case = Case(
                image=_png(folder / "images" / name, drawn.eight_bit),
                patient=patient,
                finding="mass" if masses else "none",
                masses=masses,
                study=patient,
                split=_SPLITS[number % 4],
                side=side,
                view=view,
                pixel_mm=drawn.pixel_mm,
            )
            cases.append(case)
    manifest.write_manifest(folder / "manifest.csv", cases)
    return folder / "manifest.csv"


def _png(path: Path, pixels: Pixels) -> Path:
    write_whole(path, cv2.imencode(".png", pixels)[1].tobytes())
    return path.resolve()
