"""RT-DETR's set loss with a choice of class loss, and the losses of the saliency branch and the dense head."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import generalized_box_iou_loss
from transformers.image_transforms import center_to_corners_format as corners
from transformers.loss.loss_rt_detr import RTDetrHungarianMatcher, RTDetrLoss

from .configuration_sg_rtdetr import SGRTDetrConfig
from .qfl import quality_focal_loss

Labels = list[dict[str, Tensor]]
Matches = list[tuple[Tensor, Tensor]]  # for each image: the predictions' indices and their objects' indices


def _paired_iou(first: Tensor, second: Tensor) -> Tensor:
    overlap = (torch.min(first[:, 2:], second[:, 2:]) - torch.max(first[:, :2], second[:, :2])).clamp(min=0).prod(1)
    areas = (first[:, 2:] - first[:, :2]).prod(1) + (second[:, 2:] - second[:, :2]).prod(1)
    return overlap / (areas - overlap).clamp(min=1e-9)


def matched_loss(config: SGRTDetrConfig, logits: Tensor, boxes: Tensor, labels: Labels, matches: Matches) -> Tensor:
    """Class, L1 and GIoU loss of one set of predictions, for each matched prediction."""
    logits, boxes = logits.float(), boxes.float()
    image = torch.cat([torch.full_like(found, index) for index, (found, _) in enumerate(matches)])
    query = torch.cat([found for found, _ in matches])
    classes = torch.cat([label["class_labels"][true] for label, (_, true) in zip(labels, matches, strict=True)])
    wanted = torch.cat([label["boxes"][true] for label, (_, true) in zip(labels, matches, strict=True)]).float()
    found = boxes[image, query]

    quality = torch.zeros_like(logits)
    quality[image, query, classes] = _paired_iou(corners(found.detach()), corners(wanted))
    if config.use_qfl:
        class_loss = quality_focal_loss(logits, quality, config.qfl_beta)
    else:
        focus = config.focal_loss_alpha * logits.detach().sigmoid().pow(config.focal_loss_gamma)
        focus[image, query, classes] = quality[image, query, classes]
        class_loss = F.binary_cross_entropy_with_logits(logits, quality, weight=focus, reduction="none")
    pair_loss = config.weight_loss_bbox * (found - wanted).abs().sum(1)
    pair_loss = pair_loss + config.weight_loss_giou * generalized_box_iou_loss(
        corners(found), corners(wanted), eps=1e-12
    )
    if config.weight_loss_choice:
        pair_loss = pair_loss + config.weight_loss_choice * F.cross_entropy(
            logits[image, query], classes, reduction="none"
        )

    objects = logits.new_tensor([len(label["boxes"]) for label in labels])
    weights = objects.clamp(min=2) ** -config.scene_balance
    total = config.weight_loss_vfl * (class_loss.sum((1, 2)) * weights).sum() + (pair_loss * weights[image]).sum()
    return total / weights[image].sum().clamp(min=1)


def set_losses(config: SGRTDetrConfig, outputs: Any, labels: Labels) -> dict[str, Tensor]:
    """One loss for each decoder layer, for query selection, and for each layer's denoising queries."""
    logits, boxes = outputs.intermediate_logits, outputs.intermediate_reference_points  # (batch, layers, queries, ...)
    layers = range(logits.shape[1]) if config.auxiliary_loss else [logits.shape[1] - 1]
    noisy = logits.shape[2] - config.num_queries
    sets = {f"decoder_{layer}": (logits[:, layer, noisy:], boxes[:, layer, noisy:]) for layer in layers}
    if config.auxiliary_loss:
        sets["selection"] = (outputs.enc_topk_logits, outputs.enc_topk_bboxes)

    matcher = RTDetrHungarianMatcher(config)
    losses = {}
    for name, (set_logits, set_boxes) in sets.items():
        matches = [
            matcher({"logits": one_logits[None].float(), "pred_boxes": one_boxes[None].float()}, [label])[0]
            for one_logits, one_boxes, label in zip(set_logits, set_boxes, labels, strict=True)
        ]
        losses[name] = matched_loss(config, set_logits, set_boxes, labels, matches)
    if noisy and config.auxiliary_loss:
        matches = RTDetrLoss.get_cdn_matched_indices(outputs.denoising_meta_values, labels)
        for layer in layers:
            losses[f"denoising_{layer}"] = matched_loss(
                config, logits[:, layer, :noisy], boxes[:, layer, :noisy], labels, matches
            )
    return losses


def cell_centres(height: int, width: int, device: torch.device) -> Tensor:
    """(height * width, 2): each cell's x and y as shares of the image."""
    rows, columns = ((torch.arange(side, device=device) + 0.5) / side for side in (height, width))
    return torch.cartesian_prod(rows, columns).flip(1)


def saliency_loss(saliency: Tensor, labels: Labels) -> Tensor:
    """A hard top-k passes no gradient, so the branch is taught directly: a cell in a box is salient."""
    height, width = saliency.shape[1:]
    centres = cell_centres(height, width, saliency.device)
    half_cell = centres[0]
    inside = [
        ((centres[:, None] - label["boxes"][:, :2]).abs() < torch.max(label["boxes"][:, 2:] / 2, half_cell))
        .all(2)
        .any(1)
        for label in labels
    ]
    return F.binary_cross_entropy_with_logits(saliency.flatten(1).float(), torch.stack(inside).float())
