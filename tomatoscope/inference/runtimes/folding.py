"""The backbones' layers as convolutions, for compiled graphs.

OpenVINO keeps a convolution's channels last in memory, but not a linear layer's or a layer norm's, and copies the
map between each pair. That costs a quarter of the grader's time.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.models.convnext.modeling_convnext import ConvNextLayer, ConvNextLayerNorm

from hf_models.tqvg.incepconv import ChannelNorm, IncepConvBlock, InceptionMixer


def _convolution(weight: Tensor, bias: Tensor | None, groups: int = 1) -> nn.Conv2d:
    side = weight.shape[2]
    layer = nn.Conv2d(weight.shape[1] * groups, len(weight), side, padding=side // 2, groups=groups, bias=False)
    layer.weight, layer.bias = nn.Parameter(weight), None if bias is None else nn.Parameter(bias)
    return layer


class ConvolvedNorm(nn.Module):
    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.norm, width = norm, len(norm.weight)
        # A sum, since bfloat16 would round a weight of 1 / width.
        self.total = _convolution(torch.ones(1, width, 1, 1), None)
        self.share = 1 / width

    def forward(self, features: Tensor) -> Tensor:
        centred = features - self.total(features) * self.share
        scaled = centred * (self.total(centred * centred) * self.share + self.norm.eps).rsqrt()
        return scaled * self.norm.weight[:, None, None] + self.norm.bias[:, None, None]


def _one_kernel(mixer: InceptionMixer) -> nn.Conv2d:
    """The three summed branches and the identity."""
    kernels = (mixer.square.weight, mixer.row.weight, mixer.column.weight, torch.ones(1, 1, 1, 1))
    padded = [F.pad(x, [3 - x.shape[3] // 2] * 2 + [3 - x.shape[2] // 2] * 2) for x in kernels]
    return _convolution(sum(padded[1:], padded[0]), mixer.square.bias, mixer.square.groups)


class ConvolvedBlock(IncepConvBlock):
    def __init__(self, block: IncepConvBlock) -> None:
        nn.Module.__init__(self)
        self.add_module("mixer", _one_kernel(block.mixer) if block.mixer.merge == "sum" else block.mixer)
        expand, project = (_convolution(x.weight[..., None, None], x.bias) for x in (block.expand, block.project))
        self.mlp, self.grn = nn.Sequential(ConvolvedNorm(block.norm), expand, nn.GELU(), project), block.grn

    def mix_channels(self, features: Tensor) -> Tensor:
        return self.mlp(features)


class ConvolvedConvNextLayer(nn.Module):
    def __init__(self, layer: ConvNextLayer) -> None:
        super().__init__()
        scale = layer.layer_scale_parameter
        expand = _convolution(layer.pwconv1.weight[..., None, None], layer.pwconv1.bias)
        project = _convolution((scale[:, None] * layer.pwconv2.weight)[..., None, None], scale * layer.pwconv2.bias)
        self.branch = nn.Sequential(layer.dwconv, ConvolvedNorm(layer.layernorm), expand, layer.act, project)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


@torch.no_grad()
def fold(model: nn.Module) -> nn.Module:
    """Changes the model in place. Its outputs stay the same."""
    for name, module in list(model.named_modules()):
        on_maps = isinstance(module, ConvNextLayerNorm) and module.data_format == "channels_first"
        if on_maps or isinstance(module, ChannelNorm):
            model.set_submodule(name, ConvolvedNorm(module))
        elif isinstance(module, ConvNextLayer):
            model.set_submodule(name, ConvolvedConvNextLayer(module))
        elif isinstance(module, IncepConvBlock):
            model.set_submodule(name, ConvolvedBlock(module))
    return model
