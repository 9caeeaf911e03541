"""Frequency-aware detail preservation (section 2.4)."""

import math
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F


def blur_pool(features: Tensor) -> Tensor:
    """The binomial [1, 2, 1] filter at stride 2, as two box filters, which need no stored kernel."""
    return F.avg_pool2d(F.avg_pool2d(features, 2, stride=1, padding=1), 2)


class EfficientChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        weights = self.conv(features.mean((2, 3))[:, None]).sigmoid()  # (batch, 1, channels)
        return features * weights[:, 0, :, None, None]


class FADPBlock(nn.Module):
    """Takes over a ResNet basic block's layers under their own names, so that stock weights still load."""

    def __init__(self, block: Any, channels: int, downsample: bool, convolutions: int = 2) -> None:
        super().__init__()
        self.layer = block.layer[:convolutions] if downsample else block.layer
        self.layer[-1].activation = nn.Identity()  # the only ReLU after the last convolution is eq. 12's
        self.shortcut = block.shortcut
        self.eca = EfficientChannelAttention(channels)
        self.downsample = downsample
        # RT-DETR's ResNet already pools in its shortcut; the plain ResNet strides there.
        self.pool_shortcut = downsample and not isinstance(self.shortcut, nn.Sequential)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                module.stride = (1, 1)

    def forward(self, features: Tensor) -> Tensor:
        left = self.eca(self.layer(blur_pool(features) if self.downsample else features))  # eq. 10
        right = self.shortcut(F.avg_pool2d(features, 2, ceil_mode=True) if self.pool_shortcut else features)  # eq. 11
        return F.relu(left + right)  # eq. 12


class FADPDownsampling(nn.Module):
    """FADP at a ConvNeXt's downsampling, whose 2x2 convolution is the pooling and the 1x1 convolution in one.

    Eq. 12's ReLU is left out, since a ConvNeXt's features are signed.
    """

    def __init__(self, shortcut: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(shortcut.in_channels, shortcut.out_channels, 3, padding=1)
        self.eca = EfficientChannelAttention(shortcut.out_channels)
        self.shortcut = shortcut

    def forward(self, features: Tensor) -> Tensor:
        left = self.eca(self.convolution(blur_pool(features)))  # eq. 10
        return left + self.shortcut(features)  # eq. 11 and 12
