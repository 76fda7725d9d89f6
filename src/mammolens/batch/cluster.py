"""The same pipeline on Ray Data. Each of a cluster's cores takes a few files at a time.

These are tasks and not actors: a task that loses its node runs again on any other, while an actor
waits for a free core to restart on. The model stays loaded in Ray's processes between tasks.
"""

import logging
import os
import pickle
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mammolens.batch.job import Job, Outcome
from mammolens.batch.pipeline import outcomes
from mammolens.batch.workers import Workers
from mammolens.errors import MammolensError, UsageError
from mammolens.extras import require

_MOST_FILES_A_TASK = 32
_TASKS_A_CARD = 4
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    # Otherwise Ray points a socket at a public DNS server to learn this machine's address. A
    # program that joins a cluster has no use for that: it takes the address of its node.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def outcomes_on_cluster(
    address: str, job: Job, version: str, sources: Sequence[str]
) -> Generator[Outcome]:
    """The outcomes in order. Every node must see the files, and a model of this `version`."""
    options = job.options
    if options.model and Path(options.model).is_dir():
        job = replace(job, options=replace(options, model=Path(options.model).absolute()))
    with _joined(address) as ray:
        resources = ray.cluster_resources()
        if options.device == "cuda" and not resources.get("GPU"):
            raise UsageError(f"the cluster at {address} has no GPU. Use --device cpu.")
        cores = max(1, int(resources.get("CPU", 1)))
        size = max(1, min(len(sources) // (4 * cores), _MOST_FILES_A_TASK))
        # Pickles, since Arrow's strings cannot hold a file name that is not valid UTF-8.
        rows = [
            {"sources": pickle.dumps(sources[start : start + size])}
            for start in range(0, len(sources), size)
        ]
        answers = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            _analyse,
            fn_args=(job, version),
            compute=ray.data.TaskPoolStrategy(size=options.workers),
            num_cpus=1,
            num_gpus=1 / _TASKS_A_CARD if options.device == "cuda" else 0,
        )
        try:
            for row in answers.iter_rows():
                answer = pickle.loads(row["answer"])
                if isinstance(answer, Exception):
                    raise answer
                yield from answer
        except ray.exceptions.RayError as error:
            raise MammolensError(
                f"the cluster at {address} failed: {str(error).strip().splitlines()[-1]} "
                "The same command goes on where this stopped."
            ) from error


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    with patch.dict(os.environ, _QUIET):
        import ray
        import ray.data

        joining = not ray.is_initialized()
        if joining:
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, RuntimeError) as error:
                raise UsageError(
                    f"cannot join the Ray cluster at {address}: {error} "
                    "Run this on one of its nodes, with the same versions of Python and Ray."
                ) from error
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        try:
            yield ray
        finally:
            if joining:
                ray.shutdown()


def check_address(address: str) -> None:
    """Ray itself would try a wrong address for minutes, or start a cluster of its own."""
    require("cluster")
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"--cluster takes the head node's HOST:PORT, or auto, not '{address}'.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise UsageError(
            f"no Ray cluster answers at {address} ({error}). Start it first."
        ) from None


def _analyse(row: dict[str, bytes], job: Job, version: str) -> dict[str, bytes]:
    answer: list[Outcome] | Exception
    try:
        if job.layout and not job.layout.ledger.exists():
            raise UsageError(
                f"{job.layout.folder}: the node {socket.gethostname()} cannot see this folder. "
                "Put inputs and output on storage that every node has at the same path."
            )
        workers = _workers(job.options.model, job.options.device)
        if (found := workers.submit(attrgetter("version")).result()) != version:
            raise UsageError(
                f"the node {socket.gethostname()} has the model {found}, not {version}. "
                "Install the same mammolens on every node."
            )
        answer = list(outcomes(workers, job, pickle.loads(row["sources"])))
    except (MammolensError, OSError) as error:
        answer = error
    return {"answer": pickle.dumps(answer)}


@cache
def _workers(model: str | Path | None, device: str) -> Workers:
    """A process apart, so that a file that crashes it is not tried again on node after node."""
    return Workers(model, device, cores=1)
