"""The last step of a run: the model's card, calibrated on the validation images."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from mammolens.analysis.card import HeatmapSettings, ModelCard, TrainingData
from mammolens.analysis.model_folder import assemble
from mammolens.analysis.runtime import Runtime
from mammolens.datasets.case import Case
from mammolens.errors import MammolensError
from mammolens.evaluation.calibration import fit_calibration
from mammolens.imaging.reading import read_mammogram
from mammolens.training.division import Division
from mammolens.training.recipe import Recipe


def uncalibrated_card(
    recipe: Recipe,
    division: Division,
    fingerprints: Mapping[Path, str],
    parent: ModelCard | None,
    teachers: Sequence[ModelCard] = (),
) -> ModelCard:
    """A fine-tuned model starts from its parent's calibration, and remembers its data too.

    So does a student with its teachers' data. The papers' methods have their own thresholds, and
    no calibration.
    """
    data = [known for card in (parent, *teachers) if card for known in card.data]
    for role in ("train", "val") if recipe.trained_stages else ():
        for name, named in groupby(division.used_for(role), key=lambda pair: pair[0]):
            cases = [case for _, case in named]
            codes = tuple(sorted(fingerprints[case.image] for case in cases))
            masses = sum(len(case.masses) for case in cases)
            data.append(TrainingData(name=name, role=role, masses=masses, fingerprints=codes))
    detector = recipe.detector.inference
    inherits = isinstance(detector, HeatmapSettings)
    return ModelCard.model_validate(
        {
            **(dict(parent or {}) if inherits else detector.model_dump(include={"threshold"})),
            "name": recipe.name,
            "framing": recipe.framing,
            "detector": detector,
            "examiner": recipe.examiner and recipe.examiner.inference,
            "lesser_mark_penalty": recipe.lesser_mark_penalty,
            "data": list(dict.fromkeys(data)),
        }
    )


def calibrated(
    folder: Path, card: ModelCard, recipe: Recipe, cases: Sequence[Case], images: Iterable[Path]
) -> ModelCard:
    """Calibrate the exported networks just as they will run. `images` are those of `cases`."""
    analyser = assemble(folder, card, Runtime())
    if not isinstance(card.detector, HeatmapSettings):
        return card
    masses = (analyser.analyse(read_mammogram(image)) for image in images)
    limit = recipe.marks_per_clear_image
    return fit_calibration(card, cases, masses, marks_per_clear_image=limit)


def refuse_blank(folder: Path, card: ModelCard, cases: Sequence[Case]) -> None:
    """A network that has not learnt would answer every image with "no mass"."""
    analyser, images = assemble(folder, card, Runtime()), [c.image for c in cases if c.masses]
    masses = (mass for image in images for mass in analyser.analyse(read_mammogram(image)))
    if images and not any(mass.score >= card.threshold for mass in masses):
        raise MammolensError(
            f"{folder.parent}: the trained model marks nothing on any of the {len(images)} "
            "validation images with a mass, so it is of no use. Train longer or at a lower "
            "learning rate, in a new folder. The checkpoints and curves are kept."
        )
