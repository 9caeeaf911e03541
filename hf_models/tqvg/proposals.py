"""Region proposals: torchvision's RPN, with a selection that exports and a loss in either mode."""

import torch
from torch import Tensor
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import nms

from .configuration_tqvg import TQVGConfig


def clip_boxes(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    return torch.stack([boxes[:, i].clamp(0, size[1 - i % 2]) for i in range(4)], dim=1)


class Proposer(RegionProposalNetwork):
    def __init__(self, config: TQVGConfig) -> None:
        self.per_level = len(config.anchor_sizes) // config.pyramid_levels
        head = RPNHead(config.fpn_channels, self.per_level)
        super().__init__(None, head, 0.55, 0.35, 128, 0.5, {}, {}, nms_thresh=0.65)
        self.config = config

    def anchors(self, pixel_values: Tensor, levels: list[Tensor]) -> Tensor:
        # Made on use: a generator built with the model would hold tensors of the meta device.
        sizes, step = self.config.anchor_sizes, self.per_level
        by_level = tuple(tuple(sizes[start : start + step]) for start in range(0, len(sizes), step))
        generator = AnchorGenerator(by_level, ((1.0,),) * len(by_level))
        image = ImageList(pixel_values[:1], [tuple(pixel_values.shape[2:])])
        return generator(image, [level[:1, :1].float() for level in levels])[0]

    def forward(
        self, pixel_values: Tensor, levels: list[Tensor], boxes: list[Tensor] | None = None
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Each image's proposals, best first, and the losses if the true `boxes` are given."""
        scores, deltas = self.head(levels)
        scores = torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in scores], dim=1).float()
        deltas = torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in deltas], dim=1).float()
        deltas = deltas.reshape(scores.shape[0], -1, 4)
        anchors = self.anchors(pixel_values, levels)
        size = (int(pixel_values.shape[2]), int(pixel_values.shape[3]))

        proposals = []
        for image in range(int(scores.shape[0])):
            best, index = scores[image].detach().topk(min(6 * self.config.proposals, int(scores.shape[1])))
            found = clip_boxes(self.box_coder.decode_single(deltas[image].detach()[index], anchors[index]), size)
            proposals.append(found[nms(found, best.sigmoid(), self.nms_thresh)[: self.config.proposals]])
        if boxes is None:
            return proposals, {}

        repeated = [anchors] * len(boxes)
        classes, matched = self.assign_targets_to_anchors(repeated, [{"boxes": true} for true in boxes])
        targets = self.box_coder.encode(matched, repeated)
        objectness, regression = self.compute_loss(scores, deltas.flatten(0, 1), classes, targets)
        return proposals, {"rpn_objectness": objectness, "rpn_box": regression}
