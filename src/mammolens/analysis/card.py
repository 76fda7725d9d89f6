"""model.json: everything about a model except its weights."""

from typing import Literal

from pydantic import Field

from mammolens.imaging.framing import Framing
from mammolens.settings import Settings

MODEL_FORMAT = 1

Mirrors = Literal[1, 2, 4]
"""How many mirror images of its input a network sees."""


class Calibration(Settings):
    """Platt scaling: the probability is sigmoid(slope x logit + offset)."""

    slope: float = Field(1.0, gt=0)
    offset: float = 0.0


class HeatmapSettings(Settings):
    """A detector that draws a map of mass and of malignancy over the view, shrunk by `scale`.

    Faint peaks make up the number of `candidates` where there are fewer clear ones.
    """

    kind: Literal["heatmap"] = "heatmap"
    scale: float = Field(2 / 3, gt=0, le=1)
    mirrors: Mirrors = 2
    candidates: int = Field(4, ge=1)


class ExaminerSettings(Settings):
    """A second look at each candidate, on a square crop resampled to `side` pixels.

    The crop's side in the view is `context` x the candidate's longer side + `margin`. The shares
    say how much the examiner counts against the detector.
    """

    kind: Literal["outline"] = "outline"
    side: int = Field(128, ge=32, le=1024, multiple_of=32)
    mirrors: Mirrors = 2
    context: float = Field(1.7, ge=1)
    margin: float = Field(48, ge=0)
    score_share: float = Field(0.6, ge=0, le=1)
    malignancy_share: float = Field(0.6, ge=0, le=1)
    outline_share: float = Field(0.7, ge=0, le=1)


class TrainingData(Settings):
    """One data set that a model learnt from or was tuned on, without any patient's id."""

    name: str
    role: Literal["train", "val"]
    masses: int
    fingerprints: tuple[str, ...]


class ModelCard(Settings):
    """A model folder holds this as model.json, beside detector.onnx and any examiner.onnx."""

    format: int = MODEL_FORMAT
    name: str
    framing: Framing
    detector: HeatmapSettings
    examiner: ExaminerSettings | None = None
    threshold: float = Field(0.5, ge=0, le=1)
    suspicious_from: float = Field(0.5, ge=0, le=1)
    score_calibration: Calibration = Calibration()
    malignancy_calibration: Calibration = Calibration()
    data: tuple[TrainingData, ...] = ()
