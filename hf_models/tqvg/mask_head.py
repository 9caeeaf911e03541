"""The mask head, with the E-Sobel boundary branch fused into it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads
from torchvision.ops import roi_align

from .box_head import pool_regions
from .configuration_tqvg import TQVGConfig
from .esobel import e_sobel
from .losses import edge_loss


class MaskHead(nn.Module):
    def __init__(self, config: TQVGConfig) -> None:
        super().__init__()
        self.config = config
        width = config.mask_channels
        self.convs = MaskRCNNHeads(
            width if config.light_heads else config.fpn_channels, [width] * config.mask_layers, 1
        )
        if config.use_edge_branch:
            narrow = max(width // 8, 16)
            self.boundary = nn.Sequential(nn.Conv2d(width, narrow, 3, padding=1), nn.ReLU())
            self.boundary_logits = nn.Conv2d(narrow, 4, 1)
            self.fuse = nn.Conv2d(narrow, width, 1)
        # A stride-2 deconvolution and a 1x1 predictor, with the four sub-pixels kept as channels until the end.
        self.upsample = nn.Sequential(nn.Conv2d(width, 2 * width, 1), nn.ReLU())
        self.logits = nn.Conv2d(2 * width, 4, 1)

    def windows(self, boxes: Tensor) -> Tensor:
        """The region that a box's mask grid covers. A margin lets the mask mend a box that is too tight."""
        margin = (boxes[:, 2:] - boxes[:, :2]) * self.config.mask_margin
        return torch.cat([boxes[:, :2] - margin, boxes[:, 2:] + margin], dim=1)

    def forward(
        self, levels: list[Tensor], windows: list[Tensor], size: tuple[int, int]
    ) -> tuple[Tensor, Tensor | None]:
        """Mask and boundary logits, each (regions, 1, grid, grid)."""
        hidden = self.convs(pool_regions(levels, windows, size, self.config.mask_pool_size))
        boundary_logits = None
        if self.config.use_edge_branch:
            boundary = self.boundary(hidden)
            boundary_logits = F.pixel_shuffle(self.boundary_logits(boundary), 2).float()
            hidden = hidden + self.fuse(boundary)
        return F.pixel_shuffle(self.logits(self.upsample(hidden)), 2).float(), boundary_logits

    def losses(
        self, levels: list[Tensor], hits: list[tuple[Tensor, Tensor]], size: tuple[int, int], masks: list[Tensor | None]
    ) -> dict[str, Tensor]:
        """Images that have boxes only, with None for their masks, teach nothing here."""
        config = self.config
        windows, targets = [], []
        for (boxes, owners), true in zip(hits, masks, strict=True):
            chosen = torch.randperm(len(boxes))[: 0 if true is None else config.mask_samples]
            windows.append(self.windows(boxes[chosen]))
            if true is not None and len(chosen):
                planes = true[owners[chosen]][:, None].float()
                grid = 2 * config.mask_pool_size
                targets.append(roi_align(planes, list(windows[-1][:, None]), grid, sampling_ratio=2, aligned=True))
        if not targets:
            return {"mask": self.logits.weight.sum().float() * 0}
        wanted = torch.cat(targets)
        logits, boundary_logits = self(levels, windows, size)
        losses = {"mask": 3 * F.binary_cross_entropy_with_logits(logits, wanted)}
        if boundary_logits is not None:
            branch = F.binary_cross_entropy_with_logits(boundary_logits, e_sobel(wanted).clamp(max=1))
            losses["edge"] = config.edge_loss_weight * (edge_loss(logits.sigmoid(), wanted) + branch)
        return losses
