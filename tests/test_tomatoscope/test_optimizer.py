import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from training_helpers import fresh

from tomatoscope.training import optimizer


class Types(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen |= {x.dtype for x in args if isinstance(x, torch.Tensor)}
        return func(*args, **kwargs or {})


def muon_step(monkeypatch, is_fast):
    """The change in a layer's weights, and the number types that it took."""
    monkeypatch.setattr(optimizer, "has_fast_bfloat16", lambda _: is_fast)
    torch.manual_seed(0)
    layer = torch.nn.Linear(48, 32)
    before, layer.weight.grad = layer.weight.detach().clone(), torch.randn(32, 48)
    with Types() as types:
        optimizer.build_optimizer(layer, fresh("sort", optimizer="muon")).step()
    return layer.weight.detach() - before, types.seen


def test_muon_takes_the_same_step_without_bfloat16_where_that_is_emulated(monkeypatch):
    (wanted, fast_types), (change, slow_types) = muon_step(monkeypatch, True), muon_step(monkeypatch, False)
    assert torch.bfloat16 in fast_types - slow_types
    assert float((change - wanted).norm() / wanted.norm()) == pytest.approx(0, abs=0.05)
