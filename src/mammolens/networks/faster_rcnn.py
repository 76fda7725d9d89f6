"""torchvision's Faster R-CNN on one map at stride 16, as Ren et al. (2015) have it."""

import torch
from torch import Tensor
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import nms, roi_align

from mammolens.networks.box_network import BoxNetwork, Targets
from mammolens.networks.encoders import create_encoder
from mammolens.networks.region_pooling import RegionPooling

_ANCHORS_OF_SIDE = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
_POOLED, _SAMPLES = 7, 2
_BEFORE_NMS, _PROPOSALS = 1000, 300
_REGIONS_TRAINED = 64


class FasterRCNN(BoxNetwork):
    """`width` is that of the two dense layers that rate each region."""

    def __init__(self, encoder: str, pretrained: bool, side: int, width: int = 1024) -> None:
        super().__init__()
        backbone = create_encoder(encoder, pretrained, out_indices=(-2,))
        (backbone.out_channels,) = backbone.feature_info.channels()
        sizes = tuple(side * share for share in _ANCHORS_OF_SIDE)
        self.model = detection.FasterRCNN(
            backbone,
            rpn_anchor_generator=AnchorGenerator((sizes,)),
            rpn_pre_nms_top_n_test=_BEFORE_NMS,
            rpn_post_nms_top_n_test=_PROPOSALS,
            box_roi_pool=RegionPooling(["map"], _POOLED, _SAMPLES),
            box_head=TwoMLPHead(backbone.out_channels * _POOLED**2, width),
            box_predictor=FastRCNNPredictor(width, 3),
            box_batch_size_per_image=_REGIONS_TRAINED,
        )

    def features(self, images: Tensor) -> list[Tensor]:
        return list(self.model.backbone(images))

    def detect(self, images: ImageList, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        heads, side = self.model.roi_heads, images.tensors.shape[-1]
        proposals = self._proposals(images, features)
        pooled = roi_align(
            features[0], [proposals], _POOLED, features[0].shape[-1] / side, _SAMPLES
        )
        logits, deltas = heads.box_predictor(heads.box_head(pooled))
        chances = logits.softmax(dim=1)[:, 1:] * _has_area(proposals)[:, None]
        of_likelier = torch.where(chances[:, :1] > chances[:, 1:], deltas[:, 4:8], deltas[:, 8:])
        return heads.box_coder.decode_single(of_likelier, proposals), chances

    def losses(
        self, images: ImageList, features: list[Tensor], targets: Targets
    ) -> dict[str, Tensor]:
        rpn, heads, maps = self.model.rpn, self.model.roi_heads, {"map": features[0]}
        after_background = [{**target, "labels": target["labels"] + 1} for target in targets]
        # These two give losses only in training mode. Their layers keep the network's own mode.
        rpn.training = heads.training = True
        with torch.autocast(images.tensors.device.type, enabled=False):
            proposals, first = rpn(images, maps, after_background)
        _, second = heads(maps, proposals, images.image_sizes, after_background)
        rpn.training = heads.training = self.training
        return {**first, **second}

    def _proposals(self, images: ImageList, features: list[Tensor]) -> Tensor:
        """Always the same number, which an export needs: the best one fills any gap."""
        rpn = self.model.rpn
        (anchors,) = rpn.anchor_generator(images, features)
        objectness, deltas = concat_box_prediction_layers(*rpn.head(features))
        scores, best = objectness[:, 0].topk(min(_BEFORE_NMS, len(anchors)))
        boxes: Tensor = rpn.box_coder.decode_single(deltas[best], anchors[best])
        boxes = boxes.clamp(0, images.tensors.shape[-1])
        # ONNX's suppression drops negative scores, so it is given probabilities.
        kept = nms(boxes, scores.sigmoid() * _has_area(boxes), rpn.nms_thresh)
        filled = torch.cat([kept, kept.new_zeros(_PROPOSALS)])
        return boxes[filled[torch.arange(_PROPOSALS, device=kept.device)]]


def _has_area(boxes: Tensor) -> Tensor:
    """0 for a proposal that lay outside the image, which torchvision would drop, or else 1."""
    sides = torch.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    return (sides >= 1e-3).float()
