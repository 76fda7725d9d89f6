"""Replaying a step's work as a CUDA graph, since a GPU runs its kernels faster than Python can
launch them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Work = Callable[[dict[str, Tensor]], dict[str, Tensor]]


class Replay:
    """The work must never wait for the GPU, and its batches should seldom change their shape.

    The first batch of a shape runs as usual, which sets the libraries up. The second is recorded.
    """

    def __init__(self, work: Work) -> None:
        self._work, self._stream = work, torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: dict[str, Tensor] = {}
        self._outputs: dict[str, Tensor] = {}

    def __call__(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        if _shapes(batch) != _shapes(self._inputs):
            self._inputs, self._graph = batch, None
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                outputs = self._work(batch)
            torch.cuda.synchronize()
            return outputs
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._outputs = self._work(self._inputs)
        for name, tensor in batch.items():
            self._inputs[name].copy_(tensor)
        self._graph.replay()
        return {name: output.clone() for name, output in self._outputs.items()}


def _shapes(batch: dict[str, Tensor]) -> list[torch.Size]:
    return [tensor.shape for tensor in batch.values()]
