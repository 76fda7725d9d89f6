import numpy as np
import pytest
import torch

from mammolens.analysis.model_folder import SHIPPED, read_card
from mammolens.errors import UsageError
from mammolens.networks.slim_unet import SlimUNet
from mammolens.training.augmentation import overlaid
from mammolens.training.distillation import consensus
from mammolens.training.examiner_task import examiner_network
from mammolens.training.export import load_weights
from mammolens.training.heatmap_task import HeatmapTask, detector_network
from mammolens.training.recipe import read_recipe


def test_overlay_adds_detail_but_leaves_air_and_brightness():
    random = np.random.default_rng(0)
    patch, healthy = np.zeros((2, 128, 128), np.uint8)
    patch[:, :80], healthy[:100] = 100, random.integers(160, 220, (100, 128))
    mixed = overlaid(patch, healthy, random)
    assert not mixed[:, 80:].any()
    assert mixed[:80, :60].std() > 3
    assert mixed[:, :80].mean() == pytest.approx(100, abs=1)


def pointwise(gain):
    layer = torch.nn.Conv2d(1, 2, 1)
    layer.load_state_dict({"weight": torch.full((2, 1, 1, 1), gain), "bias": torch.zeros(2)})
    return layer


def test_teachers_mirrored_maps_are_averaged_where_they_belong():
    images = torch.rand(2, 1, 8, 6)
    (mean,) = consensus([pointwise(gain) for gain in (1.0, 2.0, 3.0, 6.0)], images)
    assert torch.allclose(mean, 3 * images.expand(2, 2, 8, 6), atol=1e-5)


def test_teachers_pull_a_detector_towards_their_own_answer():
    blank = torch.zeros(2, 8, 8)
    batch = {"image": torch.rand(2, 1, 8, 8), "weight": blank + 1}
    batch |= dict.fromkeys(("mass", "malignant", "rated"), blank)

    def slope(*teachers):
        student, task = (
            pointwise(1.0),
            HeatmapTask(read_recipe("mammolens").detector, [], [], teachers),
        )
        task.measure(student, batch)["loss"].backward()
        return student.weight.grad.flatten()

    assert (slope(pointwise(4.0)) < slope()).all()
    assert (slope(pointwise(-4.0)) > slope()).all()
    assert torch.allclose(slope(pointwise(1.0)), slope(), atol=1e-5)


def test_only_an_efficientnet_can_be_cut_short():
    network = SlimUNet("tf_efficientnetv2_b0", pretrained=False, last_blocks=2)
    assert len(network.encoder.blocks[-1]) == 2
    with pytest.raises(UsageError, match="last_blocks"):
        SlimUNet("test_resnet", pretrained=False, last_blocks=1)


def test_shipped_model_has_the_design_of_the_recipe_that_users_fine_tune():
    recipe, card = read_recipe("mammolens"), read_card(SHIPPED)
    assert (recipe.framing, recipe.lesser_mark_penalty) == (card.framing, card.lesser_mark_penalty)
    assert (recipe.detector.inference, recipe.examiner.inference) == (card.detector, card.examiner)
    load_weights(detector_network(recipe.detector, False), SHIPPED / "detector.onnx")
    load_weights(examiner_network(recipe.examiner, False), SHIPPED / "examiner.onnx")
