"""The runtimes on a tiny network, which converts at once."""

import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tomatoscope import Sorter
from tomatoscope.inference.runtimes import choice, compiled, cpu, cuda_graphs
from tomatoscope.inference.runtimes.choice import RuntimeOptions
from tomatoscope.inference.runtimes.lazy import LazyRuntime
from tomatoscope.inference.runtimes.network import Network

BATCH = np.random.default_rng(0).integers(256, size=(5, 16, 24, 3), dtype=np.uint8)
COMPILED = RuntimeOptions("cpu", "openvino", "fp32")


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 3)).eval()

    def forward(self, pixels):
        return {"logits": self.body(pixels).view(pixels.shape[0], 4, -1).mean(2)}


@pytest.fixture
def network(tmp_path, monkeypatch):
    monkeypatch.setenv("TOMATOSCOPE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "config.json").write_text("{}")
    return Network("tiny", tmp_path, MagicMock(side_effect=Tiny), (16, 24), ("logits",))


def assert_computes(runtime, batch=BATCH, tolerance=1e-5):
    wanted = Tiny()(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255)["logits"].detach()
    np.testing.assert_allclose([rows["logits"] for rows in runtime(batch)], wanted, atol=tolerance)


@pytest.mark.parametrize("runtime", ["openvino", "torch"])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_network_takes_batches_of_any_size(network, runtime, dynamic):
    run = LazyRuntime(replace(network, dynamic_batch=dynamic), RuntimeOptions("cpu", runtime))
    for size in (5, 1, 3):
        assert_computes(run, BATCH[:size])
    assert (run(BATCH[:0]), run.precision) == ([], "fp32")


def test_int8_is_close_and_prints_nothing(network, capfd):
    scoped = replace(network, int8_scope="Convolution", dynamic_batch=True)
    run = LazyRuntime(scoped, RuntimeOptions("cpu", precision="int8"))
    assert_computes(run, tolerance=0.01)
    assert run.precision == "int8"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("vnni", "bfloat16", "asked", "with_int8", "without_int8"),
    [
        (True, True, "auto", "int8", "half"),
        (True, True, "int8", "int8", "half"),
        (True, True, "fp32", "fp32", "fp32"),
        (True, False, "auto", "int8", "fp32"),
        (False, True, "auto", "fp32", "fp32"),  # ONEDNN_MAX_CPU_ISA does not hide bfloat16 from OpenVINO's list
    ],
)
def test_the_precision_suits_the_cpu(vnni, bfloat16, asked, with_int8, without_int8, network, monkeypatch):
    monkeypatch.setattr(cpu, "has_vnni", lambda: vnni)
    monkeypatch.setattr(cpu, "has_bfloat16", lambda: bfloat16)
    monkeypatch.setattr(compiled, "compile_network", MagicMock(return_value=b"a model"))
    monkeypatch.setattr(compiled.CompiledRuntime, "_requests", MagicMock())
    for scope, wanted in (("Convolution", with_int8), (None, without_int8)):
        halved = replace(network, int8_scope=scope, half_parts=("body",))
        assert compiled.CompiledRuntime(halved, asked).precision == wanted


def test_a_damaged_cache_is_rebuilt(network, tmp_path):
    for _ in range(2):
        assert_computes(LazyRuntime(network, COMPILED))
    assert network.load.call_count == 1
    (entry,) = (tmp_path / "cache").iterdir()
    whole = entry.read_bytes()
    for number, damaged in enumerate([whole[:500] + bytes(300) + whole[800:], whole[:-9], b""], start=2):
        entry.write_bytes(damaged)
        assert_computes(LazyRuntime(network, COMPILED))
        assert network.load.call_count == number


def test_a_full_disk_only_costs_time(network, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", MagicMock(side_effect=OSError(28, "No space left on device")))
    assert_computes(LazyRuntime(network, COMPILED))
    assert not list((tmp_path / "cache").iterdir())


def test_it_converts_under_the_modes_that_zerogpu_leaves(network):
    class Functions(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return func(*args, **kwargs or {})

    class Dispatches(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            return func(*args, **kwargs or {})

    run = LazyRuntime(network, COMPILED)
    with Functions(), Dispatches():
        run.start()
    assert_computes(run)


def test_threads_share_one_start(network):
    network.load.side_effect = lambda: time.sleep(0.1) or Tiny()
    run = LazyRuntime(network, RuntimeOptions("cpu", "torch"))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: run.start(), range(4)))) == network.load.call_count == 1


def test_vnni_is_found_only_where_openvino_uses_it():
    program = "from tomatoscope.inference.runtimes.cpu import has_vnni; print(has_vnni())"
    flags = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else pytest.skip("reads /proc/cpuinfo")
    for limit, wanted in (("ALL", "vnni" in flags), ("AVX2", False)):
        environment = os.environ | {"ONEDNN_MAX_CPU_ISA": limit}
        assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == f"{wanted}\n"


@pytest.fixture
def old_gpu(monkeypatch):
    """A GPU that is counted, and on which every kernel fails. Gives the mock of the calls that would start CUDA."""
    starts_cuda = MagicMock(side_effect=RuntimeError("CUDA error: no kernel image is available\nmore"))
    monkeypatch.setattr(choice.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", starts_cuda)
    monkeypatch.setattr(torch, "ones", starts_cuda)
    return starts_cuda


def test_a_gpu_that_pytorch_cannot_use_gives_way_to_the_cpu(old_gpu, caplog):
    assert RuntimeOptions().resolve() == choice.RuntimeChoice("cpu", "openvino", "auto")
    assert "no kernel image" in caplog.text
    with pytest.raises(ValueError, match="no device 'cuda'.*no kernel image"):
        RuntimeOptions("cuda").resolve()


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_cuda_is_not_started_before_the_first_photo(old_gpu, device):
    pickle.dumps(Sorter(device=device))
    assert choice.has_gpu()
    old_gpu.assert_not_called()


def test_cuda_graphs_are_captured_one_at_a_time_on_a_stream_of_their_device(monkeypatch):
    def capture(graph, stream, **options):
        captures.append((stream, cuda_graphs._RECORDING.locked()))
        return nullcontext()

    captures, cuda, pixels = [], MagicMock(graph=capture), torch.ones(2)
    monkeypatch.setattr(cuda_graphs.torch, "cuda", cuda)
    replayed = cuda_graphs.Replayed(torch.neg)
    replayed(pixels), replayed(pixels)
    cuda.Stream.assert_called_once_with(pixels.device)
    assert captures == [(cuda.Stream.return_value, True)]
    assert cuda.CUDAGraph.return_value.replay.call_count == 2
