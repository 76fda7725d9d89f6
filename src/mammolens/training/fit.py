"""The one training loop.

Step n draws all its chance from (seed, n, rank), so a checkpoint needs no random state and a
resumed run repeats an unbroken one exactly.
"""

import copy
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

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
from mammolens.training.heap import heap_kept
from mammolens.training.paper_stages import EpochSchedule
from mammolens.training.plan import Plan, best_record, make_plan
from mammolens.training.recipe import Schedule
from mammolens.training.replay import Replay, Work
from mammolens.training.task import Batch, Draw, Task

_CHECKPOINT_SECONDS = 60
_LEAST_SECONDS_BETWEEN_VALIDATIONS = 120
_LEAST_TRAINING_PER_VALIDATION = 4
_AVERAGE_EVERY = 4


@dataclass(frozen=True)
class Fitting:
    """One network's training. With `seconds`, the clock sets the schedule in place of the steps."""

    task: Task
    schedule: Schedule | EpochSchedule
    checkpoint: Path
    hardware: Hardware
    seed: int
    seconds: float | None = None

    @cached_property
    def _plan(self) -> Plan:
        return make_plan(self.schedule, self.task.samples(), self.hardware.processes)

    @heap_kept()
    def fit(self, network: nn.Module, watch: Callable[[Position], None]) -> nn.Module:
        """Train, or go on from the checkpoint. Returns the weights that the schedule keeps."""
        network.to(self.hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        kept = copy.deepcopy(network).eval().requires_grad_(False)
        optimiser = self._plan.optimiser(network)
        position = read_position(self.checkpoint)
        if position.step:
            load_checkpoint(self.checkpoint, network, kept, optimiser)
        gradients, batches = self._gradients(network.train()), self._batches(position)
        recent: dict[str, list[Tensor]] = defaultdict(list)
        saved, validation_seconds = position.seconds, 0.0
        while position.progress < 1:
            started = time.monotonic()
            batch = next(batches)
            position.waiting_seconds += time.monotonic() - started
            for name, value in self._step(network, gradients, optimiser, batch, position).items():
                recent[name].append(value)
            position.step += 1
            position.seconds += time.monotonic() - started
            position.progress = self.hardware.agree(self._progress(position.step, position))
            averaged = self._plan.average_steps
            if averaged and (position.step % _AVERAGE_EVERY == 0 or position.progress >= 1):
                _blend(kept, network, min(averaged, position.step / 8))
            if self.hardware.rank == 0:
                if due := self._validation_due(position, validation_seconds):
                    started = time.monotonic()
                    self._review(network, kept, recent, position)
                    validation_seconds = time.monotonic() - started
                if due or position.seconds - saved > _CHECKPOINT_SECONDS:
                    save_checkpoint(self.checkpoint, network, kept, optimiser, position)
                    saved = position.seconds
            else:
                recent.clear()
            if self._plan.patience_steps:
                position.progress = self.hardware.agree(position.progress)
            watch(position)
        return kept

    def _progress(self, step: int, position: Position) -> float:
        done = position.seconds / self.seconds if self.seconds else step / self._plan.steps
        return min(done, 1.0)

    def _validation_due(self, position: Position, validation_seconds: float) -> bool:
        """At even shares of the schedule and at its end.

        Under a time limit it comes less often, so that it does not outlast the training.
        """
        last = position.history[-1]["minutes"] * 60 if position.history else 0.0
        rest = max(
            _LEAST_SECONDS_BETWEEN_VALIDATIONS, _LEAST_TRAINING_PER_VALIDATION * validation_seconds
        )
        rested = not self.seconds or position.seconds - last > rest
        behind = int(position.progress * self._plan.validations) > len(position.history)
        return position.progress >= 1 or (behind and rested)

    def _batches(self, position: Position) -> Iterator[Batch]:
        ahead = 1 if self.hardware.device.type == "cpu" else min(os.cpu_count() or 1, 8)
        pending: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(ahead) as pool:
            for step in count(position.step):
                progress, machine = self._progress(step, position), self.hardware
                draw = Draw(self.seed, step, progress, machine.rank, machine.processes)
                pending.append(pool.submit(self.task.batch, draw))
                if len(pending) > ahead:
                    yield pending.popleft().result()

    def _gradients(self, network: nn.Module) -> Work:
        """What measures a batch, and leaves the loss's gradients on the network."""
        spread, machine = self.hardware.spread(network), self.hardware

        def work(batch: dict[str, Tensor]) -> dict[str, Tensor]:
            network.zero_grad()
            with machine.autocast():
                figures = self.task.measure(spread, batch)
            figures["loss"].backward()  # type: ignore[no-untyped-call]
            return {name: value.detach() for name, value in figures.items()}

        # Epochs end in a smaller batch, and the papers' box detectors wait for the GPU.
        steady = isinstance(self.schedule, Schedule) and machine.processes == 1
        return Replay(work) if steady and machine.device.type == "cuda" else work

    def _step(
        self,
        network: nn.Module,
        gradients: Work,
        optimiser: torch.optim.Optimizer,
        batch: Batch,
        position: Position,
    ) -> dict[str, Tensor]:
        for group in optimiser.param_groups:
            group["lr"] = self._plan.rate(position)
        torch.manual_seed(hash((self.seed, position.step, self.hardware.rank)) % 2**32)
        figures = gradients(self.hardware.load(batch))
        if not figures["loss"].isfinite():
            raise MammolensError(
                f"the loss is not finite at step {position.step}. Lower the learning rate."
            )
        self._plan.clip(network)
        optimiser.step()
        return figures

    def _review(
        self, network: nn.Module, kept: nn.Module, recent: dict[str, list[Tensor]], at: Position
    ) -> None:
        """Validate. Unless weights are averaged, also choose those to keep, and whether to stop."""
        if self._plan.average_steps:
            at.history.append(self._validate(kept, recent, at))
            return
        at.history.append(self._validate(network.eval(), recent, at))
        network.train()
        patience, since_best = self._plan.patience_steps, at.step - best_record(at.history)["step"]
        if not patience or not since_best:
            kept.load_state_dict(network.state_dict())
        elif since_best >= patience:
            at.progress = 1.0

    def _validate(
        self, network: nn.Module, recent: dict[str, list[Tensor]], position: Position
    ) -> dict[str, float]:
        figures = {f"train_{name}": values for name, values in recent.items()}
        recent.clear()
        with torch.no_grad(), self.hardware.autocast():
            for batch in self.task.validation_batches():
                for name, value in self.task.measure(network, self.hardware.load(batch)).items():
                    figures.setdefault(f"val_{name}", []).append(value)
        means = {name: torch.hstack(values).nanmean().item() for name, values in figures.items()}
        return {"step": position.step, "minutes": position.seconds / 60, **means}


def _blend(average: nn.Module, network: nn.Module, over_steps: float) -> None:
    span = max(1.0, over_steps / _AVERAGE_EVERY)
    old, new = (
        [tensor for tensor in each.state_dict().values() if tensor.is_floating_point()]
        for each in (average, network)
    )
    torch._foreach_lerp_(old, new, 1 / span)
