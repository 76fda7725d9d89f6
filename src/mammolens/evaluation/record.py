"""evaluation.json: an evaluation with its tallies, from which `compare` works."""

import json
from pathlib import Path

from pydantic import ValidationError

from mammolens.errors import UsageError
from mammolens.evaluation.bootstrap import Estimate
from mammolens.evaluation.groups import Group
from mammolens.evaluation.independence import Standing
from mammolens.evaluation.tally import Tally
from mammolens.settings import Settings, faults

EVALUATION_FORMAT = 1
RECORD = "evaluation.json"


class Evaluation(Settings):
    """`left_out` counts the images that were refused because the model has met their patients."""

    format: int = EVALUATION_FORMAT
    method: str
    data_set: str
    split: str
    standing: Standing
    notes: tuple[str, ...]
    left_out: int
    metrics: dict[str, Estimate]
    groups: dict[str, dict[str, Group]]
    tallies: tuple[Tally, ...]


def read_evaluation(folder: Path) -> Evaluation:
    """The evaluation in a folder that `evaluate` or `cross-validate` wrote."""
    path = folder / RECORD
    if not path.is_file():
        raise UsageError(
            f"{folder}: there is no {RECORD} here. Give a folder that evaluate or cross-validate "
            "wrote."
        )
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format") != EVALUATION_FORMAT:
            raise UsageError(f"{path}: another version of mammolens wrote this. Evaluate again.")
        return Evaluation.model_validate(content)
    except ValueError as error:
        fault = faults(error) if isinstance(error, ValidationError) else error
        raise UsageError(f"{path}: this file is damaged ({fault}). Evaluate again.") from None
