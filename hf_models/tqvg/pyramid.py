"""The backbone of Table 3's choice, and the feature pyramid on it."""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import resnet50
from torchvision.models._utils import IntermediateLayerGetter
from torchvision.ops import FeaturePyramidNetwork

from .configuration_tqvg import BACKBONES, TQVGConfig
from .incepconv import ChannelNorm, IncepConvV2


class ResNet50(IntermediateLayerGetter):
    widths = (256, 512, 1024, 2048)

    def __init__(self) -> None:
        super().__init__(resnet50(), {f"layer{stage}": str(stage) for stage in range(1, 5)})

    def forward(self, x: Tensor) -> list[Tensor]:
        return list(super().forward(x).values())


def build_backbone(config: TQVGConfig) -> IncepConvV2 | ResNet50:
    if config.backbone_name == "resnet50":
        return ResNet50()
    return IncepConvV2(*BACKBONES[config.backbone_name], config.branch_merge)


class Pyramid(nn.Module):
    def __init__(self, config: TQVGConfig, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.norms = nn.ModuleList(ChannelNorm(width) for width in widths)
        self.fpn = FeaturePyramidNetwork(list(widths[-config.pyramid_levels :]), config.fpn_channels)
        self.light = config.light_heads
        if self.light:  # stride 4 only feeds masks, so it does without a 3x3 convolution
            self.fine_lateral = nn.Conv2d(widths[0], config.mask_channels, 1)
            self.fine_top = nn.Conv2d(config.fpn_channels, config.mask_channels, 1)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        """Maps at strides 4, 8, 16 and 32."""
        maps = [norm(level) for norm, level in zip(self.norms, maps, strict=True)]
        inputs = OrderedDict((str(index), level) for index, level in enumerate(maps[1:] if self.light else maps))
        levels = list(self.fpn(inputs).values())
        if self.light:
            levels.insert(0, self.fine_lateral(maps[0]) + F.interpolate(self.fine_top(levels[0]), scale_factor=2.0))
        return levels
