"""Training in epochs: the order of samples, the copies, the rate, and when to stop."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from mammolens.datasets.manifest import read_manifest
from mammolens.datasets.synthetic import write_data_set
from mammolens.imaging.framing import WholeFraming
from mammolens.training.box_task import BoxTask
from mammolens.training.checkpoint import Position, read_position
from mammolens.training.copies import copy_pose
from mammolens.training.examples import prepare_examples
from mammolens.training.fit import Fitting
from mammolens.training.hardware import Hardware, hardware
from mammolens.training.paper_stages import EpochSchedule, RandomCopies, TurnedCopies
from mammolens.training.plan import make_plan
from mammolens.training.recipe import read_recipe
from mammolens.training.segmentation_task import SegmentationTask
from mammolens.training.task import Draw


class Overshoot:
    """One weight that training raises by 1 a step, two steps an epoch. Validation wants 6."""

    def samples(self):
        return 2

    def batch(self, draw):
        return {}

    def validation_batches(self):
        return [{}]

    def measure(self, network, batch):
        weight = network.weight.sum()
        return {"loss": -weight if network.training else (weight - 6).abs()}


def fit(checkpoint, watch=lambda _: None, **settings):
    network = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(network.weight)
    schedule = EpochSchedule(optimiser="sgd", momentum=0, learning_rate=1, batch=1, **settings)
    fitting = Fitting(Overshoot(), schedule, checkpoint, Hardware(torch.device("cpu"), False), 0)
    return fitting.fit(network, watch).weight.item(), read_position(checkpoint).step


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    cases = read_manifest(write_data_set(folder, patients=3, rows=320))[::2]
    return list(prepare_examples([("", case) for case in cases], WholeFraming(size=64), folder))


def test_early_stopping_waits_its_epochs_and_keeps_the_best(tmp_path):
    assert fit(tmp_path / "saved", epochs=16, patience=4) == (6, 14)


def test_early_stopping_remembers_the_best_across_a_break(tmp_path):
    def interrupt(position):
        if position.step == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "saved", interrupt, epochs=16, patience=4)
    assert fit(tmp_path / "saved", epochs=16, patience=4) == (6, 14)


def test_without_patience_the_last_weights_are_kept(tmp_path):
    assert fit(tmp_path / "saved", epochs=8, clip=0.5) == (pytest.approx(8, abs=1e-3), 16)


@pytest.mark.parametrize(
    ("validation_minutes", "steps"), [(0.1, [3, 6, 9, 12, 15, 18, 20]), (3, [3, 16, 20])]
)
def test_under_a_time_limit_slow_validation_comes_less_often(
    tmp_path, monkeypatch, validation_minutes, steps
):
    class Slow(Overshoot):
        now = 0

        def measure(self, network, batch):
            self.now += 60 if network.training else 60 * validation_minutes
            return super().measure(network, batch)

    task, saved = Slow(), tmp_path / "saved"
    monkeypatch.setattr("mammolens.training.fit.time", SimpleNamespace(monotonic=lambda: task.now))
    schedule = EpochSchedule(learning_rate=1, batch=1, epochs=100)
    fitting = Fitting(task, schedule, saved, Hardware(torch.device("cpu"), False), 0, 20 * 60)
    fitting.fit(nn.Linear(1, 1), lambda _: None)
    assert [record["step"] for record in read_position(saved).history] == steps


def test_validation_dice_is_a_mean_over_images_whatever_the_batch(examples, tmp_path):
    class WrongWhenAlone(SegmentationTask):
        def measure(self, network, batch):
            logits = network(batch["image"]) * 0 + 60 * batch["mass"] - 30
            if len(logits) == 1:
                logits = -logits
            return super().measure(lambda _: logits, batch)

    changes = ["detector.schedule.batch=2", "detector.schedule.steps=1"]
    stage = read_recipe("unet-cad", changes).detector
    with_mass = next(example for example in examples if example.boxes)
    task, saved = WrongWhenAlone(stage, 64, examples, [with_mass] * 3), tmp_path / "saved"
    fitting = Fitting(task, stage.schedule, saved, Hardware(torch.device("cpu"), False), 0)
    fitting.fit(nn.Conv2d(1, 1, 1), lambda _: None)
    assert read_position(saved).history[-1]["val_dice"] == pytest.approx(2 / 3)


def test_rate_is_cut_tenfold_every_ten_epochs():
    plan = make_plan(read_recipe("vanilla-unet").detector.schedule, samples=17_140, processes=1)
    rates = [plan.rate(Position(step)) for step in (42_849, 42_850, 85_700)]
    assert rates == pytest.approx([1e-2, 1e-3, 1e-4])


@pytest.mark.parametrize(("processes", "steps"), [(1, 6), (2, 3)])
def test_each_epoch_has_every_sample_once_in_a_new_order(processes, steps):
    first, second = (
        [
            sample
            for step in range(start, start + steps)
            for rank in range(processes)
            for sample in Draw(0, step, 0, rank, processes).turn(23, 4)
        ]
        for start in (0, steps)
    )
    assert sorted(first) == sorted(second) == list(range(23))
    assert first != second


def test_eight_turned_copies_are_the_symmetries_of_the_square():
    image = np.arange(16, dtype=np.uint8).reshape(4, 4)
    copies = [copy_pose(TurnedCopies(), n, 4).warp(image, (4, 4)).tobytes() for n in range(8)]
    assert copies[:2] == [image.tobytes(), image[::-1].tobytes()]
    assert set(copies) == {np.rot90(i, k).tobytes() for i in (image, image.T) for k in range(4)}


def test_random_copies_keep_to_the_papers_limits():
    poses = [copy_pose(RandomCopies(), number, 100) for number in range(200)]
    shifts = np.abs([pose.points([(50, 50)])[0] - 50 for pose in poses])
    areas = np.array([np.linalg.det(pose.matrix) for pose in poses])
    turns = np.degrees([np.arctan2(pose.matrix[0, 1], pose.matrix[1, 1]) for pose in poses])
    assert 9 < shifts.max() <= 10
    assert 9 < np.abs(turns).max() <= 10
    assert 0.18 < np.abs(np.abs(areas) ** 0.5 - 1).max() <= 0.2
    assert (areas < 0).mean() == 0.5
    assert np.allclose(poses[30].matrix, np.eye(3))


def test_blank_mask_is_worse_than_a_mark_that_is_mostly_wrong(examples):
    task = SegmentationTask(read_recipe("unet").detector, 64, examples, examples)
    truth, five_times_too_large = torch.zeros(2, 1, 1, 100, 100)
    truth[..., :10, :10] = five_times_too_large[..., :10, :50] = 1
    blank, loose, perfect = (
        task.measure(nn.Identity(), {"image": 60 * mask - 30, "mass": truth})["loss"].item()
        for mask in (0 * truth, five_times_too_large, truth)
    )
    assert (blank, loose, perfect) == pytest.approx((1, 1 - 2 / 6, 0), abs=0.03)


def test_boxes_follow_their_masses_into_every_copy(examples):
    stage = read_recipe("retinanet", ["detector.schedule.batch=24"]).detector
    batch = BoxTask(stage, 64, examples, examples).batch(Draw(0, 0))
    assert sorted(batch["labels"][:, 0]) == [-1] * 8 + [0] * 8 + [1] * 8
    for image, (box,), (label,) in zip(*batch.values(), strict=True):
        x0, y0, x1, y1 = box.astype(int)
        assert label < 0 or image[0, y0:y1, x0:x1].mean() > np.quantile(image, 0.9)


@pytest.mark.parametrize("name", ["unet", "segnet", "fcn8s", "dilated-net", "retinanet"])
def test_baseline_trains_on_this_machines_precision(examples, name, tmp_path):
    changes = ["pretrained=false", "network.width=2", "schedule.steps=2", "schedule.batch=2"]
    changes += ["network.encoder=test_resnet"] * (name == "retinanet")
    stage = read_recipe(name, [f"detector.{change}" for change in changes]).detector
    task = (BoxTask if name == "retinanet" else SegmentationTask)(stage, 64, examples, examples)
    network = task.network(pretrained=False)
    before = nn.utils.parameters_to_vector(network.parameters()).clone()
    with hardware("cpu") as machine:
        Fitting(task, stage.schedule, tmp_path / "saved", machine, 0).fit(network, lambda _: None)
    assert 0 < read_position(tmp_path / "saved").history[-1]["val_loss"] < 10
    assert not before.equal(torch.cat([weight.flatten() for weight in network.parameters()]))
