"""RoIAlign on one map as a matrix product, for training.

torchvision's own gradient runs on one core, and takes a quarter of Faster R-CNN's step there.
"""

import torch
from torch import Tensor
from torchvision.ops import MultiScaleRoIAlign


class RegionPooling(MultiScaleRoIAlign):  # type: ignore[misc]
    """One square map (n, channels, ...), and each image's boxes -> (boxes, channels, ...)."""

    def forward(
        self, maps: dict[str, Tensor], boxes: list[Tensor], image_shapes: list[tuple[int, int]]
    ) -> Tensor:
        (features,) = maps.values()
        cells = features.shape[-1]
        pooled = []
        for of_image, in_pixels in zip(features, boxes, strict=True):
            x0, y0, x1, y1 = (in_pixels * cells / image_shapes[0][0]).T[:, :, None]
            rows, columns = self._weights(y0, y1, cells), self._weights(x0, x1, cells)
            pooled.append(torch.einsum("kir,frc,kjc->kfij", rows, of_image, columns))
        return torch.cat(pooled)

    def _weights(self, start: Tensor, end: Tensor, cells: int) -> Tensor:
        """(boxes, bins, cells): what each cell gives to each bin along one axis."""
        bins, samples = self.output_size[0], self.sampling_ratio
        shares = (torch.arange(bins * samples, device=start.device) + 0.5) / (bins * samples)
        points = (start + (end - start).clamp(min=1) * shares)[:, :, None]
        apart = points.clamp(max=cells - 1) - torch.arange(cells, device=start.device)
        linear: Tensor = (1 - apart.abs()).relu() * (points <= cells)
        return linear.view(-1, bins, samples, cells).mean(dim=2)
