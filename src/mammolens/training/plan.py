"""A recipe's schedule in the trainer's terms: steps, an optimiser, and which weights to keep."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from mammolens.training.checkpoint import Position
from mammolens.training.paper_stages import EpochSchedule
from mammolens.training.recipe import Schedule

_VALIDATIONS_WHEN_CUT_SHORT = 10


@dataclass(frozen=True, slots=True)
class Plan:
    """The weights that are kept are a running average over `average_steps`, if there are any.

    Otherwise they are those of the last validation, or with `patience_steps` those of the best.
    """

    steps: int
    validations: int
    optimiser: Callable[[nn.Module], torch.optim.Optimizer]
    rate: Callable[[Position], float]
    clip: Callable[[nn.Module], object]
    average_steps: int | None = None
    patience_steps: int | None = None


def make_plan(schedule: Schedule | EpochSchedule, samples: int, processes: int) -> Plan:
    """`samples` make one epoch."""
    if isinstance(schedule, Schedule):
        return _cosine(schedule)
    return _epochs(schedule, math.ceil(samples / (schedule.batch * processes)))


def best_record(history: Sequence[Mapping[str, float]]) -> Mapping[str, float]:
    """The validation with the highest Dice. Among equals, or without one, the lowest loss."""
    return max(history, key=lambda record: (record.get("val_dice", 0), -record.get("val_loss", 0)))


def _cosine(schedule: Schedule) -> Plan:
    def rate(position: Position) -> float:
        warm = min(1.0, (position.progress + 1e-4) / (schedule.warm_up + 1e-4))
        decay = 0.02 + 0.49 * (1 + math.cos(math.pi * position.progress))
        return schedule.learning_rate * warm * decay

    return Plan(
        schedule.steps,
        schedule.validations,
        lambda network: torch.optim.AdamW(
            _groups(network), weight_decay=schedule.weight_decay, fused=True
        ),
        rate,
        lambda network: nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True),
        average_steps=schedule.average_steps,
    )


def _epochs(schedule: EpochSchedule, epoch_steps: int) -> Plan:
    def optimiser(network: nn.Module) -> torch.optim.Optimizer:
        groups, decay = _groups(network), schedule.weight_decay
        if schedule.optimiser == "sgd":
            return torch.optim.SGD(groups, momentum=schedule.momentum, weight_decay=decay)
        betas = schedule.momentum, 0.999
        return torch.optim.Adam(
            groups, betas=betas, eps=schedule.epsilon, weight_decay=decay, fused=True
        )

    def rate(position: Position) -> float:
        cuts = position.step // (epoch_steps * schedule.decay_epochs)
        return schedule.learning_rate * schedule.decay**cuts

    def clip(network: nn.Module) -> None:
        if schedule.clip:
            for parameter in network.parameters():
                nn.utils.clip_grad_norm_(parameter, schedule.clip)

    return Plan(
        schedule.steps or schedule.epochs * epoch_steps,
        _VALIDATIONS_WHEN_CUT_SHORT if schedule.steps else schedule.epochs,
        optimiser,
        rate,
        clip,
        patience_steps=schedule.patience and schedule.patience * epoch_steps,
    )


def _groups(network: nn.Module) -> list[dict[str, Any]]:
    """Biases and the scales of norms take no weight decay."""
    weights = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    return [{"params": weights}, {"params": others, "weight_decay": 0.0}]
