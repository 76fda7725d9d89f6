"""The one training loop.

Step n draws all its chance from (seed, n, rank), so a checkpoint needs no random state and a
resumed run repeats an unbroken one exactly.
"""

import copy
import math
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mammolens.errors import MammolensError
from mammolens.training.checkpoint import (
    Position,
    load_checkpoint,
    read_position,
    save_checkpoint,
)
from mammolens.training.hardware import Hardware
from mammolens.training.recipe import Schedule
from mammolens.training.task import Batch, Task

_CHECKPOINT_SECONDS = 60
_LEAST_SECONDS_BETWEEN_VALIDATIONS = 120
_AVERAGE_EVERY = 4


@dataclass(frozen=True, slots=True)
class Fitting:
    """One network's training. With `seconds`, the clock sets the schedule in place of the steps."""

    task: Task
    schedule: Schedule
    checkpoint: Path
    hardware: Hardware
    seed: int
    seconds: float | None = None

    def fit(self, network: nn.Module, watch: Callable[[Position], None]) -> nn.Module:
        """Train, or go on from the checkpoint. Returns the running average of the weights."""
        network.to(self.hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        average = copy.deepcopy(network).eval().requires_grad_(False)
        optimiser = self._optimiser(network)
        position = read_position(self.checkpoint)
        if position.step:
            load_checkpoint(self.checkpoint, network, average, optimiser)
        spread, batches = self.hardware.spread(network.train()), self._batches(position)
        recent: dict[str, list[Tensor]] = defaultdict(list)
        saved = position.seconds
        while position.progress < 1:
            started = time.monotonic()
            batch = next(batches)
            position.waiting_seconds += time.monotonic() - started
            for name, value in self._step(spread, optimiser, batch, position).items():
                recent[name].append(value.detach())
            position.step += 1
            position.seconds += time.monotonic() - started
            position.progress = self.hardware.agree(self._progress(position.step, position))
            if position.step % _AVERAGE_EVERY == 0 or position.progress >= 1:
                self._blend(average, network, position.step)
            if self.hardware.rank == 0:
                if due := self._validation_due(position):
                    position.history.append(self._validate(average, recent, position))
                if due or position.seconds - saved > _CHECKPOINT_SECONDS:
                    save_checkpoint(self.checkpoint, network, average, optimiser, position)
                    saved = position.seconds
            else:
                recent.clear()
            watch(position)
        return average

    def _progress(self, step: int, position: Position) -> float:
        done = position.seconds / self.seconds if self.seconds else step / self.schedule.steps
        return min(done, 1.0)

    def _validation_due(self, position: Position) -> bool:
        """At even shares of the schedule and at its end; less often where minutes are short."""
        last = position.history[-1]["minutes"] * 60 if position.history else 0.0
        rested = not self.seconds or position.seconds - last > _LEAST_SECONDS_BETWEEN_VALIDATIONS
        behind = int(position.progress * self.schedule.validations) > len(position.history)
        return position.progress >= 1 or (behind and rested)

    def _batches(self, position: Position) -> Iterator[Batch]:
        ahead = 1 if self.hardware.device.type == "cpu" else min(os.cpu_count() or 1, 8)
        pending: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(ahead) as pool:
            for step in count(position.step):
                random = np.random.default_rng([self.seed, step, self.hardware.rank])
                pending.append(pool.submit(self.task.batch, random, self._progress(step, position)))
                if len(pending) > ahead:
                    yield pending.popleft().result()

    def _optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        weights = [parameter for parameter in network.parameters() if parameter.ndim > 1]
        others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
        return torch.optim.AdamW(
            [{"params": weights}, {"params": others, "weight_decay": 0.0}],
            weight_decay=self.schedule.weight_decay,
            fused=True,
        )

    def _step(
        self, network: nn.Module, optimiser: torch.optim.Optimizer, batch: Batch, position: Position
    ) -> dict[str, Tensor]:
        warm = min(1.0, (position.progress + 1e-4) / (self.schedule.warm_up + 1e-4))
        decay = 0.02 + 0.49 * (1 + math.cos(math.pi * position.progress))
        for group in optimiser.param_groups:
            group["lr"] = self.schedule.learning_rate * warm * decay
        torch.manual_seed(hash((self.seed, position.step, self.hardware.rank)) % 2**32)
        with self.hardware.autocast():
            figures = self.task.measure(network, self.hardware.load(batch))
        if not figures["loss"].isfinite():
            raise MammolensError(
                f"the loss is not finite at step {position.step}. Lower the learning rate."
            )
        optimiser.zero_grad()
        figures["loss"].backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        return figures

    def _blend(self, average: nn.Module, network: nn.Module, step: int) -> None:
        span = max(1.0, min(self.schedule.average_steps, step / 8) / _AVERAGE_EVERY)
        for old, new in zip(
            average.state_dict().values(), network.state_dict().values(), strict=True
        ):
            if old.is_floating_point():
                old.lerp_(new, 1 / span)

    def _validate(
        self, average: nn.Module, recent: dict[str, list[Tensor]], position: Position
    ) -> dict[str, float]:
        figures = {f"train_{name}": values for name, values in recent.items()}
        recent.clear()
        with torch.no_grad(), self.hardware.autocast():
            for batch in self.task.validation_batches():
                for name, value in self.task.measure(average, self.hardware.load(batch)).items():
                    figures.setdefault(f"val_{name}", []).append(value)
        means = {name: torch.stack(values).nanmean().item() for name, values in figures.items()}
        return {"step": position.step, "minutes": position.seconds / 60, **means}
