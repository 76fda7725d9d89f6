"""Running an ONNX network: OpenVINO on the processor, ONNX Runtime on CUDA."""

import hashlib
import importlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mammolens.analysis import compiled
from mammolens.errors import UsageError
from mammolens.extras import require
from mammolens.mammogram import Pixels

Network = Callable[[Pixels], list[Pixels]]
"""Float32 images (n, 1, rows, columns) -> the network's outputs. Safe to call from any thread."""

_CONVERTER = "openvino.tools.ovc"
_IMPORTING = threading.Lock()
# Large images go through one at a time, which stays in the processor's cache and needs less memory.
_PIXELS_AT_ONCE = 2**17
_OPTIONS = {
    "PERFORMANCE_HINT": "LATENCY",
    # Pinning would put every worker process on the same core.
    "ENABLE_CPU_PINNING": False,
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    # Snippets would only unpack the weights, once, and make compiling slower.
    "SNIPPETS_MODE": "DISABLE",
    # This cache grows by megabytes with each shape. oneDNN's own, beneath it, has a limit.
    "CPU_RUNTIME_CACHE_CAPACITY": 0,
}
_PROCESSOR = "FULL_DEVICE_NAME", "DEVICE_ARCHITECTURE", "OPTIMIZATION_CAPABILITIES"


@dataclass(frozen=True, slots=True)
class Runtime:
    """`threads` None means every core. OpenVINO computes in bfloat16 where the processor can.

    `cached` keeps what it compiles for the next process, which suits a model that is used again.
    """

    device: str = "cpu"
    threads: int | None = None
    cached: bool = False

    def __post_init__(self) -> None:
        if self.device not in ("cpu", "cuda"):
            raise UsageError(f"unknown device '{self.device}'. Choose cpu or cuda.")

    def load(self, onnx: bytes) -> Network:
        if self.device == "cuda":
            return _on_cuda(onnx)
        return _on_processor(_compile(onnx, self.threads, self.cached))


def _on_processor(model: Any) -> Network:
    request, lock = model.create_infer_request(), threading.Lock()

    def run(images: Pixels) -> list[Pixels]:
        step = max(1, _PIXELS_AT_ONCE // images[0].size)
        batches = np.split(images, range(step, len(images), step))
        with lock:
            answers = [request.infer([batch]).to_tuple() for batch in batches]
            if len(batches) > 1:
                # The next network then works in the same memory.
                model.release_memory()
        return [np.concatenate(parts) for parts in zip(*answers, strict=True)]

    return run


def _compile(onnx: bytes, threads: int | None, cached: bool) -> Any:
    openvino = _openvino()
    core, options = openvino.Core(), dict(_OPTIONS)
    # OpenVINO overlooks a cap on the instruction set when it chooses bfloat16, and then crashes.
    if cap := os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA"):
        options["INFERENCE_PRECISION_HINT"] = "f32"
    processor = [core.get_property("CPU", name) for name in _PROCESSOR]
    made_from = hashlib.sha256(onnx).digest(), openvino.__version__, processor, cap, options
    key = hashlib.sha256(repr(made_from).encode()).hexdigest()
    options["INFERENCE_NUM_THREADS"] = threads or 0
    if cached and (kept := compiled.recall(key)):
        with suppress(RuntimeError):
            return core.import_model(kept, "CPU", options)
    model = core.compile_model(core.read_model(onnx), "CPU", options)
    if cached:
        compiled.keep(key, model.export_model().getvalue())
    return model


def _on_cuda(onnx: bytes) -> Network:
    require("cuda")
    onnxruntime = quiet_onnxruntime()
    provider = "CUDAExecutionProvider"
    if provider in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        session = onnxruntime.InferenceSession(onnx, providers=[provider])
        if provider in session.get_providers():
            return lambda images: list(session.run(None, {session.get_inputs()[0].name: images}))
    raise UsageError(
        "ONNX Runtime finds no CUDA device. Check the driver and the CUDA and cuDNN libraries, "
        "or use --device cpu."
    )


def _openvino() -> Any:
    """Import OpenVINO without its converter, which reports usage as soon as it is imported."""
    with _IMPORTING:
        if "openvino" in sys.modules:
            return importlib.import_module("openvino")
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
        try:
            return importlib.import_module("openvino")
        finally:
            del sys.modules[_CONVERTER]


def quiet_onnxruntime() -> Any:
    """Import ONNX Runtime with its usage reports off, and leave the environment as it was."""
    name = "ORT_DISABLE_TELEMETRY"
    with _IMPORTING:
        before, os.environ[name] = os.environ.get(name), "1"
        try:
            onnxruntime = importlib.import_module("onnxruntime")
            onnxruntime.disable_telemetry_events()
            return onnxruntime
        finally:
            if before is None:
                del os.environ[name]
            else:
                os.environ[name] = before
