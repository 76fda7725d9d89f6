"""model.json: everything about a model except its weights."""

from typing import Annotated, Literal

from pydantic import Field

from mammolens.imaging.framing import AnyFraming
from mammolens.kinds import default_kind
from mammolens.settings import Settings

MODEL_FORMAT = 1

Mirrors = Literal[1, 2, 4]
"""How many mirror images of its input a network sees."""


class Calibration(Settings):
    """Platt scaling: the probability is sigmoid(slope x logit + offset)."""

    slope: float = Field(default=1.0, gt=0)
    offset: float = 0.0


class HeatmapSettings(Settings):
    """A detector that draws a map of mass and of malignancy over the view, shrunk by `scale`.

    Faint peaks make up the number of `candidates` where there are fewer clear ones.
    """

    kind: Literal["heatmap"] = "heatmap"
    scale: float = Field(default=2 / 3, gt=0, le=1)
    mirrors: Mirrors = 2
    candidates: int = Field(default=4, ge=1)


class ExaminerSettings(Settings):
    """A second look at each candidate, on a square crop resampled to `side` pixels.

    The crop's side in the view is `context` x the candidate's longer side + `margin`. The shares
    say how much the examiner counts against the detector.
    """

    kind: Literal["outline"] = "outline"
    side: int = Field(default=128, ge=32, le=1024, multiple_of=32)
    mirrors: Mirrors = 2
    context: float = Field(default=1.7, ge=1)
    margin: float = Field(default=48, ge=0)
    score_share: float = Field(default=0.6, ge=0, le=1)
    malignancy_share: float = Field(default=0.6, ge=0, le=1)
    outline_share: float = Field(default=0.7, ge=0, le=1)


class SegmentationSettings(Settings):
    """A network that gives each pixel of a square view a probability, cut at `threshold`."""

    kind: Literal["segmentation"] = "segmentation"
    threshold: float = Field(default=0.5, gt=0, lt=1)


class BoxSettings(Settings):
    """A box detector. A box that overlaps a better one by more than `repeat_iou` is dropped."""

    kind: Literal["boxes"] = "boxes"
    threshold: float = Field(default=0.5, gt=0, lt=1)
    repeat_iou: float = Field(default=0.1, ge=0, le=1)


class RegionGrowingSettings(Settings):
    """Seeds lie in the brightest `bright_share` of the breast.

    A region takes in what is at most `tolerance` of the grey range darker than its mean.
    """

    kind: Literal["region-growing"] = "region-growing"
    threshold: float = Field(default=0.1, gt=0, lt=1)
    bright_share: float = Field(default=0.08, gt=0, lt=1)
    tolerance: float = Field(default=0.1, gt=0, lt=1)
    seeds: int = Field(default=10, ge=1, le=100)


class ClassifierSettings(Settings):
    """A network that rates a candidate from its box alone, stretched to `side` pixels."""

    kind: Literal["classifier"] = "classifier"
    side: int = Field(default=224, ge=32, le=512, multiple_of=32)


AnyDetector = Annotated[
    HeatmapSettings | SegmentationSettings | BoxSettings | RegionGrowingSettings,
    Field(discriminator="kind"),
    default_kind("heatmap"),
]
AnyExaminer = Annotated[
    ExaminerSettings | ClassifierSettings, Field(discriminator="kind"), default_kind("outline")
]


class TrainingData(Settings):
    """One data set that a model learnt from or was tuned on, without any patient's id."""

    name: str
    role: Literal["train", "val"]
    masses: int
    fingerprints: tuple[str, ...]


class ModelCard(Settings):
    """A model folder holds this as model.json, beside an ONNX file for each network."""

    format: int = MODEL_FORMAT
    name: str
    framing: AnyFraming
    detector: AnyDetector
    examiner: AnyExaminer | None = None
    lesser_mark_penalty: float = Field(default=0, ge=0)
    threshold: float = Field(default=0.5, ge=0, le=1)
    suspicious_from: float = Field(default=0.5, ge=0, le=1)
    score_calibration: Calibration = Calibration()
    malignancy_calibration: Calibration = Calibration()
    data: tuple[TrainingData, ...] = ()
