"""The tables of a recipe for the papers' methods, which learn from whole images in epochs."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from mammolens.analysis.card import (
    BoxSettings,
    ClassifierSettings,
    RegionGrowingSettings,
    SegmentationSettings,
)
from mammolens.settings import Settings

_VGG_WIDTH = 64


class EpochSchedule(Settings):
    """Shuffled passes over the augmented set. `steps` ends them at that step instead.

    The rate is multiplied by `decay` every `decay_epochs`. `clip` bounds the norm of each
    parameter's gradient. With a `patience`, the best validated weights are kept, and training
    stops that many epochs after them; without one, the last are kept.
    """

    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    epsilon: float = Field(default=1e-7, gt=0)
    weight_decay: float = Field(default=0, ge=0)
    clip: float | None = Field(default=None, gt=0)
    batch: PositiveInt
    epochs: PositiveInt
    steps: PositiveInt | None = None
    decay: float = Field(default=1, gt=0, le=1)
    decay_epochs: PositiveInt = 10
    patience: PositiveInt | None = None
    time_share: float = Field(default=1, gt=0)
    fine_tuning: float = Field(default=0.15, gt=0, le=1)

    def for_fine_tuning(self) -> Self:
        share = self.fine_tuning
        return self.model_copy(
            update={
                "epochs": math.ceil(self.epochs * share),
                "steps": self.steps and math.ceil(self.steps * share),
                "learning_rate": self.learning_rate * share,
            }
        )


class RandomCopies(Settings):
    """Each image, and `copies` - 1 fixed random variants of it, half of them flipped sideways.

    `shift` is a share of the side, and `zoom` a share of the size.
    """

    kind: Literal["random"] = "random"
    copies: PositiveInt = 10
    rotation_degrees: float = Field(default=10, ge=0, le=180)
    shift: float = Field(default=0.1, ge=0, le=0.5)
    zoom: float = Field(default=0.2, ge=0, lt=1)


class TurnedCopies(Settings):
    """Four copies join an up-down flip with a quarter turn; eight add a left-right flip."""

    kind: Literal["turns"] = "turns"
    copies: Literal[1, 4, 8] = 8


Copies = Annotated[RandomCopies | TurnedCopies, Field(discriminator="kind")]


class VanillaDesign(Settings):
    kind: Literal["vanilla-unet"]
    width: int = Field(default=_VGG_WIDTH, ge=2)
    levels: int = Field(default=5, ge=1, le=5)
    batch_norm: bool = True
    dropout: float = Field(default=0.5, ge=0, lt=1)


class UNetDesign(Settings):
    kind: Literal["unet"]
    width: int = Field(default=64, ge=2)
    levels: int = Field(default=4, ge=1, le=5)
    batch_norm: bool = False
    dropout: float = Field(default=0, ge=0, lt=1)
    output: Literal["softmax", "sigmoid"] = "softmax"


class VggDesign(Settings):
    kind: Literal["segnet", "fcn8s"]
    width: int = Field(default=_VGG_WIDTH, ge=2)


class DilatedDesign(Settings):
    kind: Literal["dilated-net"]
    width: int = Field(default=16, ge=2)
    dilations: tuple[PositiveInt, ...] = Field(default=(1, 2, 4, 1), min_length=1)


class BoxDesign(Settings):
    kind: Literal["faster-rcnn", "retinanet"]
    encoder: str
    width: int = Field(ge=2)


class ClassifierDesign(Settings):
    width: int = Field(default=16, ge=2)
    dropout: float = Field(default=0.5, ge=0, lt=1)


class EpochStage(Settings):
    augmentation: Copies
    schedule: EpochSchedule


class SegmentationStage(EpochStage):
    """The loss `dice` weighs each class by the median class frequency over its own."""

    kind: Literal["segmentation"] = "segmentation"
    network: VanillaDesign | UNetDesign | VggDesign | DilatedDesign = Field(discriminator="kind")
    pretrained: bool = False
    loss: Literal["dice", "cross-entropy"] = "dice"
    inference: SegmentationSettings = SegmentationSettings()

    @model_validator(mode="after")
    def _weights_exist(self) -> Self:
        on_vgg = isinstance(self.network, VanillaDesign | VggDesign)
        if self.pretrained and not (on_vgg and self.network.width == _VGG_WIDTH):
            raise ValueError(
                f"ImageNet weights fit only a VGG-16 of width {_VGG_WIDTH}. Set pretrained = false"
            )
        return self


class BoxStage(EpochStage):
    kind: Literal["boxes"] = "boxes"
    network: BoxDesign
    pretrained: bool = True
    inference: BoxSettings = BoxSettings()


class ClassifierStage(EpochStage):
    """It learns from the detections whose IoU with a true box is at least `correct_iou`."""

    kind: Literal["classifier"] = "classifier"
    network: ClassifierDesign = ClassifierDesign()
    correct_iou: float = Field(default=0.5, gt=0, le=1)
    inference: ClassifierSettings = ClassifierSettings()


class RegionGrowingStage(Settings):
    """It has nothing to learn."""

    kind: Literal["region-growing"] = "region-growing"
    inference: RegionGrowingSettings = RegionGrowingSettings()
