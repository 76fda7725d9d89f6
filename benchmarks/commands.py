"""The time and the memory of a command with its workers. For Linux."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mammolens.batch.machine import usable_cores

COMMAND = (sys.executable, "-m", "mammolens")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str


def run(*command: object, **environment: str) -> Run:
    """The peak sums each process's own highest memory, with the libraries they share once."""
    peaks: dict[str, int] = {}
    shared = 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=os.environ | environment
        )
        while process.poll() is None:
            with suppress(OSError, IndexError):
                tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
                for pid in [str(process.pid), *(p for t in tasks for p in t.read_text().split())]:
                    status = Path(f"/proc/{pid}/status").read_text()
                    highest, files = (
                        int(status.split(name)[1].split()[0]) for name in ("VmHWM:", "RssFile:")
                    )
                    peaks[pid], shared = highest - files, max(shared, files)
            # Short runs need a fine clock, and long ones should not share a core with this loop.
            time.sleep(min(0.1, 0.002 + (time.perf_counter() - started) / 200))
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command[:5]))} failed:\n{output[-3000:]}")
    return Run(seconds, (sum(peaks.values()) + shared) / 1024, output)


def machine() -> str:
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return f"{usable_cores()} cores{processor.lstrip()}"
