"""What the one trainer needs to know about a network."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from mammolens.mammogram import Pixels

Batch = dict[str, Pixels]

Signature = tuple[Tensor, dict[int, object]]
"""An input to export with, and a torch.export.Dim for each of its axes that may vary."""


class Task(Protocol):
    """A network, its samples and its loss. All chance comes from the generator that is passed."""

    def network(self, pretrained: bool) -> nn.Module: ...

    def signature(self) -> Signature: ...

    def batch(self, random: Generator, progress: float) -> Batch:
        """A training batch for this share of the schedule."""

    def validation_batches(self) -> Iterable[Batch]:
        """The same batches at every call."""

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Scalars to plot, `loss` among them. One that this batch cannot give is NaN."""


def stack(samples: Sequence[Batch]) -> Batch:
    return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
