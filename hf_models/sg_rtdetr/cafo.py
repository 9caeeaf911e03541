"""Context-aware feature organisation (section 2.5)."""

import torch
from torch import Tensor, nn


class CAFO(nn.Module):
    """The dilated convolution is depthwise: a full one would not fit the paper's parameter count."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 4)
        self.dilated = nn.Conv2d(channels, channels, 3, padding=2, dilation=2, groups=channels, bias=False)
        self.mlp = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))
        self.spatial = nn.Conv2d(2, 1, 3, padding=1, bias=False)
        self.refine = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.scale = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        context = self.dilated(features)  # eq. 13
        channel_weights = (self.mlp(context.mean((2, 3))) + self.mlp(context.amax((2, 3)))).sigmoid()  # eq. 14
        context = context * channel_weights[:, :, None, None]  # eq. 15
        pooled = torch.cat([context.mean(1, keepdim=True), context.amax(1, keepdim=True)], dim=1)
        spatial_weights = self.spatial(pooled).sigmoid()  # eq. 16
        return features + self.scale.to(context.dtype) * spatial_weights * self.refine(context)  # eq. 17
