"""The whole state of one network's training, in a safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from mammolens.atomic import replacing


@dataclass(slots=True)
class Position:
    """How far a training has come. `history` has one record of figures for each validation."""

    step: int = 0
    seconds: float = 0.0
    waiting_seconds: float = 0.0
    progress: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)


def save_checkpoint(
    path: Path, network: nn.Module, average: nn.Module, optimiser: Optimizer, position: Position
) -> None:
    tensors = {
        **network.state_dict(prefix="network."),
        **average.state_dict(prefix="average."),
        **{
            f"optimiser.{index}.{name}": value
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        },
    }
    with replacing(path) as partial:
        save_file(
            {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()},
            partial,
            metadata={"position": json.dumps(asdict(position))},
        )


def read_position(path: Path) -> Position:
    if not path.exists():
        return Position()
    with safe_open(path, "pt") as file:
        return Position(**json.loads(file.metadata()["position"]))


def load_checkpoint(
    path: Path, network: nn.Module, average: nn.Module, optimiser: Optimizer
) -> None:
    tensors = load_file(path)
    network.load_state_dict(_under("network.", tensors))
    average.load_state_dict(_under("average.", tensors))
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in _under("optimiser.", tensors).items():
        index, name = key.split(".")
        # The fused optimiser walks memory in order, so each moment needs its parameter's layout.
        like = parameters[int(index)].detach().clone() if value.ndim else value
        state.setdefault(int(index), {})[name] = like.copy_(value)
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): value
        for name, value in tensors.items()
        if name.startswith(prefix)
    }
