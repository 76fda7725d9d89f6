"""torchvision's RetinaNet (Lin et al., 2017), on a timm encoder."""

from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelP6P7

from mammolens.networks.box_network import BoxNetwork, Targets
from mammolens.networks.encoders import create_encoder

_ANCHORS_OF_SIDE = (1 / 24, 1 / 12, 1 / 6, 1 / 3, 2 / 3)


class RetinaNet(BoxNetwork):
    """`width` is that of the feature pyramid and of both heads."""

    def __init__(self, encoder: str, pretrained: bool, side: int, width: int = 256) -> None:
        super().__init__()
        sizes = tuple(
            tuple(side * share * 2 ** (third / 3) for third in range(3))
            for share in _ANCHORS_OF_SIDE
        )
        anchors = AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * len(sizes))
        pyramid = _Pyramid(encoder, pretrained, width)
        self.model = detection.RetinaNet(pyramid, num_classes=2, anchor_generator=anchors)

    def features(self, images: Tensor) -> list[Tensor]:
        return list(self.model.backbone(images).values())

    def detect(self, images: ImageList, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        (anchors,), outputs = self.model.anchor_generator(images, features), self._head(features)
        boxes = self.model.box_coder.decode_single(outputs["bbox_regression"][0], anchors)
        return boxes, outputs["cls_logits"][0].sigmoid()

    def losses(
        self, images: ImageList, features: list[Tensor], targets: Targets
    ) -> dict[str, Tensor]:
        anchors = self.model.anchor_generator(images, features)
        return dict(self.model.compute_loss(targets, self._head(features), anchors))

    def _head(self, features: list[Tensor]) -> dict[str, Tensor]:
        return {name: output.float() for name, output in self.model.head(features).items()}


class _Pyramid(nn.Module):
    """Maps at strides 8 to 128."""

    def __init__(self, encoder: str, pretrained: bool, width: int) -> None:
        super().__init__()
        self.encoder = create_encoder(encoder, pretrained, out_indices=(-3, -2, -1))
        widths, self.out_channels = self.encoder.feature_info.channels(), width
        self.pyramid = FeaturePyramidNetwork(widths, width, LastLevelP6P7(width, width))

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        levels = {str(index): level for index, level in enumerate(self.encoder(images))}
        return dict(self.pyramid(levels))
