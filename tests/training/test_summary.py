import pytest
import torch

from mammolens.training.checkpoint import Position, save_checkpoint
from mammolens.training.experiments.summary import Summary


@pytest.mark.parametrize(("best", "improving"), [(100, "yes"), (90, "yes"), (70, "no")])
def test_a_late_best_validation_counts_as_still_improving(tmp_path, best, improving):
    history = [{"step": s, "val_dice": 0.5 if s == best else 0.2} for s in range(10, 101, 10)]
    network, kept = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)
    optimiser, position = torch.optim.SGD(network.parameters()), Position(100, history=history)
    save_checkpoint(tmp_path / "detector.safetensors", network, kept, optimiser, position)
    summary = Summary(tmp_path / "page.md")
    summary.add_trainings([tmp_path], cut_short=False)
    assert summary.text.split("|")[-2].strip() == improving
