"""Losses on logits, each with a weight for every element."""

import torch
from torch import Tensor
from torch.nn import functional


def cross_entropy(logits: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean of binary cross-entropy; 0 where nothing has weight."""
    total = functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")
    return total / weight.sum().clamp(min=1)


def soft_dice(logits: Tensor, truth: Tensor, weight: Tensor, over: tuple[int, ...]) -> Tensor:
    """Dice of the probabilities, counted over the given axes."""
    found = logits.sigmoid()
    return (2 * (found * truth * weight).sum(over) + 1) / (((found + truth) * weight).sum(over) + 1)


def hard_dice(logits: Tensor, truth: Tensor) -> Tensor:
    """Each sample's Dice at one half; NaN for a sample without a mass."""
    found, true = (logits > 0).flatten(1), (truth > 0.5).flatten(1)
    dice = 2 * (found & true).sum(1) / (found.sum(1) + true.sum(1))
    return torch.where(true.any(1), dice, torch.nan)
