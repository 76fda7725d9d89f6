"""The tests that every network inherits. A subclass names the network and its output."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from mammolens.analysis.runtime import Runtime, quiet_onnxruntime
from mammolens.training.checkpoint import Position, load_checkpoint, save_checkpoint
from mammolens.training.export import export_network, load_weights

BOXES = torch.tensor([[8.0, 12, 28, 28], [36, 32, 52, 56]])
"""Where the bright block is in each of the two images, of 64 pixels."""


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


class NetworkSuite:
    """`shapes` are those of the outputs for one image. The first output is a map of mass."""

    side, steps, rate = 64, 30, 5e-3
    shapes = ((1, 1, 64, 64),)

    def build(self):
        raise NotImplementedError

    def masks(self):
        masks = torch.zeros(2, 1, self.side, self.side)
        for mask, (x0, y0, x1, y1) in zip(masks, (BOXES * self.side / 64).int(), strict=True):
            mask[:, y0:y1, x0:x1] = 1
        return masks

    def images(self):
        noise = torch.rand(2, 1, self.side, self.side, generator=torch.Generator().manual_seed(0))
        return 0.2 + 0.2 * noise + 0.5 * self.masks()

    def loss(self, network):
        maps = as_tuple(network(self.images()))[0]
        truth = functional.interpolate(self.masks(), maps.shape[2:], mode="area").expand_as(maps)
        return functional.binary_cross_entropy_with_logits(maps, truth, pos_weight=torch.tensor(3))

    def assert_fits(self, network):
        found = as_tuple(network(self.images()))[0][:, :1] > 0
        truth = functional.interpolate(self.masks(), found.shape[2:], mode="area") > 0.5
        assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.8

    def comparable(self, outputs):
        return outputs

    def outputs(self, network):
        with torch.no_grad():
            return [output.numpy() for output in as_tuple(network.eval()(self.images()[:1]))]

    @pytest.fixture(autouse=True)
    def seeded(self):
        torch.manual_seed(1)

    @pytest.fixture(scope="class")
    @classmethod
    def trained(cls):
        suite = cls()
        torch.manual_seed(0)
        network = suite.build().train()
        optimiser = torch.optim.Adam(network.parameters(), cls.rate, fused=True)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 0.5
        for step in range(cls.steps):
            optimiser.param_groups[0]["lr"] = cls.rate * min(1, 3 * (1 - step / cls.steps))
            optimiser.zero_grad()
            suite.loss(network).backward()
            optimiser.step()
        return network.eval(), optimiser

    def test_shapes(self, trained):
        assert tuple(output.shape for output in self.outputs(trained[0])) == self.shapes

    def test_every_parameter_gets_a_finite_gradient(self):
        network = self.build().train()
        self.loss(network).backward()
        gradients = {name: parameter.grad for name, parameter in network.named_parameters()}
        assert [
            n for n, grad in gradients.items() if grad is None or not grad.isfinite().all()
        ] == []
        assert any(grad.any() for grad in list(gradients.values())[:3])

    def test_overfits_a_tiny_batch(self, trained):
        with torch.no_grad():
            self.assert_fits(trained[0])

    def test_checkpoint_brings_it_back(self, trained, tmp_path):
        network, optimiser = trained
        save_checkpoint(tmp_path / "saved", network, self.build(), optimiser, Position(1))
        fresh = self.build()
        adam = torch.optim.Adam(fresh.parameters())
        load_checkpoint(tmp_path / "saved", fresh, self.build(), adam)
        for ours, theirs in zip(self.outputs(fresh), self.outputs(network), strict=True):
            np.testing.assert_array_equal(ours, theirs)

    def test_export_gives_the_same_output(self, trained, tmp_path):
        path, stored, image = tmp_path / "network.onnx", self.build(), self.images()[:1]
        export_network(trained[0], torch.rand_like(image), {}, path)
        load_weights(stored, path)
        session = quiet_onnxruntime().InferenceSession(path.read_bytes())
        exact = session.run(None, {session.get_inputs()[0].name: image.numpy()})
        self.assert_near(exact, self.outputs(stored), 1e-4)
        # What users run has weights of 8 bits, and computes in bfloat16 where it can.
        as_run = Runtime(threads=1).load(path.read_bytes())(image.numpy())
        self.assert_near(as_run, self.outputs(trained[0]), 0.08)

    def assert_near(self, outputs, expected, share):
        for ours, theirs in zip(self.comparable(outputs), self.comparable(expected), strict=True):
            assert np.linalg.norm(ours - theirs) <= share * np.linalg.norm(theirs)
