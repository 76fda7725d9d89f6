"""What the one trainer needs to know about a network."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from mammolens.mammogram import Pixels

Batch = dict[str, Pixels]

Signature = tuple[Tensor, dict[int, object]]
"""An input to export with, and a torch.export.Dim for each of its axes that may vary."""


@dataclass(frozen=True, slots=True)
class Draw:
    """One process's batch at one step. `progress` is the share of the schedule that is done."""

    seed: int
    step: int
    progress: float = 0.0
    rank: int = 0
    processes: int = 1

    def random(self) -> Generator:
        return np.random.default_rng([self.seed, self.step, self.rank])

    def turn(self, samples: int, batch: int) -> list[int]:
        """Its samples, where every epoch goes through all of them once, in a new order."""
        together = batch * self.processes
        epoch, index = divmod(self.step, math.ceil(samples / together))
        order = np.random.default_rng([self.seed, epoch]).permutation(samples).tolist()
        own: list[int] = order[index * together : (index + 1) * together][
            self.rank :: self.processes
        ]
        # A process that an epoch's end leaves without a sample must still take the step.
        return own or order[:1]


class Task(Protocol):
    """A network, its samples and its loss. All chance comes from the draw that is passed."""

    def network(self, pretrained: bool) -> nn.Module: ...

    def signature(self) -> Signature: ...

    def samples(self) -> int:
        """How many there are to learn from."""

    def batch(self, draw: Draw) -> Batch: ...

    def validation_batches(self) -> Iterable[Batch]:
        """The same batches at every call."""

    def measure(self, network: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The batch's `loss`, and figures to plot: one number each, or one for every sample.

        A number that cannot be given is NaN.
        """


def stack(samples: Sequence[Batch]) -> Batch:
    return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
