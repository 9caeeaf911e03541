"""Calibrating the grader's texture score on training fruit that is known to be sound or defective."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from datasets_scripts.cutouts import Cutout
from datasets_scripts.photometric import other_camera
from datasets_scripts.render import add_calyx, add_defect
from hf_models.tqvg.grading import measure

SAMPLES_PER_GROUP = 330
HIDDEN_UNITS = 12
PENALTY = 2.0


def _as_photographed(sprite: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """The fruit's pixels and outline, perhaps smaller, partly covered and in other light."""
    shrink = rng.uniform(48, 130) / max(sprite.shape)
    if shrink < 1 and rng.random() < 0.5:
        sprite = cv2.resize(sprite, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    mask = sprite[..., 3] > 127
    if rng.random() < 0.35:
        depth = np.tensordot(rng.normal(size=2), np.indices(mask.shape), 1)
        mask &= depth < np.quantile(depth[mask], rng.uniform(0.68, 0.9))
    pixels = np.ascontiguousarray(sprite[..., :3])
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return other_camera(pixels, rng, 0.35), [max(contours, key=cv2.contourArea).reshape(-1, 2) + 0.5]


def _samples(cutouts: list[Cutout], rng: np.random.Generator) -> Iterator[tuple[np.ndarray, bool]]:
    """Each source is drawn about equally. Painted defects and calyxes keep the source from giving the answer away."""
    groups: dict[tuple[str, str], list[Cutout]] = {}
    for cutout in cutouts:
        if cutout.ripeness:
            groups.setdefault((cutout.source, cutout.label), []).append(cutout)
    for (_, label), group in groups.items():
        count = min(SAMPLES_PER_GROUP * (2 if label == "defective" else 1), 12 * len(group))
        for index in rng.integers(len(group), size=count):
            sprite, sound = group[index].sprite, label != "defective"
            if sound and rng.random() < 0.14:
                sprite, sound = add_defect(sprite, rng), False
            if rng.random() < 0.15:
                sprite = add_calyx(sprite, rng)
            if measures := measure(*_as_photographed(sprite, rng)):
                yield measures.skin.texture, sound


def calibrate_texture(cutouts: list[Cutout], seed: int = 0) -> list[list[list[float]]]:
    """`Calibration.texture_layers`. Fruit that is not labelled defective counts as sound."""
    rows, answers = zip(*_samples(cutouts, np.random.default_rng(seed)), strict=True)
    measures, sound = torch.tensor(np.array(rows)), torch.tensor(answers, dtype=torch.float64)
    mean, spread = measures.mean(0), measures.std(0).clamp(min=1e-6)
    torch.manual_seed(seed)
    first, second = nn.Linear(len(mean), HIDDEN_UNITS).double(), nn.Linear(HIDDEN_UNITS, 1).double()
    optimizer = torch.optim.LBFGS(
        [*first.parameters(), *second.parameters()], max_iter=300, line_search_fn="strong_wolfe"
    )
    weights = torch.where(sound > 0, 0.5 / sound.mean(), 0.5 / (1 - sound.mean()))

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = second(first((measures - mean) / spread).tanh())[:, 0]
        total = F.binary_cross_entropy_with_logits(logits, sound, weights, reduction="sum")
        total = total + PENALTY * (first.weight.square().sum() + second.weight.square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    scaled = first.weight / spread
    # The sigmoid of a logit is (tanh(logit / 2) + 1) / 2.
    layers = [torch.vstack([scaled.T, first.bias - scaled @ mean]), torch.vstack([second.weight.T, second.bias]) / 2]
    return [layer.detach().round(decimals=4).tolist() for layer in layers]
