"""A pool of processes that each hold the model. A crash or a hang costs one job.

`multiprocessing` does not serve here: it runs the caller's script again in each worker, and its
pools lose every job when one worker dies.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Concatenate, Self

from mammolens.batch.machine import share_out
from mammolens.errors import InputError, MammolensError

if TYPE_CHECKING:
    from mammolens.analysis.analyser import Analyser


PATIENCE_S = 300.0

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import mammolens.batch.worker as w; w.serve()"


class WorkerLostError(InputError):
    """The process crashed or hung on this job. A new one takes the next."""


class Workers:
    """Runs jobs `f(analyser, *arguments)` in the order given. Safe to use from any thread.

    There is a process with one thread for each of `cores` (by default, all). Where `jobs` says that
    there will be fewer jobs at once, fewer processes share the cores: `jobs=1` answers soonest.
    `expect_dicom` has the DICOM reader imported while the model loads, and not on first use.
    A job may run for `patience_s`. A model that cannot be loaded fails each job with a UsageError.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        device: str = "cpu",
        cores: int | None = None,
        jobs: int | None = None,
        expect_dicom: bool = True,
        patience_s: float = PATIENCE_S,
    ) -> None:
        self.count, threads = share_out(cores, jobs, device)
        self._setup = pickle.dumps((model, device, threads, expect_dicom))
        self._threads, self._patience_s = threads, patience_s
        self._queue: SimpleQueue[tuple[Future[Any], bytes] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._closed = False
        self._tenders = [
            threading.Thread(target=self._tend, daemon=True) for _ in range(self.count)
        ]
        for tender in self._tenders:
            tender.start()

    def submit[**Arguments, Value](
        self,
        job: Callable[Concatenate[Analyser, Arguments], Value],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Future[Value]:
        """Queue a job that can be pickled. The future raises what it does, or WorkerLostError."""
        future: Future[Value] = Future()
        request = pickle.dumps((job, arguments, keywords))
        with self._lock:
            if self._closed:
                raise MammolensError("the workers have been stopped.")
            self._queue.put((future, request))
        return future

    def close(self) -> None:
        """Stop at once. Waiting jobs are cancelled, and running ones raise a MammolensError."""
        with self._lock:
            self._closed = True
            for process in self._processes:
                process.kill()
            for _ in self._tenders:
                self._queue.put(None)
        for tender in self._tenders:
            tender.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tend(self) -> None:
        """Keep one process at work. On Linux it dies with the thread that started it."""
        process = None
        with suppress(OSError, MammolensError):
            process = self._start()
        while work := self._queue.get():
            future, request = work
            if self._closed:
                future.cancel()
            if not future.set_running_or_notify_cancel():
                continue
            try:
                if process is None or process.poll() is not None:
                    self._bury(process)
                    process = self._start()
                future.set_result(self._run(process, request))
            except Exception as error:
                future.set_exception(error)
        self._bury(process)

    def _start(self) -> subprocess.Popen[bytes]:
        limits = {"OMP_NUM_THREADS": str(self._threads), "OPENBLAS_NUM_THREADS": "1"}
        if self._threads == 1:
            # In one heap, images reuse what loading set free. Several threads would queue for it.
            limits["MALLOC_ARENA_MAX"] = "1"
        with self._lock:
            if self._closed:
                raise MammolensError("the workers have been stopped.")
            process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | limits,
                # Ctrl-C is the parent's to handle, even while a worker is starting.
                start_new_session=True,
            )
            self._processes.add(process)
        _send(process, self._setup)
        return process

    def _run(self, process: subprocess.Popen[bytes], request: bytes) -> Any:
        overdue = threading.Event()

        def give_up() -> None:
            overdue.set()
            process.kill()

        timer = threading.Timer(self._patience_s, give_up)
        timer.daemon = True
        _send(process, request)
        if not _receive(process) and not self._closed:
            raise MammolensError(
                f"a worker process ended with status {process.wait()} before it had loaded the "
                "model. If memory is short, use fewer workers."
            )
        timer.start()
        reply = _receive(process)
        timer.cancel()
        if reply is None or overdue.is_set():
            process.kill()
            status = process.wait()
            if self._closed:
                raise MammolensError("the workers have been stopped.")
            raise WorkerLostError(
                f"reading or analysing this file took over {self._patience_s:g} s and was stopped. "
                "It may be damaged: copy or export it again."
                if overdue.is_set()
                else f"the process that read this file crashed (status {status}). "
                "Either it is damaged, so copy or export it again, or memory ran out."
            )
        value, error = pickle.loads(reply)
        if error:
            raise error
        return value

    def _bury(self, process: subprocess.Popen[bytes] | None) -> None:
        if process:
            with suppress(OSError), process:
                process.kill()
            with self._lock:
                self._processes.discard(process)


def _send(process: subprocess.Popen[bytes], message: bytes) -> None:
    """A process that has died shows when its reply is due."""
    if process.stdin:
        with suppress(OSError):
            pickle.dump(message, process.stdin)
            process.stdin.flush()


def _receive(process: subprocess.Popen[bytes]) -> bytes | None:
    with suppress(EOFError, pickle.UnpicklingError):
        if process.stdout:
            return bytes(pickle.load(process.stdout))
    return None
