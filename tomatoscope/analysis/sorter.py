"""SG-RTDETR's Table 5 and Figures 14 to 17."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch.nn import functional as F

from hf_models.sg_rtdetr.fadp import FADPBlock, FADPDownsampling

from .figures import Panels, response, sheet
from .frequency import FrequencyMeasures, frequency_measures
from .subject import PICTURED, Measures, Subject, inputs_of, mean_of

SKIPPED_BRIGHTNESS = 0.25


def _plain_downsampling(block: FADPBlock | FADPDownsampling, features: Tensor) -> Tensor:
    """The block's own weights, but with the first convolution at stride 2 in place of the blur and the pooling."""
    if isinstance(block, FADPDownsampling):
        return block.eca(block.convolution(features)[:, :, ::2, ::2]) + block.shortcut(features)
    left = block.eca(block.layer[1:](block.layer[0](features)[:, :, ::2, ::2]))
    right = block.shortcut(features[:, :, ::2, ::2] if block.pool_shortcut else features)
    return F.relu(left + right)


def _s3_downsampling(subject: Subject) -> nn.Module:
    backbone = subject.model.model.backbone.model
    s3 = backbone.encoder.stages[1]
    return s3.downsampling_layer[-1] if backbone.config.model_type == "convnext" else s3.layers[0]


def _downsamplers(subject: Subject) -> dict[str, Callable[[Tensor], Tensor]]:
    block = _s3_downsampling(subject)
    if not isinstance(block, FADPBlock | FADPDownsampling):
        return {"plain": block}
    return {"plain": partial(_plain_downsampling, block), "FADP": block}


def _inputs_to(layers: list[nn.Module], subject: Subject, photo: Path) -> list[Tensor]:
    """What each of these layers is given in one pass of the backbone."""
    with ExitStack() as hooks:
        given = [hooks.enter_context(inputs_of(layer)) for layer in layers]
        subject.model.model.backbone.model(subject.pixel_values(photo))
    return [inputs[0] for inputs in given]


def _sgfe_panels(subject: Subject, photo: Path) -> dict[str, Panels]:
    config, sgfe = subject.model.config, subject.model.model.encoder.aifi[0]
    with inputs_of(sgfe) as tokens:
        outputs = subject.model(subject.pixel_values(photo))
    pixels = subject.pixels(photo)
    chosen = cv2.resize(outputs.selected_tokens[0].numpy(), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    lit = (pixels * np.maximum(chosen, SKIPPED_BRIGHTNESS)[..., None]).astype(np.uint8)
    own, refills = config.token_refill, {}
    for config.token_refill in ("overwrite", "zero", "residual"):
        refills[f"{config.token_refill} refill"] = response(sgfe(tokens[0]))
    config.token_refill = own
    return {
        "sgfe.jpg": {"saliency": outputs.saliency[0].sigmoid().numpy(), "selected tokens": lit},
        "refill.jpg": refills,
    }


def _panels(subject: Subject, photo: Path) -> dict[str, Panels]:
    """What each figure shows of one model on one photo."""
    config = subject.model.config
    *_, s4, s5 = subject.model.model.backbone.model.encoder.stages
    after_blocks = s4.layers.get_submodule(config.s4_attention) if config.use_cafo else s5
    s2, before, after = _inputs_to([_s3_downsampling(subject), after_blocks, s5], subject, photo)
    at_s4 = {"S4": response(before)}
    if config.use_cafo:
        name = config.s4_attention.upper()
        at_s4 |= {f"S4 after {name}": response(after), f"what {name} changes": response(after - before)}
    at_s3 = {f"S3, {name}": response(layer(s2)) for name, layer in _downsamplers(subject).items()}
    return {"fadp.jpg": at_s3, "cafo.jpg": at_s4} | (_sgfe_panels(subject, photo) if config.use_sgfe else {})


def analyse_sorters(subjects: list[Subject], photos: list[Path]) -> tuple[Measures, dict[str, Figure]]:
    measured: dict[str, list[FrequencyMeasures]] = defaultdict(list)
    for subject in subjects:
        for photo in photos:
            (s2,) = _inputs_to([_s3_downsampling(subject)], subject, photo)
            for name, layer in _downsamplers(subject).items():
                measured[f"{subject.name}, {name}"].append(frequency_measures(layer, s2))

    sheets: dict[str, list[Panels]] = defaultdict(list)
    for photo in photos[:PICTURED]:
        rows: dict[str, Panels] = {}
        for subject in subjects:
            for figure, panels in _panels(subject, photo).items():
                row = rows.setdefault(figure, {"photo": subjects[0].pixels(photo)})
                row |= {f"{subject.name}\n{title}": picture for title, picture in panels.items()}
        for figure, row in rows.items():
            sheets[figure].append(row)
    return {name: mean_of(x) for name, x in measured.items()}, {name: sheet(x) for name, x in sheets.items()}
