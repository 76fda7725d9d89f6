"""A copy of a model, calibrated on the user's own validation images."""

import math
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mammolens.analysis.card import ModelCard, TrainingData
from mammolens.analysis.model_folder import find_model, read_card, write_card
from mammolens.datasets.case import Case
from mammolens.datasets.splits import patient_key
from mammolens.errors import MammolensError, UsageError
from mammolens.evaluation.answers import Analyse
from mammolens.evaluation.calibration import fit_calibration, rescored
from mammolens.evaluation.independence import describe_seen, meetings
from mammolens.evaluation.matching import FALSE, HIT_RULES, PROTOCOL
from mammolens.evaluation.selection import Selection
from mammolens.evaluation.truth import read_truth, shared_grid
from mammolens.mass import Mass
from mammolens.result import Result


@dataclass(frozen=True, slots=True)
class Tuned:
    """`used` are the images that the new card rests on; `failed` those that were not analysed.

    The marks are the hits and the false ones on `used`, at each card's threshold.
    """

    before: ModelCard
    after: ModelCard
    used: Sequence[Case]
    failed: Sequence[Result]
    marks_before: tuple[int, int]
    marks_after: tuple[int, int]


def calibrate(
    model: str | Path | None,
    selection: Selection,
    analyse: Analyse,
    out: Path,
    marks_per_image: float | None = None,
) -> Tuned:
    """Write the new model folder `out`. It records these pictures, so they are never its test."""
    folder = find_model(model)
    card = read_card(folder)
    if marks_per_image is not None and not 0 <= marks_per_image < math.inf:
        raise UsageError(f"false marks an image must be 0 or more, not {marks_per_image}.")
    if out.exists() and any(out.iterdir()):
        raise UsageError(f"{out}: it holds other files. Choose a new folder for the model.")
    cases = [case for case in selection.cases if case.finding != "unannotated"]
    if any(case.split == "test" for case in cases):
        raise UsageError(
            f"{selection.manifest}: tuning on 'test' rows would spoil them as a test. "
            "Use --split val; `mammolens data split` makes one."
        )
    if not cases or (marks_per_image is None and not any(case.masses for case in cases)):
        raise UsageError(
            f"{selection.manifest}: split '{selection.split}' has no outlined mass. Add some, or "
            "set the threshold alone from images free of masses, with --marks-per-image."
        )
    roles, codes = meetings(selection, card)
    if seen := [case for case in cases if "train" in roles.get(patient_key(case), ())]:
        raise MammolensError(
            f"{selection.manifest}: {describe_seen(seen, roles, card)}, and is too sure of itself "
            "there. Calibrate on patients who are new to it."
        )
    results = list(zip(cases, analyse(model, cases), strict=True))
    for case, result in results:
        shared_grid(case, read_truth(case), result)
    used = [case for case, result in results if result.status == "ok"]
    failed = [result for _, result in results if result.status != "ok"]
    if not used:
        raise MammolensError(f"no image was analysed. {failed[0].source}: {failed[0].message}")
    masses = [result.masses or () for _, result in results if result.status == "ok"]
    data = TrainingData(
        name=selection.data_set,
        role="val",
        masses=sum(len(case.masses) for case in used),
        fingerprints=tuple(codes[case.image] for case in used if case.image in codes),
    )
    tuned = fit_calibration(card, used, masses, marks_per_image)
    tuned = tuned.model_copy(update={"data": (*card.data, data)})
    before, after = (_marks(used, masses, card, each) for each in (card, tuned))
    if before[0] and not after[0]:
        raise UsageError(
            f"at {marks_per_image} false marks an image the model would find none of these masses, "
            "and call their images clear. Allow more with --marks-per-image."
        )
    _write_model(folder, tuned, out)
    return Tuned(card, tuned, used, failed, before, after)


def _marks(
    cases: Sequence[Case], masses: Sequence[Sequence[Mass]], given_with: ModelCard, card: ModelCard
) -> tuple[int, int]:
    taken = []
    for case, own in zip(cases, masses, strict=True):
        shown = [m.box for m in own if rescored(m, given_with, card) >= card.threshold]
        taken += HIT_RULES[PROTOCOL].match(shown, read_truth(case).boxes)
    return len(taken) - taken.count(FALSE), taken.count(FALSE)


def _write_model(source: Path, card: ModelCard, out: Path) -> None:
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
        copy = Path(scratch) / "model"
        copy.mkdir()
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, copy / file.name)
        write_card(copy, card)
        copy.replace(out)
