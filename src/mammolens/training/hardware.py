"""The device, its precision, and the other processes under `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn

from mammolens.errors import UsageError
from mammolens.training.task import Batch


@dataclass(frozen=True, slots=True)
class Hardware:
    """`mixed` means bfloat16 arithmetic. The process of rank 0 alone writes files."""

    device: torch.device
    mixed: bool
    rank: int = 0
    processes: int = 1

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed)

    def load(self, batch: Batch) -> dict[str, Tensor]:
        return {name: torch.from_numpy(array).to(self.device) for name, array in batch.items()}

    def spread(self, network: nn.Module) -> nn.Module:
        """The network with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(network) if self.processes > 1 else network

    def agree(self, value: float) -> float:
        """The value that rank 0 has. Every process waits here for the others."""
        if self.processes == 1:
            return value
        shared = torch.tensor(value if self.rank == 0 else 0.0, dtype=torch.float64)
        distributed.all_reduce(shared := shared.to(self.device))
        return shared.item()

    @contextmanager
    def first_alone(self) -> Iterator[None]:
        """Rank 0 goes through first, so that the others find what it has cached."""
        if self.rank:
            self.agree(0)
        yield
        if not self.rank:
            self.agree(0)


@contextmanager
def hardware(device: str = "auto") -> Iterator[Hardware]:
    """Take `cpu`, `cuda`, or for `auto` a GPU where there is one."""
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"unknown device '{device}'. Choose auto, cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no CUDA device. Check the driver, or use --device cpu.")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(chosen)
        mixed = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        chosen, mixed = torch.device("cpu"), torch.cpu._is_avx512_bf16_supported()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(chosen, mixed)
        return
    # The others wait while rank 0 frames a whole data set or mines it.
    backend = "nccl" if chosen.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=24))
    try:
        yield Hardware(chosen, mixed, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
