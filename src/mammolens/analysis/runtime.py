"""Running an ONNX network: OpenVINO on the processor, ONNX Runtime on CUDA."""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mammolens.errors import UsageError
from mammolens.extras import require
from mammolens.mammogram import Pixels

Network = Callable[[Pixels], list[Pixels]]
"""Float32 images (n, 1, rows, columns) -> the network's outputs. Safe to call from any thread."""

_CONVERTER = "openvino.tools.ovc"
_IMPORTING = threading.Lock()


@dataclass(frozen=True, slots=True)
class Runtime:
    """`threads` None means every core. OpenVINO computes in bfloat16 where the processor can."""

    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.device not in ("cpu", "cuda"):
            raise UsageError(f"unknown device '{self.device}'. Choose cpu or cuda.")

    def load(self, onnx: bytes) -> Network:
        """Loading from bytes means that a model cannot name other files to read."""
        return _on_cuda(onnx) if self.device == "cuda" else _on_processor(onnx, self.threads)


def _on_processor(onnx: bytes, threads: int | None) -> Network:
    core = _openvino().Core()
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads or 0,
        # Pinning would put every worker process on the same core.
        "ENABLE_CPU_PINNING": False,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    # OpenVINO overlooks a cap on the instruction set when it chooses bfloat16, and then crashes.
    if os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA"):
        options["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(core.read_model(onnx), "CPU", options).create_infer_request()
    lock = threading.Lock()

    def run(images: Pixels) -> list[Pixels]:
        with lock:
            return list(request.infer([images]).to_tuple())

    return run


def _on_cuda(onnx: bytes) -> Network:
    require("cuda")
    onnxruntime = quiet_onnxruntime()
    provider = "CUDAExecutionProvider"
    if provider in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        session = onnxruntime.InferenceSession(onnx, providers=[provider])
        if provider in session.get_providers():
            return lambda images: list(session.run(None, {session.get_inputs()[0].name: images}))
    raise UsageError("ONNX Runtime finds no CUDA device. Check the driver, or use --device cpu.")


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
