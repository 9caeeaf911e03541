"""The donors have random weights, so nothing is downloaded."""

import copy

import pytest
import timm
import torch
from training_helpers import fresh
from transformers import AutoBackbone

from hf_models.sg_rtdetr.configuration_sg_rtdetr import SGRTDetrConfig
from hf_models.tqvg.backbones import build_backbone
from hf_models.tqvg.configuration_tqvg import TQVGConfig
from tomatoscope.training.build import build_model
from tomatoscope.training.warm_start import start_incepconv, start_resnet, start_resnet50

pytestmark = pytest.mark.slow


@pytest.fixture
def donor(monkeypatch):
    create = timm.create_model

    def make(name, **options):
        torch.manual_seed(0)
        model = create(name, **options).eval()
        for key, tensor in model.state_dict().items():
            if tensor.dim() == 1 and "grn" not in key:
                tensor.copy_(0.1 * torch.randn_like(tensor) + (0 if key.endswith(("bias", "mean")) else 0.7))
        monkeypatch.setattr(timm, "create_model", lambda *_, **__: copy.deepcopy(model))
        return model

    with torch.no_grad():
        yield make


def normalised(pixels, donor):
    mean, std = (torch.tensor(donor.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    return (pixels - mean) / std


def assert_same_in_the_middle(ours, theirs):
    """The borders differ, since we pad with black and the donor with its mean colour."""
    middle = ours.shape[2] // 2
    torch.testing.assert_close(ours[..., middle, middle], theirs[..., middle, middle], atol=2e-3, rtol=2e-3)


def maps_of(donor, pixels):
    return donor.forward_intermediates(normalised(pixels, donor), intermediates_only=True)[-4:]


@pytest.mark.parametrize("model_type", ["resnet", "rt_detr_resnet"])
def test_a_full_width_resnet_computes_the_donors_first_stage(model_type, donor):
    theirs, pixels = donor("resnet18"), torch.rand(1, 3, 64, 64)
    settings = SGRTDetrConfig.from_preset("r18").backbone_config.to_dict() | {"model_type": model_type}
    backbone = AutoBackbone.from_config(SGRTDetrConfig(backbone_config=settings).backbone_config).eval()
    start_resnet(backbone, "timm/any")
    assert_same_in_the_middle(backbone.encoder.stages[0](backbone.embedder(pixels)), maps_of(theirs, pixels)[0])
    assert torch.equal(backbone.encoder.stages[3].layers[1].layer[1].convolution.weight, theirs.layer4[1].conv2.weight)


@pytest.mark.parametrize(("preset", "width"), [("nano", 256), ("r18", 512)])
def test_each_sorter_preset_takes_the_donors_strongest_channels(preset, width, donor):
    theirs = donor("resnet18")
    model = build_model(fresh("sort", preset=preset, start_from="timm/any"), [None]).eval()
    strength = sum(block.bn2.weight.abs() for block in theirs.layer4)
    last = model.model.backbone.model.encoder.stages[3].layers[1].layer[1].normalization
    assert torch.equal(last.weight, theirs.layer4[1].bn2.weight[strength >= strength.topk(width).values[-1]])
    assert model(torch.rand(1, 3, 64, 64)).logits.isfinite().all()


@pytest.mark.parametrize("with_parts", [True, False])
def test_a_sorters_convnext_starts_as_the_donor(with_parts, donor):
    theirs, pixels = donor("convnext_atto"), torch.rand(1, 3, 64, 64)
    parts = {"use_fadp": with_parts, "use_cafo": with_parts}
    model = build_model(fresh("sort", parts, preset="nano-convnext", start_from="timm/any"), [None]).eval()
    ours = model.model.backbone.model(pixels, output_hidden_states=True).hidden_states
    torch.testing.assert_close(list(ours[1:]), maps_of(theirs, pixels), atol=2e-3, rtol=2e-3)


def test_resnet50_computes_the_donors_first_stage(donor):
    theirs, pixels = donor("resnet50", num_classes=0), torch.rand(1, 3, 64, 64)
    backbone = build_backbone(TQVGConfig.from_preset("mask-rcnn")).eval()
    start_resnet50(backbone, "timm/any")
    assert_same_in_the_middle(backbone(pixels)[0], maps_of(theirs, pixels)[0])


@pytest.mark.parametrize("name", ["convnext_atto", "convnextv2_atto"])
def test_summed_branches_compute_a_convnext_whose_kernels_they_can_hold(name, donor):
    theirs, pixels = donor(name), torch.rand(1, 3, 64, 64)
    covered = torch.zeros(7, 7)
    covered[2:5, 2:5] = covered[3] = covered[:, 3] = 1
    for stage in theirs.stages:
        for block in stage.blocks:
            block.conv_dw.weight *= covered
    backbone = build_backbone(TQVGConfig.from_preset("atto"))
    start_incepconv(backbone, "timm/any")
    torch.testing.assert_close(backbone(pixels), maps_of(theirs, pixels), atol=2e-3, rtol=2e-3)


def test_split_branches_take_their_own_channels_kernels(donor):
    kernel = donor("convnext_atto").stages[0].blocks[0].conv_dw.weight
    backbone = build_backbone(TQVGConfig.from_preset("atto", branch_merge="split"))
    start_incepconv(backbone, "timm/any")
    mixer = backbone.stages[0].blocks[0].mixer
    assert torch.equal(mixer.row.weight, kernel[5:10, :, 3:4])
    assert torch.equal(mixer.column.weight, kernel[10:15, :, :, 3:4])


def test_the_second_looks_trunk_computes_the_donors_maps(donor):
    theirs, pixels = donor("mobilenetv3_large_100"), torch.rand(1, 3, 64, 64)
    ours = build_model(fresh("look", start_from="timm/any"), []).trunk.backbone.eval()(pixels)
    torch.testing.assert_close(ours, theirs.blocks[:6](theirs.bn1(theirs.conv_stem(pixels))), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("task", "name"), [("sort", "convnext_atto"), ("grade", "convnext_femto")])
def test_a_donor_of_another_kind_is_refused(task, name, donor):
    donor(name)
    with pytest.raises(ValueError, match="timm/other cannot start this backbone"):
        build_model(fresh(task, start_from="timm/other"), [None])
