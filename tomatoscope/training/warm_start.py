"""Starting the backbones from ImageNet weights of another shape."""

from typing import Any

import timm
import torch
from timm.models.convnext import ConvNeXtStage
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn

from hf_models.sg_rtdetr.fadp import FADPDownsampling
from hf_models.tqvg.incepconv import IncepConvV2

PIXEL_MEAN, PIXEL_STD = 0.45, 0.2  # about those of any photo, from 0 to 1
PATCH_VALUES = 27  # 3 x 3 pixels of 3 colours


def _input_statistics(donor: Any) -> tuple[Tensor, Tensor]:
    mean, std = (torch.tensor(donor.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    return mean, std


def _resnet_donor(name: str, block: type, **options: Any) -> Any:
    """A timm ResNet that takes pixels from 0 to 1, as our models do."""
    donor: Any = timm.create_model(f"hf-hub:{name}", pretrained=True, **options)
    layers = dict(donor.named_modules())
    if not (isinstance(layers.get("conv1"), nn.Conv2d) and isinstance(layers.get("layer1.0"), block)):
        raise ValueError(f"{name} cannot start this backbone, which needs a plain ResNet of {block.__name__}s.")
    mean, std = _input_statistics(donor)
    donor.conv1.weight /= std
    donor.bn1.running_mean += (donor.conv1.weight * mean).sum((1, 2, 3))
    return donor


def _strongest(importance: Tensor, count: int) -> Tensor:
    return importance.topk(count).indices.sort().values


def _copy_norm(target: Any, norm: Any, outputs: Tensor) -> None:
    for name in ("weight", "bias", "running_mean", "running_var"):
        getattr(target.normalization, name).copy_(getattr(norm, name)[outputs])


def _copy_conv_norm(target: Any, conv: Any, norm: Any, outputs: Tensor, inputs: Tensor) -> None:
    target.convolution.weight.copy_(conv.weight[outputs][:, inputs])
    _copy_norm(target, norm, outputs)


def _pass_through(layer: Any, mean: float, std: float) -> None:
    """Makes a convolution and its norm hand on their input. Live norms do too, if the input has those statistics."""
    nn.init.dirac_(layer.convolution.weight)
    norm = layer.normalization
    for tensor, value in ((norm.running_mean, mean), (norm.bias, mean), (norm.running_var, std**2), (norm.weight, std)):
        tensor.fill_(value)


def _start_deep_stem(stem: Any, donor: Any, outputs: Tensor) -> None:
    """RT-DETR's three 3x3 convolutions, computing the donor's one 7x7.

    The first copies each 3x3 patch into 27 channels. At stride 2, the 3x3 patches round a cell cover its 7x7 pixels.
    """
    first, second, last = stem
    for layer in (first, second):
        _pass_through(layer, PIXEL_MEAN, PIXEL_STD)
    first.convolution.weight[:PATCH_VALUES] = torch.eye(PATCH_VALUES).view(-1, 3, 3, 3)
    overlaps = torch.tensor([1.0, 1, 2, 1, 2, 1, 1])  # how many patches hold each row or column of the 7x7
    kernel = donor.conv1.weight[outputs] / torch.outer(overlaps, overlaps)
    patches = kernel.unfold(2, 3, 2).unfold(3, 3, 2)  # (outputs, colours, cell y, cell x, pixel y, pixel x)
    last.convolution.weight.zero_()[:, :PATCH_VALUES] = patches.permute(0, 1, 4, 5, 2, 3).flatten(1, 3)
    _copy_norm(last, donor.bn1, outputs)


@torch.no_grad()
def start_resnet(backbone: Any, name: str) -> None:
    """Fills either preset's ResNet, which may be narrower, with the strongest channels of a timm ResNet-18."""
    donor, stem = _resnet_donor(name, BasicBlock), backbone.embedder.embedder
    stream = _strongest(donor.bn1.weight.abs(), backbone.config.embedding_size)
    if isinstance(stem, nn.Sequential):
        _start_deep_stem(stem, donor, stream)
    else:
        _copy_conv_norm(stem, donor.conv1, donor.bn1, stream, torch.arange(3))
    for number, stage in enumerate(backbone.encoder.stages, start=1):
        blocks = getattr(donor, f"layer{number}")
        width = stage.layers[0].layer[0].convolution.out_channels
        leaving = (
            stream
            if number == 1
            else _strongest(torch.stack([block.bn2.weight for block in blocks]).abs().sum(0), width)
        )
        for target, block in zip(stage.layers, blocks, strict=False):
            inner = _strongest(
                block.bn1.weight.abs() * block.conv2.weight[leaving].square().sum((0, 2, 3)).sqrt(), width
            )
            _copy_conv_norm(target.layer[0], block.conv1, block.bn1, inner, stream)
            if len(target.layer) > 1:
                _copy_conv_norm(target.layer[1], block.conv2, block.bn2, leaving, inner)
            else:  # FADP's one convolution cannot stand for two, so the block starts as its shortcut
                target.layer[0].normalization.weight.zero_()
                target.layer[0].normalization.bias.copy_(block.bn2.bias[leaving])
            shortcut = target.shortcut[-1] if isinstance(target.shortcut, nn.Sequential) else target.shortcut
            if block.downsample is not None:
                _copy_conv_norm(shortcut, block.downsample[0], block.downsample[1], leaving, stream)
            elif not isinstance(shortcut, nn.Identity):  # RT-DETR's first stage has one that the donor lacks
                _pass_through(shortcut, 0.0, 1.0)
            stream = leaving


@torch.no_grad()
def start_resnet50(backbone: nn.Module, name: str) -> None:
    backbone.load_state_dict(_resnet_donor(name, Bottleneck, num_classes=0).state_dict())


def _convnext_donor(name: str, sizes: list[tuple[int, int]]) -> tuple[Any, list[Any]]:
    """A timm ConvNeXt that takes pixels from 0 to 1, and its stages, which have these depths and widths."""
    donor: Any = timm.create_model(f"hf-hub:{name}", pretrained=True)
    stages: list[Any] = [module for module in donor.modules() if isinstance(module, ConvNeXtStage)]
    if sizes != [(len(stage.blocks), len(stage.blocks[0].norm.weight)) for stage in stages]:
        raise ValueError(f"{name} cannot start this backbone, which needs a ConvNeXt of (depth, width) {sizes}.")
    mean, std = _input_statistics(donor)
    donor.stem[0].weight /= std
    donor.stem[0].bias -= (donor.stem[0].weight * mean).sum((1, 2, 3))
    return donor, stages


def _copy_layer(target: Any, source: Any) -> None:
    target.weight.copy_(source.weight.view_as(target.weight))
    target.bias.copy_(source.bias)


@torch.no_grad()
def start_convnext(backbone: Any, name: str) -> None:
    """Fills transformers' ConvNeXt from timm's of the same size."""
    config = backbone.config
    donor, their_stages = _convnext_donor(name, list(zip(config.depths, config.hidden_sizes, strict=True)))
    _copy_layer(backbone.embeddings.patch_embeddings, donor.stem[0])
    _copy_layer(backbone.embeddings.layernorm, donor.stem[1])
    for stage, theirs in zip(backbone.encoder.stages, their_stages, strict=True):
        for number, layer in enumerate(stage.downsampling_layer):
            _copy_layer(layer.shortcut if isinstance(layer, FADPDownsampling) else layer, theirs.downsample[number])
        for block, their in zip(stage.layers, theirs.blocks, strict=False):  # S4's attention follows its blocks
            _copy_layer(block.dwconv, their.conv_dw)
            _copy_layer(block.layernorm, their.norm)
            _copy_layer(block.pwconv1, their.mlp.fc1)
            _copy_layer(block.pwconv2, their.mlp.fc2)
            block.layer_scale_parameter.copy_(their.gamma)


@torch.no_grad()
def start_incepconv(backbone: IncepConvV2, name: str) -> None:
    """Fills IncepConvV2 from a timm ConvNeXt of its size. The branches take the centre and cross of each 7x7 kernel.

    A ConvNeXt V2's GRN is left behind, since ours is at another place in the block.
    """
    stages: Any = backbone.stages
    sizes = [(len(stage.blocks), width) for stage, width in zip(stages, backbone.widths, strict=True)]
    donor, their_stages = _convnext_donor(name, sizes)
    for number, (stage, theirs) in enumerate(zip(stages, their_stages, strict=True)):
        stage.downsample.load_state_dict((theirs.downsample if number else donor.stem).state_dict())
        for block, their in zip(stage.blocks, theirs.blocks, strict=True):
            kernel, mixer = their.conv_dw.weight, block.mixer
            width = mixer.square.in_channels
            if mixer.merge == "sum":
                arms = torch.tensor([1.0, 1, 0, 0, 0, 1, 1])
                square, row, column = kernel[..., 2:5, 2:5].clone(), kernel[..., 3, :] * arms, kernel[..., 3] * arms
                # The corners that no branch covers go to the nearest taps, so that flat regions respond as before.
                for near_y, far_y in ((0, slice(0, 3)), (2, slice(4, 7))):
                    for near_x, far_x in ((0, slice(0, 3)), (2, slice(4, 7))):
                        square[..., near_y, near_x] = kernel[..., far_y, far_x].sum((2, 3))
                square[..., 1, 1] -= 1
            else:
                square, row, column = (
                    kernel[:width, :, 2:5, 2:5],
                    kernel[width:][:width, :, 3],
                    kernel[2 * width :][:width, ..., 3],
                )
            for conv, weight in ((mixer.square, square), (mixer.row, row), (mixer.column, column)):
                conv.weight.copy_(weight.reshape(conv.weight.shape))
            mixer.square.bias.copy_(their.conv_dw.bias[:width])
            block.norm.load_state_dict(their.norm.state_dict())
            block.expand.weight.copy_(their.mlp.fc1.weight.flatten(1))
            block.expand.bias.copy_(their.mlp.fc1.bias)
            layer_scale = torch.ones(1) if their.gamma is None else their.gamma
            block.project.weight.copy_(their.mlp.fc2.weight.flatten(1) * layer_scale[:, None])
            block.project.bias.copy_(their.mlp.fc2.bias * layer_scale)


@torch.no_grad()
def start_mobilenet(backbone: nn.Module, name: str) -> None:
    """timm's and torchvision's MobileNetV3 hold the same tensors in the same order, under other names."""
    donor: Any = timm.create_model(f"hf-hub:{name}", pretrained=True)
    backbone.load_state_dict(dict(zip(backbone.state_dict(), donor.state_dict().values(), strict=False)))


def reset_neck(model: Any) -> None:
    """PyTorch's own initialisation for the sorter's neck.

    The stock one draws the norms' scales around 0, which suits weights about to be loaded and stalls a fresh run.
    """
    for part in (model.model.encoder_input_proj, model.model.encoder, model.model.decoder_input_proj):
        for module in part.modules():
            if isinstance(module, nn.BatchNorm2d | nn.Linear) or (
                isinstance(module, nn.Conv2d) and module.bias is None
            ):
                module.reset_parameters()
    for name, module in model.model.decoder.named_modules():
        fixed = any(key in name for key in ("sampling_offsets", "attention_weights", "class_embed"))
        if isinstance(module, nn.Linear) and not fixed and module.out_features != 4:
            nn.init.xavier_uniform_(module.weight)
