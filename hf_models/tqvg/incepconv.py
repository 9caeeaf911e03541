"""IncepConvV2 (section 2.3.2): ConvNeXt V2 with its 7x7 kernel decomposed, and GRN at the block's output."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ChannelNorm(nn.LayerNorm):
    """Layer normalisation over the channels of a (batch, channels, height, width) map."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-6)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class GlobalResponseNorm(nn.Module):
    """ConvNeXt V2's GRN on a (batch, channels, height, width) map. It starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, features: Tensor) -> Tensor:
        # The mean, not the sum, of squares: the ratio is the same and half precision does not overflow.
        response = (features.float().square().mean((2, 3), keepdim=True) + 1e-12).sqrt()
        gain = 1 + self.weight[:, None, None] * response / (response.mean(1, keepdim=True) + 1e-6)
        return features * gain.to(features.dtype) + self.bias[:, None, None].to(features.dtype)


class InceptionMixer(nn.Module):
    """Depthwise 3x3, 1x7 and 7x1 branches, and an identity."""

    def __init__(self, channels: int, merge: str) -> None:
        super().__init__()
        self.merge = merge
        width = channels if merge == "sum" else channels // 8
        self.square = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.row = nn.Conv2d(width, width, (1, 7), padding=(0, 3), groups=width, bias=False)
        self.column = nn.Conv2d(width, width, (7, 1), padding=(3, 0), groups=width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        width = self.square.in_channels
        if self.merge == "sum":
            return features + self.square(features) + self.row(features) + self.column(features)
        square, row, column, same = features.split([width, width, width, features.shape[1] - 3 * width], dim=1)
        return torch.cat([self.square(square), self.row(row), self.column(column), same], dim=1)


class IncepConvBlock(nn.Module):
    def __init__(self, channels: int, merge: str) -> None:
        super().__init__()
        self.mixer = InceptionMixer(channels, merge)
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        self.expand = nn.Linear(channels, 4 * channels)
        self.project = nn.Linear(4 * channels, channels)
        self.grn = GlobalResponseNorm(channels)

    def mix_channels(self, features: Tensor) -> Tensor:
        return self.project(F.gelu(self.expand(self.norm(features.permute(0, 2, 3, 1))))).permute(0, 3, 1, 2)

    def forward(self, features: Tensor, visible: Tensor | None = None) -> Tensor:
        """`visible`, (batch, 1, height, width), keeps hidden positions at zero, as a sparse convolution would."""
        update = self.mix_channels(self.mixer(features))
        if visible is None:
            return features + self.grn(update)
        return features + self.grn(update * visible) * visible


class IncepConvStage(nn.Module):
    def __init__(self, in_channels: int, channels: int, depth: int, merge: str) -> None:
        super().__init__()
        if in_channels == 3:
            self.downsample = nn.Sequential(nn.Conv2d(3, channels, 4, stride=4), ChannelNorm(channels))
        else:
            self.downsample = nn.Sequential(ChannelNorm(in_channels), nn.Conv2d(in_channels, channels, 2, stride=2))
        self.blocks = nn.ModuleList(IncepConvBlock(channels, merge) for _ in range(depth))

    def forward(self, features: Tensor, visible: Tensor | None) -> Tensor:
        features = self.downsample(features)
        if visible is not None:
            visible = F.interpolate(visible, size=features.shape[2:]).to(features.dtype)
            features = features * visible
        for block in self.blocks:
            features = block(features, visible)
        return features


class IncepConvV2(nn.Module):
    def __init__(self, depths: tuple[int, ...], widths: tuple[int, ...], merge: str) -> None:
        super().__init__()
        self.widths = widths
        self.stages = nn.ModuleList(
            IncepConvStage(before, width, depth, merge)
            for before, width, depth in zip((3, *widths), widths, depths, strict=False)
        )

    def forward(self, pixel_values: Tensor, visible: Tensor | None = None) -> list[Tensor]:
        """Maps at strides 4, 8, 16 and 32. `visible` marks the 32 px patches that the encoder may see."""
        maps = [pixel_values]
        for stage in self.stages:
            maps.append(stage(maps[-1], visible))
        return maps[1:]
