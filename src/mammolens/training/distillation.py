"""Learning from other networks, so that one network gets much of an ensemble's accuracy."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_FLIPS = ((3,), (2,), (2, 3), ())


@torch.no_grad()
def consensus(teachers: Sequence[nn.Module], images: Tensor) -> list[Tensor]:
    """The mean of each output. Each teacher sees another mirror image, which steadies it more."""
    opinions = []
    for number, teacher in enumerate(teachers):
        axes = _FLIPS[number % len(_FLIPS)]
        teacher.to(images.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        outputs = teacher(images.flip(axes))
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        opinions.append([each.flip(axes) if each.ndim == 4 else each for each in outputs])
    return [torch.stack(same).float().mean(0) for same in zip(*opinions, strict=True)]


def departure(logits: Tensor, taught: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean of a robust distance between the logits."""
    distance = functional.huber_loss(logits, taught, reduction="none")
    return (distance * weight).sum() / weight.expand_as(distance).sum().clamp(min=1)


def suspected(logits: Tensor, taught: Tensor) -> Tensor:
    """A weight for the places where either sees a mass. Plain tissue would swamp them otherwise."""
    return torch.maximum(logits.detach(), taught).sigmoid() + 0.002
