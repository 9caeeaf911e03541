import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.special import expit
from torch.nn import functional as F
from transformers import RTDetrV2Config, RTDetrV2ForObjectDetection
from transformers.models.rt_detr.modeling_rt_detr_resnet import RTDetrResNetBasicLayer

from hf_models.sg_rtdetr.cafo import CAFO
from hf_models.sg_rtdetr.configuration_sg_rtdetr import PARTS, SGRTDetrConfig
from hf_models.sg_rtdetr.detections import decode_detections
from hf_models.sg_rtdetr.fadp import FADPBlock, FADPDownsampling, blur_pool
from hf_models.sg_rtdetr.modeling_sg_rtdetr import SGRTDetrForObjectDetection
from hf_models.sg_rtdetr.qfl import quality_focal_loss
from hf_models.sg_rtdetr.sacf import SACFBlock
from hf_models.sg_rtdetr.sgfe import SGFE, TokenChoice

OFF = dict.fromkeys(PARTS, False)
LABELS = [
    {"class_labels": torch.tensor([0, 2]), "boxes": torch.tensor([[0.3, 0.3, 0.2, 0.2], [0.7, 0.6, 0.3, 0.2]])},
    {"class_labels": torch.tensor([1]), "boxes": torch.tensor([[0.5, 0.5, 0.4, 0.4]])},
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    paper = SGRTDetrConfig.from_preset("r18").to_dict()
    shared = ("backbone_config", "encoder_in_channels", "hidden_expansion", "decoder_layers")
    model = RTDetrV2ForObjectDetection(RTDetrV2Config(num_labels=4, num_queries=30, **{x: paper[x] for x in shared}))
    for parameter in model.parameters():
        parameter.data += 0.01 * torch.randn_like(parameter)
    folder = tmp_path_factory.mktemp("stock")
    model.save_pretrained(folder)
    return model.eval(), folder


@pytest.mark.slow
def test_with_every_switch_off_it_is_the_stock_model(stock):
    reference, folder = stock
    model, pixels = SGRTDetrForObjectDetection.from_pretrained(folder, **OFF), torch.rand(2, 3, 128, 128)
    with torch.no_grad():
        ours, theirs = model(pixels, labels=LABELS), reference(pixels, labels=LABELS)
    torch.testing.assert_close(ours.logits, theirs.logits)
    torch.testing.assert_close(ours.pred_boxes, theirs.pred_boxes)
    torch.testing.assert_close(ours.loss, theirs.loss, rtol=1e-3, atol=0)


@pytest.mark.slow
def test_a_stock_checkpoint_loses_no_tensor(stock):
    reference, folder = stock
    model, report = SGRTDetrForObjectDetection.from_pretrained(folder, output_loading_info=True)
    assert not report["unexpected_keys"]
    assert all(any(part in key for part in ("eca", "cafo", "saliency", "gate")) for key in report["missing_keys"])
    ours = model.state_dict()
    for name, tensor in reference.state_dict().items():
        assert torch.equal(ours[name], tensor), name


def test_the_paper_preset_has_the_papers_size():
    with torch.device("meta"):
        model = SGRTDetrForObjectDetection(SGRTDetrConfig.from_preset("r18"))
    assert model.num_parameters() == pytest.approx(20.14e6, rel=0.01)
    downsampling, following = model.model.backbone.model.encoder.stages[1].layers
    assert (len(downsampling.layer), len(following.layer)) == (1, 2)
    config = model.config
    assert (config.weight_loss_vfl, config.weight_loss_bbox, config.weight_loss_giou) == (1, 5, 2)
    assert (config.weight_loss_dense, config.weight_loss_choice, config.scene_balance) == (0, 0, 0)


@pytest.mark.parametrize("block", ["se", "cbam"])
def test_another_attention_block_takes_cafos_place(block):
    model = SGRTDetrForObjectDetection(SGRTDetrConfig.from_preset("nano", s4_attention=block, num_queries=20))
    model.train()(torch.rand(2, 3, 64, 64), labels=LABELS).loss.backward()
    assert not any("cafo" in name for name in model.state_dict())
    assert sum(p.grad.abs().sum() for name, p in model.named_parameters() if f".{block}." in name) > 0


@pytest.mark.parametrize(
    ("preset", "fadp"), [("nano", "eca.conv"), ("nano-convnext", "downsampling_layer.1.convolution")]
)
def test_every_new_part_gets_a_gradient(preset, fadp):
    model = SGRTDetrForObjectDetection(SGRTDetrConfig.from_preset(preset)).train()
    model(torch.rand(2, 3, 128, 128), labels=[LABELS[0], LABELS[1] | {"single": True}]).loss.backward()
    for part in (fadp, "cafo.scale", "saliency.0", "gate", "dense_head"):
        assert sum(p.grad.abs().sum() for name, p in model.named_parameters() if part in name) > 0, part


def test_blur_pool_is_the_binomial_filter():
    maps, taps = torch.rand(1, 1, 8, 8), torch.tensor([1.0, 2, 1]) / 4
    torch.testing.assert_close(
        blur_pool(maps), F.conv2d(maps, torch.outer(taps, taps)[None, None], stride=2, padding=1)
    )


def randomised(module):
    """The module, and its tensors as arrays."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.rand_like(tensor) + 0.5 if "running_var" in name else 0.4 * torch.randn_like(tensor))
    return module.eval(), {name: tensor.double().numpy() for name, tensor in module.state_dict().items()}


def correlate(plane, kernel):
    return ndimage.correlate(plane, kernel, mode="constant")


def convolve(maps, kernels):
    return np.array([sum(map(correlate, maps, output)) for output in kernels])


def conv_bn(maps, weights, name):
    mean, variance, gain, bias = (
        weights[f"{name}.normalization.{x}"][:, None, None] for x in ("running_mean", "running_var", "weight", "bias")
    )
    return (convolve(maps, weights[f"{name}.convolution.weight"]) - mean) / np.sqrt(variance + 1e-5) * gain + bias


def test_fadp_is_equations_10_to_12():
    stock = RTDetrResNetBasicLayer(SGRTDetrConfig.from_preset("r18").backbone_config, 4, 8, 2, True)
    block, weights = randomised(FADPBlock(stock, 8, downsample=True, convolutions=1))
    s2 = np.random.default_rng(0).normal(size=(4, 6, 6))
    blurred = np.array([correlate(plane, np.outer([1, 2, 1], [1, 2, 1]) / 16)[::2, ::2] for plane in s2])
    left = conv_bn(blurred, weights, "layer.0")
    left *= expit(correlate(left.mean((1, 2)), weights["eca.conv.weight"][0, 0]))[:, None, None]
    right = conv_bn(s2.reshape(4, 3, 2, 3, 2).mean((2, 4)), weights, "shortcut.1")
    np.testing.assert_allclose(block(torch.tensor(s2[None]).float())[0].detach(), (left + right).clip(0), atol=1e-5)


def test_fadp_in_a_convnext_adds_equation_10_to_the_downsampling():
    stock = torch.nn.Conv2d(4, 8, 2, stride=2)
    block, weights = randomised(FADPDownsampling(stock))
    s2 = np.random.default_rng(0).normal(size=(4, 6, 6))
    blurred = np.array([correlate(plane, np.outer([1, 2, 1], [1, 2, 1]) / 16)[::2, ::2] for plane in s2])
    left = convolve(blurred, weights["convolution.weight"]) + weights["convolution.bias"][:, None, None]
    left *= expit(correlate(left.mean((1, 2)), weights["eca.conv.weight"][0, 0]))[:, None, None]
    features = torch.tensor(s2[None]).float()
    np.testing.assert_allclose((block(features) - stock(features))[0].detach(), left, atol=1e-5)


def test_cafo_is_equations_13_to_17():
    block, weights = randomised(CAFO(8))
    x = np.random.default_rng(0).normal(size=(8, 7, 7))

    def mlp(vector):
        hidden = (weights["mlp.0.weight"] @ vector + weights["mlp.0.bias"]).clip(0)
        return weights["mlp.2.weight"] @ hidden + weights["mlp.2.bias"]

    spread = np.zeros((8, 5, 5))
    spread[:, ::2, ::2] = weights["dilated.weight"][:, 0]
    f_d = np.array(list(map(correlate, x, spread)))
    f_c = expit(mlp(f_d.mean((1, 2))) + mlp(f_d.max((1, 2))))[:, None, None] * f_d
    m_s = expit(convolve([f_c.mean(0), f_c.max(0)], weights["spatial.weight"]))
    wanted = x + weights["scale"] * m_s * np.array(list(map(correlate, f_c, weights["refine.weight"][:, 0])))
    np.testing.assert_allclose(block(torch.tensor(x[None]).float())[0].detach(), wanted, atol=1e-5)


def test_sgfe_is_equations_2_to_9():
    layer, maps = SGFE(SGRTDetrConfig.from_preset("nano")).eval(), torch.randn(1, 96, 4, 5)
    tokens = maps[0].flatten(1).T
    first, _, second = layer.saliency
    saliency = F.linear(F.linear(tokens, first.weight[..., 0, 0], first.bias).relu(), second.weight[..., 0, 0])
    chosen = saliency[:, 0].argsort(descending=True)[:12]
    positions = layer.position_embedding(width=5, height=4, device=maps.device, dtype=torch.float32)[0]
    wanted = tokens.index_add(0, chosen, layer.layers[0]((tokens + positions)[None, chosen], attention_mask=None)[0])
    torch.testing.assert_close(layer(maps)[0], wanted.T.reshape(96, 4, 5))


def test_cafo_starts_as_the_identity():
    maps = torch.rand(1, 16, 6, 6)
    assert torch.equal(CAFO(16)(maps), maps)


@pytest.mark.parametrize(("bias", "share"), [(50, 1), (-50, 0)])
def test_sacf_gates_only_the_3x3_branch(bias, share):
    block, maps = SACFBlock(SGRTDetrConfig.from_preset("nano")).eval(), torch.rand(1, 48, 6, 6)
    block.gate.bias.data.fill_(bias)
    torch.testing.assert_close(block(maps), F.silu(share * block.conv1(maps) + block.conv2(maps)))


def test_quality_focal_loss_is_equation_21():
    logits, quality = torch.randn(50), torch.rand(50)
    p = logits.sigmoid()
    wanted = -((quality - p).abs() ** 2) * ((1 - quality) * (1 - p).log() + quality * p.log())
    torch.testing.assert_close(quality_focal_loss(logits, quality, 2), wanted)


@pytest.mark.parametrize("selection", ["topk", "random", "uniform"])
@pytest.mark.parametrize("refill", ["residual", "overwrite", "zero"])
def test_sgfe_keeps_each_images_own_share(selection, refill):
    layer = SGFE(SGRTDetrConfig.from_preset("nano", token_selection=selection, token_refill=refill)).eval()
    maps, choice = torch.rand(2, 96, 5, 4), TokenChoice([0.4, 0.6])
    output = layer(maps, token_choice=choice)
    assert choice.selected.sum((1, 2)).tolist() == [8, 12]
    left_out = (choice.selected == 0)[:, None].expand_as(maps)
    assert torch.equal(output[left_out], maps[left_out] * (refill != "zero"))
    if selection == "topk":
        assert choice.saliency[0][choice.selected[0] > 0].min() >= choice.saliency[0][choice.selected[0] == 0].max()
        torch.testing.assert_close(layer(maps[:1], token_choice=TokenChoice([0.4])), output[:1])


def test_an_object_gets_one_label_and_one_box():
    logits = np.array([[2.0, 1.5], [1.0, -9], [-9, -9]])
    found = decode_detections(logits, np.array([[0.5, 0.5, 0.2, 0.4]] * 3), 100, 200, 0.5)
    assert found["labels"].tolist() == [0]
    np.testing.assert_allclose(found["boxes"], [[80, 30, 120, 70]], atol=1e-4)
    doubts = decode_detections(logits, np.array([[0.5, 0.5, 0.2, 0.4]] * 3), 100, 200, 0.1)
    assert doubts["labels"].tolist() == [0]
    np.testing.assert_allclose(doubts["probabilities"], torch.tensor([[2, 1.5]]).sigmoid(), 1e-5)
