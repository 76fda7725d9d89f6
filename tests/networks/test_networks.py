import numpy as np
import pytest
import torch
from network_suite import BOXES, NetworkSuite
from torch import nn
from torch.nn import functional
from torchvision.models.detection.image_list import ImageList

from mammolens.mass import box_iou
from mammolens.networks import vgg
from mammolens.networks.blocks import standardised
from mammolens.networks.dilated_net import DilatedNet
from mammolens.networks.faster_rcnn import FasterRCNN
from mammolens.networks.fcn8s import FCN8s
from mammolens.networks.rating_unet import RatingUNet
from mammolens.networks.retinanet import RetinaNet
from mammolens.networks.segnet import SegNet
from mammolens.networks.slim_unet import SlimUNet
from mammolens.networks.unet import UNet
from mammolens.networks.unet_classifier import UNetClassifier
from mammolens.networks.vanilla_unet import DropoutThenPool, VanillaUNet

MALIGNANT = torch.tensor([[0.0], [1.0]])


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


class TestVanillaUNet(NetworkSuite):
    rate = 2e-2

    def build(self):
        return VanillaUNet(width=4)

    def test_takes_any_multiple_of_32(self):
        assert self.build().eval()(torch.rand(1, 1, 96, 32)).shape == (1, 1, 96, 32)

    def test_encoder_is_vgg_16_without_its_dense_layers(self):
        with torch.device("meta"):
            encoder = VanillaUNet(batch_norm=False).body.blocks
        assert parameters(encoder) == 14_714_688 - 2 * 64 * 9  # one grey channel, not three

    @pytest.mark.parametrize("chance", [0, 0.2, 0.5])
    def test_prediction_pools_to_the_mean_of_what_training_gives(self, chance):
        features, layer = torch.rand(1, 1, 8, 8), DropoutThenPool(chance)
        mean = layer.train()(features.expand(5000, 1, 8, 8)).mean(dim=0, keepdim=True)
        assert (layer.eval()(features) - mean).abs().max() < 0.04

    def test_pretrained_filters_land_in_order(self, monkeypatch):
        source = nn.Sequential(*vgg.vgg_blocks(4, batch_norm=False))
        monkeypatch.setattr(vgg, "create_encoder", lambda *_, **__: source)
        blocks = VanillaUNet(width=4, pretrained=True).body.blocks
        assert blocks[0][0].weight.equal(source[0][0].weight)
        assert blocks[4][6].weight.equal(source[4][4].weight)


class TestUNet(NetworkSuite):
    steps, rate = 40, 5e-3

    def build(self):
        return UNet(width=8)

    def test_has_the_31_million_parameters_of_the_original(self):
        with torch.device("meta"):
            assert round(parameters(UNet()), -4) == 31_030_000


class TestCadDetector(NetworkSuite):
    steps, rate = 50, 4e-2

    def build(self):
        return UNet(width=4, batch_norm=True, dropout=0.5, output="sigmoid")


class TestSegNet(NetworkSuite):
    steps, rate = 40, 2e-2

    def build(self):
        return SegNet(width=4)

    def test_unpools_to_where_each_maximum_was(self):
        network, seen = self.build().eval(), {}
        network.encoder[0].register_forward_hook(lambda _, __, out: seen.update(before=out))
        network.decoder[-1].register_forward_pre_hook(lambda _, given: seen.update(after=given[0]))
        network(self.images())
        maxima = functional.interpolate(functional.max_pool2d(seen["before"], 2), scale_factor=2)
        filled = seen["after"] != 0
        assert 0 < filled.float().mean() <= 0.25
        assert (seen["before"] == maxima)[filled].all()


class TestFCN8s(NetworkSuite):
    steps = 50

    def build(self):
        return FCN8s(width=2)


class TestDilatedNet(NetworkSuite):
    rate = 3e-2

    def build(self):
        return DilatedNet(width=4)


class TestSlimUNet(NetworkSuite):
    steps, shapes = 15, ((1, 2, 16, 16),)

    def build(self):
        return SlimUNet("test_resnet", pretrained=False)


class TestRatingUNet(NetworkSuite):
    steps, shapes = 15, ((1, 1, 16, 16), (1, 3))

    def build(self):
        return RatingUNet("test_resnet", pretrained=False, traits=1)

    def loss(self, network):
        outline, ratings = network(self.images())
        rated = functional.binary_cross_entropy_with_logits(ratings, MALIGNANT.expand_as(ratings))
        return super().loss(lambda _: outline) + rated

    def assert_fits(self, network):
        super().assert_fits(network)
        assert ((network(self.images())[1] > 0) == MALIGNANT).all()


class TestUNetClassifier(NetworkSuite):
    side, steps, shapes = 32, 20, ((1, 1),)

    def build(self):
        return UNetClassifier(self.side, width=2)

    def loss(self, network):
        return functional.binary_cross_entropy_with_logits(network(self.images()), MALIGNANT)

    def assert_fits(self, network):
        assert (network(self.images()).sigmoid() - MALIGNANT).abs().max() < 0.2


class BoxSuite(NetworkSuite):
    def loss(self, network):
        labels = MALIGNANT.long()
        targets = [{"boxes": BOXES[i : i + 1], "labels": labels[i]} for i in range(2)]
        return network(self.images(), targets)

    def comparable(self, outputs):
        """Boxes of little chance come in any order, so the best one stands for all."""
        boxes, chances = outputs
        best = np.asarray(chances).max(axis=1).argmax()
        return boxes[best], chances[best]

    def assert_fits(self, network):
        for label, image in enumerate(self.images()):
            box, chances = self.comparable(network(image[None]))
            assert box_iou(box.tolist(), BOXES[label].tolist()) > 0.5
            assert chances.argmax() == label

    def test_image_without_a_mass_has_a_loss(self):
        nothing = {"boxes": torch.zeros(0, 4), "labels": torch.zeros(0, dtype=torch.long)}
        assert self.build().eval()(self.images(), [nothing, nothing]) > 0

    def test_best_box_is_that_of_torchvisions_own_prediction(self, trained):
        network, image = trained[0], self.images()[:1]
        with torch.no_grad():
            (theirs,) = self.by_torchvision(network.model, standardised(image))
        box, chances = self.comparable(self.outputs(network))
        assert box == pytest.approx(theirs["boxes"][0].numpy(), abs=1e-3)
        assert chances.max() == pytest.approx(theirs["scores"][0].item(), abs=1e-5)


class TestFasterRCNN(BoxSuite):
    steps, rate, shapes = 200, 2e-3, ((300, 4), (300, 2))

    def build(self):
        network = FasterRCNN("test_resnet", pretrained=False, side=64, width=32)
        network.model.roi_heads.fg_bg_sampler.batch_size_per_image = 16
        return network

    def by_torchvision(self, model, image):
        maps, sizes = {"map": model.backbone(image)[0]}, [(64, 64)]
        proposals, _ = model.rpn(ImageList(image, sizes), maps)
        return model.roi_heads(maps, proposals, sizes)[0]


class TestRetinaNet(BoxSuite):
    steps, rate = 60, 2e-3
    shapes = ((774, 4), (774, 2))  # nine anchors on 8 x 8, 4 x 4, 2 x 2, 1 and 1 cells

    def build(self):
        return RetinaNet("test_resnet", pretrained=False, side=64, width=64)

    def by_torchvision(self, model, image):
        model.transform.forward = lambda images, _: (ImageList(image, [(64, 64)]), None)
        return model(list(image))
