import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import DATA, assert_same_objects
from safetensors.numpy import load_file, save_file
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import ConvNextBackbone, ConvNextConfig

from hf_models.tqvg.incepconv import IncepConvV2
from tomatoscope import Sorter
from tomatoscope.checkpoint import PRETRAINED, SHIPPED
from tomatoscope.inference.analyser import analyser_for
from tomatoscope.inference.passes import decode, detector_of, prepare
from tomatoscope.inference.runtimes.cpu import ov
from tomatoscope.inference.runtimes.cuda_graphs import WithoutHost
from tomatoscope.inference.runtimes.export import write_graphs
from tomatoscope.inference.runtimes.folding import fold
from tomatoscope.media.photos import open_photo

each_model = pytest.mark.parametrize("name", SHIPPED.values())


@pytest.mark.slow
@each_model
def test_every_runtime_agrees_with_pytorch(name, photo):
    pytorch = analyser_for(name, device="cpu", runtime="torch")
    agrees = partial(assert_same_objects, reference=pytorch(photo), threshold=pytorch.threshold)
    agrees(analyser_for(name, device="cpu", precision="fp32")(photo), iou=0.99, slack=0.01)
    agrees(analyser_for(name, device="cpu", precision="int8")(photo))
    agrees(analyser_for(name, device="cpu", runtime="torch", precision="half")(photo))


@pytest.mark.slow
@each_model
def test_int8_agrees_on_a_cpu_without_vnni(name, photo, tmp_path):
    command = [sys.executable, "-m", "tomatoscope", "export", name, "--int8", "--out", tmp_path]
    written = subprocess.check_output(command, text=True).splitlines()
    assert sorted(map(Path, written)) == sorted(tmp_path.iterdir())  # and no progress bars
    nodes = ov.Core().read_model(tmp_path / "model.xml").get_ops()
    weights = [x.data for x in nodes if x.get_type_name() == "Constant" and x.get_element_type() == ov.Type.i8]
    assert 2 * 255 * max(np.abs(x.astype(int)).max() for x in weights) < 2**15  # what such a CPU adds in 16 bits
    reference = analyser_for(name, device="cpu", runtime="torch")
    np.save(tmp_path / "batch.npy", batch := prepare(reference.checkpoint, open_photo(photo).pixels)[None])
    program = """import numpy as np
from tomatoscope.inference.runtimes.cpu import ov
model = ov.Core().compile_model("model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
np.savez("outputs.npz", *(rows[0] for rows in model(np.load("batch.npy")).to_tuple()))"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    (exact,) = reference.runtime(batch)
    outputs = dict(zip(exact, np.load(tmp_path / "outputs.npz").values(), strict=True))
    found, wanted = (decode(reference.checkpoint, rows, 500, 500, reference.threshold) for rows in (outputs, exact))
    assert_same_objects(SimpleNamespace(objects=found), SimpleNamespace(objects=wanted), reference.threshold)


@pytest.mark.parametrize(
    "build",
    [
        partial(IncepConvV2, (1, 1), (16, 24), "sum"),
        partial(IncepConvV2, (1, 1), (16, 24), "split"),
        partial(ConvNextBackbone, ConvNextConfig(num_stages=2, depths=[1, 1], hidden_sizes=[16, 24])),
    ],
)
def test_folding_keeps_the_backbones_maps(build):
    torch.manual_seed(0)
    backbone, pixels = build(), torch.rand(2, 3, 64, 96)
    for parameter in backbone.parameters():
        parameter.data.normal_(std=0.3)
    wanted = backbone(pixels)
    torch.testing.assert_close(fold(backbone)(pixels), wanted, atol=1e-4, rtol=1e-4)
    assert not any(isinstance(module, torch.nn.Linear) for module in backbone.modules())


def test_the_sorter_can_be_recorded_without_the_host(photo):
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            used.add(func.overloadpacket.__name__)
            return func(*args, **kwargs or {})

    def run():
        used.clear()
        with torch.no_grad(), Recorder():
            return sorter.runtime.start().model(batch)

    sorter, used = Sorter(device="cpu", runtime="torch"), set()
    batch = torch.from_numpy(prepare(sorter.checkpoint, open_photo(photo).pixels)[None])
    host = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "equal", "lift_fresh", "scalar_tensor"}
    wanted = run()
    assert used & host
    with WithoutHost():
        torch.testing.assert_close(run(), wanted)
    assert not used & host


@pytest.mark.slow
@each_model
def test_exports_agree_on_a_batch_with_an_empty_photo(name, photo, tmp_path):
    reference = analyser_for(name, device="cpu", runtime="torch")
    checkpoint, real = reference.checkpoint, sorted(DATA.glob("piles/val/images/*.jpg"))
    pictures = [
        open_photo(photo).pixels,
        np.full((64, 64, 3), 90, np.uint8),
        open_photo(real[0] if real else photo).pixels,
    ]
    batch = np.stack([prepare(checkpoint, pixels) for pixels in pictures])
    write_graphs(detector_of(checkpoint), tmp_path, batch=3)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    names = [output.name for output in session.get_outputs()]
    compiled = ov.Core().compile_model(tmp_path / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(batch)
    wanted = [decode(checkpoint, rows, 500, 500, reference.threshold) for rows in reference.runtime(batch)]
    assert [bool(found) for found in wanted] == [True, False, True]
    for outputs in (session.run(names, {"photos": batch}), [compiled[name] for name in names]):
        for rows, objects in zip(zip(*outputs, strict=True), wanted, strict=True):
            found = decode(checkpoint, dict(zip(names, rows, strict=True)), 500, 500, reference.threshold)
            np.testing.assert_allclose([x.box for x in found], [x.box for x in objects], atol=0.6)


@pytest.mark.slow
def test_the_cache_survives_concurrent_starts_and_follows_the_weights(photo, tmp_path, monkeypatch):
    monkeypatch.setenv("TOMATOSCOPE_CACHE", str(tmp_path / "cache"))
    program = f"""import sys, tomatoscope
count = len(tomatoscope.Sorter(device="cpu", precision="fp32")({str(photo)!r}).objects)
print(count, "torch" in sys.modules, sys.modules["openvino_telemetry"])"""
    first = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    answers = {process.communicate()[0].split()[0] for process in first}
    count, used_torch, telemetry = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (answers, used_torch, telemetry) == ({count}, "False", "None")
    assert len(os.listdir(tmp_path / "cache")) == 2  # the detector and the second look

    changed = shutil.copytree(PRETRAINED / SHIPPED["sort"], tmp_path / "changed")
    weights = load_file(changed / "model.safetensors")
    weights = {name: value - 30 * ("class_embed" in name and "bias" in name) for name, value in weights.items()}
    save_file(
        {name: np.asarray(value) for name, value in weights.items()}, changed / "model.safetensors", {"format": "pt"}
    )
    assert int(count) > 0 == len(Sorter(changed, device="cpu", precision="fp32")(photo).objects)
