"""Calibrating the grader's texture score on training fruit that is known to be sound or defective."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from datasets_scripts.cutouts import Cutout
from datasets_scripts.marks import add_calyx, add_defect
from datasets_scripts.photometric import other_camera
from hf_models.tqvg.grading import measure


class Member(NamedTuple):
    """One of the maps that are averaged, which steadies grades near a cut-off."""

    paints_covers: bool
    samples_per_group: int
    hidden_units: int
    penalty: float


MEMBERS = (Member(False, 330, 12, 2.0), Member(True, 500, 16, 3.0))


def _as_photographed(sprite: np.ndarray, rng: np.random.Generator, paint: bool) -> tuple[np.ndarray, list[np.ndarray]]:
    """The fruit's pixels and outline, perhaps smaller, partly covered and in other light."""
    shrink = rng.uniform(48, 130) / max(sprite.shape)
    if shrink < 1 and rng.random() < 0.5:
        sprite = cv2.resize(sprite, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    mask, pixels = sprite[..., 3] > 127, sprite[..., :3].copy()
    if rng.random() < 0.4:
        depth, edge = np.tensordot(rng.normal(size=2), np.indices(mask.shape), 1), rng.uniform(0.66, 0.88)
        covered, cut = np.quantile(depth[mask], [edge, edge + rng.uniform(-0.02, 0.05)])
        if paint:  # a leaf or a neighbour, whose edge the mask does not follow exactly
            leaf = rng.uniform((30, 70, 20), (110, 160, 80))
            pixels[depth > covered] = leaf if rng.random() < 0.7 else rng.uniform(0, 255, 3)
        mask &= depth < cut
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return other_camera(pixels, rng, 0.35), [max(contours, key=cv2.contourArea).reshape(-1, 2) + 0.5]


def _samples(
    cutouts: list[Cutout], member: Member, rim: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, bool]]:
    """Each source is drawn about equally. Painted defects and calyxes keep the source from giving the answer away."""
    groups: dict[tuple[str, str], list[Cutout]] = {}
    for cutout in cutouts:
        if cutout.ripeness:
            groups.setdefault((cutout.source, cutout.label), []).append(cutout)
    for (_, label), group in groups.items():
        count = min(
            member.samples_per_group * (2 if label == "defective" else 1), member.samples_per_group // 26 * len(group)
        )
        for index in rng.integers(len(group), size=count):
            sprite, sound = group[index].sprite, label != "defective"
            if sound and rng.random() < 0.14:
                sprite, sound = add_defect(sprite, rng), False
            if rng.random() < 0.15:
                sprite = add_calyx(sprite, rng)
            if measures := measure(*_as_photographed(sprite, rng, member.paints_covers), rim=rim):
                yield measures.skin.texture, sound


def _fit(cutouts: list[Cutout], member: Member, rim: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    rows, answers = zip(*_samples(cutouts, member, rim, np.random.default_rng(seed)), strict=True)
    measures, sound = torch.tensor(np.array(rows)), torch.tensor(answers, dtype=torch.float64)
    mean, spread = measures.mean(0), measures.std(0).clamp(min=1e-6)
    torch.manual_seed(seed)
    first, second = nn.Linear(len(mean), member.hidden_units).double(), nn.Linear(member.hidden_units, 1).double()
    optimizer = torch.optim.LBFGS(
        [*first.parameters(), *second.parameters()], max_iter=300, line_search_fn="strong_wolfe"
    )
    weights = torch.where(sound > 0, 0.5 / sound.mean(), 0.5 / (1 - sound.mean()))

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = second(first((measures - mean) / spread).tanh())[:, 0]
        total = F.binary_cross_entropy_with_logits(logits, sound, weights, reduction="sum")
        total = total + member.penalty * (first.weight.square().sum() + second.weight.square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    scaled = first.weight / spread
    return torch.vstack([scaled.T, first.bias - scaled @ mean]), torch.vstack([second.weight.T, second.bias])


def calibrate_texture(cutouts: list[Cutout], rim: int, seed: int = 0) -> list[list[list[float]]]:
    """`Calibration.texture_layers` for that `rim`. Fruit that is not labelled defective counts as sound."""
    firsts, seconds = zip(*(_fit(cutouts, member, rim, seed) for member in MEMBERS), strict=True)
    bias = torch.stack([layer[-1] for layer in seconds]).sum(0)
    # Halved, since the sigmoid of a logit is (tanh(logit / 2) + 1) / 2.
    last = torch.vstack([*(layer[:-1] for layer in seconds), bias]) / len(MEMBERS) / 2
    return [layer.detach().round(decimals=4).tolist() for layer in (torch.hstack(firsts), last)]
