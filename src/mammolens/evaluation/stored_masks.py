"""A folder of masks that another tool predicted, as answers."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mammolens.analysis.model_folder import find_model, read_card
from mammolens.datasets.case import Case
from mammolens.datasets.masks import read_labels
from mammolens.errors import MammolensError
from mammolens.evaluation.answers import Answer, Answers, PathEnds
from mammolens.evaluation.selection import Selection
from mammolens.mammogram import Pixels
from mammolens.mass import Mass
from mammolens.result import Result

_LOSSLESS = (".png", ".tif", ".tiff", ".bmp")
_SUFFIXES = (*_LOSSLESS, ".jpg", ".jpeg")
_DECORATION = re.compile(r"[_.-](mask|pred|prediction|seg|[0-9a-f]{16})$", re.IGNORECASE)
"""What tools add to an image's name. The digest is that of `predict --write masks`."""
_MOST_LEVELS = 33
_MOST_PARTS = 1000

_NO_SCORES = (
    "Masks carry no scores: each connected part is one mark, the FROC curve is a single point, "
    "and sensitivity at any lower rate of false marks is 0."
)


def stored_masks(folder: Path, selection: Selection, made_by: str | Path | None = None) -> Answers:
    """One picture for each image, under the image's name. An image without one is not analysed."""
    files = _paired(folder, selection)

    def find(case: Case) -> Answer | None:
        return _answer(files[case.image]) if case.image in files else None

    card = read_card(find_model(made_by)) if made_by else None
    return Answers(f"masks in {folder.resolve().name}", find, card, notes=(_NO_SCORES,))


def _paired(folder: Path, selection: Selection) -> dict[Path, Path]:
    """`a.dcm` is answered by `a.png`, `a.dcm.png` or `a_mask.png`, in subfolders where needed."""
    ends = PathEnds(selection.everyone, lambda image: {image.name, image.stem})
    chosen = {case.image for case in selection.cases}
    files: dict[Path, Path] = {}
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() not in _SUFFIXES:
            continue
        above = file.parent.relative_to(folder).parts
        named = (ends.closest((*above, n))[1] for n in (file.stem, _DECORATION.sub("", file.stem)))
        meant = next(filter(None, named), [])
        if not chosen.intersection(meant):
            continue
        if len(meant) > 1:
            raise MammolensError(
                f"{file}: it could be the mask of {meant[0]} or of {meant[1]}. "
                "Keep the masks in subfolders like those of the images."
            )
        if files.setdefault(meant[0], file) != file:
            raise MammolensError(
                f"{file}: {files[meant[0]]} is a mask of the same image. Keep one for each image."
            )
    if not files:
        example = selection.cases[0].image
        raise MammolensError(
            f"{folder}: no picture in it is named after an image of split '{selection.split}'. "
            f"Save the mask of {example.name} as {example.stem}.png."
        )
    return files


def _answer(file: Path) -> Answer:
    try:
        labels = read_labels(file)
    except MammolensError:
        return Answer(Result(str(file), "error", f"its mask {file.name} cannot be read."))
    with Image.open(file) as picture:
        # Cutting a map of probabilities at half its own peak would mark every clear image.
        if file.suffix.lower() in _LOSSLESS and not picture.convert("F").getcolors(_MOST_LEVELS):
            raise MammolensError(
                f"{file}: this holds many grey levels, like a map of probabilities. "
                "Apply your threshold, and save masks of 0 and 255."
            )
    rows, columns = labels.shape
    parts = sorted(_parts(file, labels), key=lambda part: -part[0])
    masses = tuple(mass for _, mass in parts)
    result = Result(str(file), "ok", width=columns, height=rows, masses=masses, threshold=0.5)
    return Answer(result, labels > 0)


def _parts(file: Path, labels: Pixels) -> Iterator[tuple[float, Mass]]:
    """Each connected part of each label, with its area."""
    for label in range(1, int(labels.max()) + 1):
        inside = (labels == label).view(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours) > _MOST_PARTS:
            raise MammolensError(
                f"{file}: it has over {_MOST_PARTS} separate parts. Check that it is a mask."
            )
        for contour in contours:
            x, y, width, height = cv2.boundingRect(contour)
            outline = tuple((px + 0.5, py + 0.5) for px, py in contour[:, 0].tolist())
            yield cv2.contourArea(contour), Mass(1.0, None, (x, y, x + width, y + height), outline)
