"""The optimizer and the learning rate's schedule."""

import math
from fnmatch import filter as matching
from typing import Any

import torch
from timm.optim import Muon
from torch import nn
from torch.overrides import TorchFunctionMode

from ..inference.runtimes.precision import has_fast_bfloat16
from .recipe import Recipe

WARM_UP = 0.02  # of the run
FIRST_RATE = 0.02  # of the learning rate
MOMENTUM = 0.9
BETAS = (0.9, 0.99)
NARROWEST_MATRIX = 16  # Muon leaves anything narrower, such as a predictor or a depthwise kernel, to AdamW


class WithoutBfloat16(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs or {})


class Float32Muon(Muon):
    """timm multiplies Muon's matrices in bfloat16. A device that has to emulate it would take seconds a step."""

    def step(self, closure: Any = None) -> Any:
        with WithoutBfloat16():
            return super().step(closure)


def rate_factor(recipe: Recipe, share: float) -> float:
    """The share of the learning rate at a share of the run: a linear warm-up, a plateau, then a cosine."""
    decayed = min(max(share - recipe.decay_after, 0) / (1 - recipe.decay_after), 1)
    cosine = (1 + math.cos(math.pi * decayed)) / 2
    return min(1.0, FIRST_RATE + share / WARM_UP) * (recipe.final_rate + (1 - recipe.final_rate) * cosine)


def freeze_weights(model: nn.Module, patterns: list[str]) -> None:
    parameters = dict(model.named_parameters())
    for pattern in patterns:
        if not (names := matching(parameters, pattern)):
            raise ValueError(f"The recipe's frozen has {pattern!r}, which matches no weight of the model.")
        for name in names:
            parameters[name].requires_grad_(False)


def build_optimizer(model: nn.Module, recipe: Recipe, teacher: nn.Module | None = None) -> torch.optim.Optimizer:
    muon = recipe.optimizer == "muon"
    members: dict[tuple[bool, bool, bool], list[torch.Tensor]] = {}
    for name, parameter in (*model.named_parameters(), *(teacher.named_parameters() if teacher else ())):
        matrix = muon and min(parameter.shape[:2], default=0) >= NARROWEST_MATRIX and parameter.dim() > 1
        members.setdefault(("backbone." in name, parameter.dim() > 1, matrix), []).append(parameter)
    groups = [
        {
            "params": parameters,
            "lr": recipe.learning_rate * (recipe.backbone_rate if backbone else 1),
            "weight_decay": recipe.weight_decay * decays,
            "use_muon": matrix,
        }
        for (backbone, decays, matrix), parameters in sorted(members.items())
    ]
    match recipe.optimizer:
        case "muon":
            kind = Muon if has_fast_bfloat16(next(model.parameters()).device) else Float32Muon
            return kind(groups, nesterov=True, betas=BETAS)
        case "adam":
            return torch.optim.Adam(groups, foreach=True)
        case "sgd":
            return torch.optim.SGD(groups, momentum=MOMENTUM, foreach=True)
    return torch.optim.AdamW(groups, betas=BETAS, foreach=True)
