import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from mammolens.analysis.card import TrainingData
from mammolens.analysis.model_folder import SHIPPED, read_card, write_card
from mammolens.cli import app
from mammolens.datasets.checks import fingerprint_files
from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.masks import read_mask
from mammolens.datasets.synthetic import write_data_set
from mammolens.imaging.geometry import bounds
from mammolens.mass import Mass
from mammolens.outputs.jsonl import to_line
from mammolens.result import Result


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Val and test each have a malignant, a benign and a clear patient, in two views."""
    return write_data_set(tmp_path_factory.mktemp("drawn"), patients=12, rows=448)


@pytest.fixture(scope="session")
def cases(manifest):
    return read_manifest(manifest)


@pytest.fixture(scope="session")
def outlines():
    def of(case):
        masks = (read_mask(mass.mask).view(np.uint8) for mass in case.masses)
        contours = (
            cv2.findContours(m, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0] for m in masks
        )
        return [max(each, key=cv2.contourArea)[:, 0] + 0.5 for each in contours]

    return of


@pytest.fixture(scope="session")
def mark():
    def of(outline, score, malignancy):
        x0, y0, x1, y1 = bounds(outline)
        box = x0 - 0.5, y0 - 0.5, x1 + 0.5, y1 + 0.5
        return Mass(float(score), float(malignancy), box, tuple(map(tuple, outline.tolist())))

    return of


@pytest.fixture(scope="session")
def perfect(outlines, mark):
    """The result of a method that gives the truth itself."""

    def of(case, **changes):
        masses = tuple(
            mark(outline, 0.9, 0.8 if mass.diagnosis == "malignant" else 0.1)
            for outline, mass in zip(outlines(case), case.masses, strict=True)
        )
        result = Result(str(case.image), "ok", masses=masses, threshold=0.5, min_score=0.01)
        return replace(result, **changes)

    return of


@pytest.fixture
def store(tmp_path):
    def write(results, name="results.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(map(to_line, results)))
        return path

    return write


@pytest.fixture(scope="session")
def run():
    """The command in this process. The product's own errors are raised."""

    def invoke(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def values():
    def read(folder):
        metrics = json.loads((folder / "metrics.json").read_text())
        return {name: estimate["value"] for name, estimate in metrics.items()}

    return read


@pytest.fixture(scope="session")
def knowing_model(tmp_path_factory, cases):
    """The shipped networks, with a card that says they learnt from the drawn train and val rows."""
    folder = shutil.copytree(SHIPPED, tmp_path_factory.mktemp("knowing") / "model")
    codes = dict(fingerprint_files(case.image for case in cases))
    data = tuple(
        TrainingData(
            name="drawn",
            role=role,
            masses=1,
            fingerprints=tuple(codes[case.image] for case in cases if case.split == role),
        )
        for role in ("train", "val")
    )
    write_card(folder, read_card(folder).model_copy(update={"data": data}))
    return folder
