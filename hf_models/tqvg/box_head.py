"""The box head: a class and one refined box for each proposal."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder
from torchvision.models.detection.faster_rcnn import TwoMLPHead
from torchvision.ops import MultiScaleRoIAlign, box_iou, generalized_box_iou_loss, nms, roi_align

from .configuration_tqvg import TQVGConfig
from .losses import class_balanced_focal_loss, class_weights
from .proposals import clip_boxes

DUPLICATE_IOU = 0.5


def pool_regions(
    levels: list[Tensor], regions: list[Tensor], size: tuple[int, int], grid: int, taps: int = 2
) -> Tensor:
    """RoIAlign, in full precision since half precision cannot hold a box's coordinates."""
    if len(levels) == 1:
        rows = torch.cat([F.pad(boxes, (1, 0), value=float(image)) for image, boxes in enumerate(regions)])
        pooled = roi_align(levels[0].float(), rows, grid, int(levels[0].shape[2]) / size[0], taps, aligned=True)
    else:
        named = {str(index): level.float() for index, level in enumerate(levels)}
        pooled = MultiScaleRoIAlign(list(named), grid, taps)(named, regions, [size] * len(regions))
    return pooled.to(levels[0].dtype)


class BoxHead(nn.Module):
    """A fruit has one shape whatever its ripeness, so boxes are not regressed by class."""

    def __init__(self, config: TQVGConfig) -> None:
        super().__init__()
        self.config = config
        self.mlp = TwoMLPHead(config.fpn_channels * 49, config.box_head_width)
        self.classes = nn.Linear(config.box_head_width, config.num_labels + 1)  # the background comes first
        self.deltas = nn.Linear(config.box_head_width, 4)
        self.coder = BoxCoder((10.0, 10.0, 5.0, 5.0))

    def forward(self, levels: list[Tensor], regions: list[Tensor], size: tuple[int, int]) -> tuple[Tensor, Tensor]:
        hidden = self.mlp(pool_regions(levels, regions, size, 7, taps=1 if self.config.light_heads else 2))
        return self.classes(hidden).float(), self.coder.decode_single(self.deltas(hidden).float(), torch.cat(regions))

    def detect(self, levels: list[Tensor], proposals: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor, Tensor]:
        """One image's boxes, scores and class probabilities, best first. There is always at least one row."""
        logits, boxes = self(levels, [proposals], size)
        boxes = clip_boxes(boxes, size)
        scores = 1 - logits.softmax(1)[:, 0]
        kept = nms(boxes, scores, DUPLICATE_IOU)[: self.config.max_detections]
        ranked = scores[kept]
        kept = kept[ranked >= ranked.max().clamp(max=self.config.min_score)]
        return boxes[kept], scores[kept], logits[kept][:, 1:].softmax(1)

    def losses(
        self,
        levels: list[Tensor],
        proposals: list[Tensor],
        size: tuple[int, int],
        boxes: list[Tensor],
        classes: list[Tensor],
    ) -> tuple[dict[str, Tensor], list[tuple[Tensor, Tensor]]]:
        """The losses, and for each image its refined boxes that hold an object, with that object's index."""
        config = self.config
        sampler = BalancedPositiveNegativeSampler(config.box_samples, 0.4)
        regions, wanted, owners = [], [], []
        for found, true, labels in zip(proposals, boxes, classes, strict=True):
            found = torch.cat([found[(found[:, 2:] - found[:, :2]).amin(1) > 1], true])
            _, owner = F.pad(box_iou(found, true), (1, 0), value=0.5).max(1)  # owner 0 is the background
            (positive,), (negative,) = sampler([owner])
            chosen = (positive | negative).bool()
            regions.append(found[chosen])
            owners.append(owner[chosen])
            wanted.append(F.pad(labels + 1, (1, 0))[owner[chosen]])
        logits, refined = self(levels, regions, size)
        targets = torch.cat(wanted)

        if config.use_cb_loss:
            counts = config.class_counts or []
            weights = class_weights(
                counts if len(counts) == config.num_labels else [1] * config.num_labels, config.cb_beta
            )
            weights = F.pad(weights, (1, 0), value=1.0).to(logits.device)
            # Focusing shrinks the loss by about this much, which would let the box loss drown it.
            class_loss = 2 * class_balanced_focal_loss(logits, targets, weights, config.cb_gamma)
        else:
            class_loss = F.cross_entropy(logits, targets)
        true_boxes = torch.cat([true[owner[owner > 0] - 1] for true, owner in zip(boxes, owners, strict=True)])
        box_loss = generalized_box_iou_loss(refined[targets > 0], true_boxes, "sum") / max(len(true_boxes), 1)
        hits = [
            (found[owner > 0], owner[owner > 0] - 1)
            for found, owner in zip(refined.detach().split([len(owner) for owner in owners]), owners, strict=True)
        ]
        return {"class": class_loss, "box": 2 * box_loss}, hits
