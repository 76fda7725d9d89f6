"""How many worker processes this machine, or this container, can carry."""

import math
import os
import sys
from pathlib import Path

from mammolens.errors import UsageError

_CGROUPS = Path("/sys/fs/cgroup")
_WORKER_BYTES = 600 * 2**20
# One mammogram is too little work for more threads than this.
_MOST_THREADS = 8
# Each process holds a CUDA context and a copy of the networks in the card's memory.
_PROCESSES_ON_CUDA = 4


def share_out(cores: int | None, jobs: int | None, device: str) -> tuple[int, int]:
    """The processes, and the threads of each, for `jobs` images. None means no limit."""
    if cores is not None and cores < 1:
        raise UsageError(f"the number of workers must be at least 1, not {cores}.")
    if cores:
        processes = cores
    else:
        cores = usable_cores()
        processes = int(min(cores, usable_bytes() / _WORKER_BYTES))
        if device == "cuda":
            processes = min(processes, _PROCESSES_ON_CUDA)
    processes = max(1, processes if jobs is None else min(processes, jobs))
    return processes, min(cores // processes, _MOST_THREADS)


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = _limit("cpu.max") or _limit("cpu/cpu.cfs_quota_us") + _limit("cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else cores


def usable_bytes() -> float:
    """The machine's memory, within its container's limit."""
    if sys.platform == "win32":
        return math.inf
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *_limit("memory.max"), *_limit("memory/memory.limit_in_bytes")])


def _limit(name: str) -> list[int]:
    """The numbers in a control group's file. "max" and -1, which mean no limit, are left out."""
    path = _CGROUPS / name
    return (
        [int(word) for word in path.read_text().split() if word.isdigit()] if path.exists() else []
    )
