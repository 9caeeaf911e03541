"""Spatially adaptive cross-scale fusion (section 2.6)."""

from torch import Tensor, nn
from transformers import RTDetrV2Config
from transformers.models.rt_detr_v2.modeling_rt_detr_v2 import RTDetrV2RepVggBlock


class SACFBlock(RTDetrV2RepVggBlock):
    """A RepVGG block whose 3x3 branch is gated at each position."""

    def __init__(self, config: RTDetrV2Config) -> None:
        super().__init__(config)
        self.gate = nn.Conv2d(self.conv1.conv.in_channels, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        gated = self.gate(x).sigmoid() * self.conv1(x)  # eq. 18-20
        return self.activation(gated + self.conv2(x))
