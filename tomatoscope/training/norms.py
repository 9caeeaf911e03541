"""Training with frozen batch norms, which spares a small batch their noise."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn


def freeze_norms(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


@torch.no_grad()
def with_true_statistics(model: Any, pictures: Iterable[Tensor]) -> Any:
    """A copy that computes the same, but whose norms hold the real means and variances of their inputs.

    Frozen statistics go stale as the weights move. Whoever then trains with live norms would start from a broken model.
    """
    model = copy.deepcopy(model).eval()
    moments: dict[Any, list[Tensor]] = defaultdict(list)

    def record(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        moments[norm].append(torch.stack([inputs[0].mean((0, 2, 3)), inputs[0].square().mean((0, 2, 3))]))

    hooks = [x.register_forward_pre_hook(record) for x in model.modules() if isinstance(x, nn.BatchNorm2d)]
    for batch in pictures:
        model(batch.to(model.device))
    for hook in hooks:
        hook.remove()
    for norm, rows in moments.items():
        mean, square = torch.stack(rows).mean(0)
        variance = (square - mean**2).clamp(min=0)
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        norm.bias += gain * (mean - norm.running_mean)
        norm.weight.copy_(gain * (variance + norm.eps).sqrt())
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
    return model
