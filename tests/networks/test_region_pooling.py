import torch
from torchvision.ops import roi_align

from mammolens.networks.region_pooling import RegionPooling


def test_pooling_and_its_gradient_are_torchvisions():
    torch.manual_seed(0)
    features = torch.randn(3, 5, 14, 14, requires_grad=True)
    anywhere = (224 * torch.rand(40, 2, 2)).sort(dim=1).values.view(-1, 4)
    awkward = torch.tensor([[0.0, 0, 224, 224], [220, 0, 224, 3], [100, 215, 101, 224]])
    boxes = [anywhere, torch.empty(0, 4), awkward]
    ours = RegionPooling(["map"], 7, 2)({"map": features}, boxes, [(224, 224)] * 3)
    theirs = roi_align(features, boxes, 7, 1 / 16, 2)
    torch.testing.assert_close(ours, theirs)
    upstream = torch.randn_like(theirs)
    gradients = [torch.autograd.grad(each, features, upstream) for each in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
