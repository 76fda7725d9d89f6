"""A trained network as one small ONNX file, from which training can also start again.

Weights keep their PyTorch names, and batch norm stays apart for the runtime to fold. Large
weights are stored in 8 bits, with a scale for each output channel.
"""

import logging
import warnings
from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from mammolens.atomic import write_whole
from mammolens.errors import UsageError

_SMALLEST_PACKED = 2_000
_LEAST_FAN_IN = 24
_STEPS, _SCALES = ".int8", ".scale"


def export_network(
    network: nn.Module, example: Tensor, free_axes: Mapping[int, object], path: Path
) -> None:
    """`free_axes` gives a torch.export.Dim, or a multiple of one, for each axis that may vary."""
    network = network.cpu().eval().to(memory_format=torch.contiguous_format)
    for chatty in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, (example,), dynamic_shapes=(dict(free_axes),), optimize=False, verbose=False
        )
    if program is None:
        raise UsageError("PyTorch could not export this network.")
    # The optimiser leaves inputs alone, so the weights pose as inputs while it tidies the rest.
    graph = program.model.graph
    weights = list(graph.initializers.values())
    graph.inputs.extend(weights)
    program.optimize()
    del graph.inputs[1:]
    model = program.model_proto
    _strip_notes(model.graph)
    _pack(model.graph, network.state_dict())
    write_whole(path, model.SerializeToString())


def load_weights(network: nn.Module, path: Path) -> None:
    """Put an exported network's weights into a PyTorch network."""
    graph = onnx.load(path, load_external_data=False).graph
    stored = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
    for name, tensor in network.state_dict().items():
        if name + _STEPS in stored:
            stored[name] = stored[name + _STEPS] * stored[name + _SCALES]
        if name in stored and stored[name].shape == tensor.shape:
            tensor.copy_(torch.tensor(stored[name]))
        elif tensor.is_floating_point():
            raise UsageError(
                f"{path}: its network differs from the recipe's (at {name}). "
                "Fine-tune with the recipe that trained it."
            )


def _strip_notes(graph: onnx.GraphProto) -> None:
    """The exporter's notes hold stack traces, with the paths of the machine that trained it."""
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]


def _pack(graph: onnx.GraphProto, learnt: Container[str]) -> None:
    """Other constants, such as a box detector's anchors, stay exact."""
    tensors, unpacking = [], []
    for tensor in graph.initializer:
        name, weight = tensor.name, numpy_helper.to_array(tensor)
        large = weight.size >= _SMALLEST_PACKED and weight[0].size >= _LEAST_FAN_IN
        if not large or name not in learnt or weight.dtype != np.float32:
            tensors.append(numpy_helper.from_array(weight, name))
            continue
        largest = np.abs(weight).max(axis=tuple(range(1, weight.ndim)), keepdims=True)
        scales = np.maximum(largest / 127, np.float32(1e-20))
        tensors.append(
            numpy_helper.from_array(np.rint(weight / scales).astype("i1"), name + _STEPS)
        )
        tensors.append(numpy_helper.from_array(scales, name + _SCALES))
        unpacking += [
            helper.make_node("Cast", [name + _STEPS], [name + ".float"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [name + ".float", name + _SCALES], [name]),
        ]
    nodes = [*unpacking, *graph.node]
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(tensors)
    graph.node.extend(nodes)
