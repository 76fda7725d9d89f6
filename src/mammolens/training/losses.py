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


def peak_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of each map's highest point on a mass, and of its highest away from any."""
    smooth = functional.avg_pool2d(logits, 3, 1, 1, count_include_pad=False)
    on_mass, away = truth > 0.5, functional.max_pool2d(truth, 9, 1, 4) == 0
    # The sliver of a mass at a patch's edge need not be seen.
    seen = on_mass.sum((1, 2)) >= 6
    true, false = (smooth.masked_fill(~where, -30).amax((1, 2)) for where in (on_mass, away))
    return (functional.softplus(-true) * seen + functional.softplus(false)).mean()


def mean_dice(logits: Tensor, truth: Tensor) -> Tensor:
    """Dice at one half, averaged over the samples that have a mass; NaN if none has."""
    found, true = (logits > 0).flatten(1), (truth > 0.5).flatten(1)
    dice = 2 * (found & true).sum(1) / (found.sum(1) + true.sum(1))
    return torch.where(true.any(1), dice, torch.nan).nanmean()
