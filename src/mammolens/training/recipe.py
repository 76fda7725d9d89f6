"""A recipe: the TOML file that says what to train and how."""

import math
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from mammolens.analysis.card import ExaminerSettings, HeatmapSettings
from mammolens.errors import UsageError
from mammolens.imaging.framing import AnyFraming, BreastFraming
from mammolens.kinds import default_kind
from mammolens.settings import Settings, faults
from mammolens.training.overrides import override
from mammolens.training.paper_stages import (
    BoxStage,
    ClassifierStage,
    RegionGrowingStage,
    SegmentationStage,
)

BUILT_IN = Path(__file__).with_name("recipes")


class Augmentation(Settings):
    """Limits of the random changes. `zoom` and `stretch` are factors; `greys` scales the rest."""

    rotation_degrees: float = Field(default=25, ge=0, le=180)
    zoom: float = Field(default=1.3, ge=1)
    stretch: float = Field(default=1.15, ge=1)
    flips: bool = True
    greys: float = Field(default=1, ge=0, le=2)


class Schedule(Settings):
    """AdamW with a warm-up and a cosine decay, and a running average of the weights.

    Under a time limit the stages divide the minutes in proportion to their `time_share`.
    Fine-tuning takes the share `fine_tuning` of the steps and of the rate. A share of 0 keeps the
    network as it is.
    """

    steps: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    warm_up: float = Field(default=0.03, ge=0, lt=1)
    average_steps: int = Field(default=500, ge=1)
    validations: int = Field(default=10, ge=1)
    time_share: float = Field(default=1, gt=0)
    fine_tuning: float = Field(default=0.15, ge=0, le=1)

    def for_fine_tuning(self) -> Schedule:
        steps, rate = (
            math.ceil(self.steps * self.fine_tuning),
            self.learning_rate * self.fine_tuning,
        )
        return self.model_copy(update={"steps": steps, "learning_rate": rate})


class Patches(Settings):
    """The size of the training patches, up to the share `until` of the schedule."""

    rows: int = Field(ge=32, multiple_of=32)
    columns: int = Field(ge=32, multiple_of=32)
    batch: int = Field(ge=2)
    until: float = Field(default=1, gt=0, le=1)


class Stage(Settings):
    """What the stages of the shipped model share. `encoder` is a name in timm."""

    encoder: str
    last_blocks: int = Field(default=0, ge=0)
    pretrained: bool = True
    augmentation: Augmentation = Augmentation()
    schedule: Schedule


class HeatmapStage(Stage):
    """A detector that learns from patches, of which the share `on_mass` are placed over a mass.

    The share `overlaid` of them get the detail of a healthy breast laid over them.
    """

    kind: Literal["heatmap"] = "heatmap"
    inference: HeatmapSettings = HeatmapSettings()
    patches: tuple[Patches, ...] = Field(min_length=1)
    on_mass: float = Field(default=0.55, ge=0, le=1)
    overlaid: float = Field(default=0, ge=0, le=1)


class ExaminerStage(Stage):
    """`traits` maps manifest columns to the terms in them that serve as extra targets.

    `loose_outlines` names data sets (a manifest's folder) whose outlines count for less.
    """

    kind: Literal["outline"] = "outline"
    inference: ExaminerSettings = ExaminerSettings()
    batch: int = Field(default=32, ge=2)
    on_mass: float = Field(default=0.5, gt=0, le=1)
    traits: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    loose_outlines: tuple[str, ...] = ()


TrainedStage = HeatmapStage | SegmentationStage | BoxStage | ExaminerStage | ClassifierStage

_Detector = Annotated[
    HeatmapStage | SegmentationStage | BoxStage | RegionGrowingStage,
    Field(discriminator="kind"),
    default_kind("heatmap"),
]
_Examiner = Annotated[
    ExaminerStage | ClassifierStage, Field(discriminator="kind"), default_kind("outline")
]


class Recipe(Settings):
    """A manifest with no `val` rows gives the share `hold_out` of its patients to validation.

    For `lesser_mark_penalty`, a logit, see `behind_the_best`.
    """

    name: str
    framing: AnyFraming = BreastFraming()
    hold_out: float = Field(default=0.15, ge=0, lt=1)
    marks_per_clear_image: float = Field(default=0.4, gt=0)
    lesser_mark_penalty: float = Field(default=0, ge=0)
    detector: _Detector
    examiner: _Examiner | None = None

    @property
    def trained_stages(self) -> dict[str, TrainedStage]:
        return {name: stage for name, stage in self if isinstance(stage, TrainedStage)}

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.framing.kind == "breast" and self.detector.kind in ("segmentation", "boxes"):
            raise ValueError("this detector needs a square view: framing.kind enhanced or whole")
        if isinstance(self.examiner, ExaminerStage) and self.detector.kind != "heatmap":
            raise ValueError("an examiner of the kind outline can only follow a heatmap detector")
        return self


def read_recipe(name_or_path: str | Path, changes: Sequence[str] = ()) -> Recipe:
    """A built-in recipe by name, or a TOML file, with changes of the form key=value."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise UsageError(
            f"{name_or_path}: no such recipe. Give a TOML file or one of: {', '.join(built_in)}."
        )
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        override(tables, changes)
        return Recipe.model_validate(tables)
    except UnicodeDecodeError:
        raise UsageError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: this is not valid TOML: {error}") from None
    except ValidationError as error:
        source = f"{name_or_path} with --set" if changes else path
        raise UsageError(f"{source}: {faults(error)}") from None
