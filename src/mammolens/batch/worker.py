"""The inside of a worker process: load the model, then answer jobs until the parent goes."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from queue import SimpleQueue
from typing import Any, BinaryIO

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    """Requests come on standard input and replies leave on standard output, as pickles."""
    if sys.platform == "linux":
        # The listening thread cannot act while a decoder that hangs holds the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    replies = os.fdopen(os.dup(1), "wb")
    # What a library prints must not be taken for a reply.
    os.dup2(2, 1)
    # A library's warning may quote a header, and with it a patient's name.
    warnings.simplefilter("ignore")
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    model, device, threads, expect_dicom = pickle.loads(requests.get())

    # Starting makes much that stays and little garbage, so collecting waits until it is over.
    gc.disable()
    import cv2

    from mammolens.analysis.model_folder import load_model

    cv2.setNumThreads(threads)
    loading = ThreadPoolExecutor(1).submit(load_model, model, device, threads)
    if threads > 1:
        # The networks compile outside the interpreter's lock, so a spare core can import these.
        import_module("mammolens.batch.job")
        if expect_dicom:
            import_module("mammolens.imaging.dicom.image")
    wait([loading])
    gc.freeze()
    gc.enable()
    while True:
        _answer(requests.get(), loading.result, replies)


def _listen(requests: SimpleQueue[bytes]) -> None:
    try:
        with os.fdopen(os.dup(0), "rb") as pipe:
            while True:
                requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _answer(request: bytes, analyser: Callable[[], Any], replies: BinaryIO) -> None:
    """Say when the model is ready, then send the job's value and error."""
    try:
        try:
            job, arguments, keywords = pickle.loads(request)
            arguments = analyser(), *arguments
        finally:
            _send(b"started", replies)
        reply = pickle.dumps((job(*arguments, **keywords), None))
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        try:
            reply = pickle.dumps((None, error))
        except Exception:
            reply = pickle.dumps((None, RuntimeError(traceback.format_exc())))
    _send(reply, replies)


def _send(message: bytes, pipe: BinaryIO) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
