import os
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import DATA, assert_same_objects
from safetensors.numpy import load_file, save_file

from datasets_scripts.photos import open_photo
from tomatoscope import Sorter
from tomatoscope.analyser import analyser_for
from tomatoscope.checkpoint import PRETRAINED, SHIPPED
from tomatoscope.passes import decode, prepare
from tomatoscope.runtimes.compiled import ov
from tomatoscope.runtimes.export import export

each_model = pytest.mark.parametrize("name", SHIPPED.values())


@each_model
def test_every_runtime_agrees_with_pytorch(name, photo):
    reference = analyser_for(name, device="cpu", runtime="torch")(photo)
    assert_same_objects(analyser_for(name, device="cpu", precision="fp32")(photo), reference, iou=0.99)
    assert_same_objects(analyser_for(name, device="cpu")(photo), reference)
    assert_same_objects(analyser_for(name, device="cpu", runtime="torch", precision="half")(photo), reference)


def test_int8_agrees(sorter, photo):
    assert_same_objects(Sorter(precision="int8")(photo), sorter(photo), iou=0.85)


@each_model
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_agrees_on_each_replay(name, photo, scene):
    gpu, cpu = analyser_for(name), analyser_for(name, device="cpu", precision="fp32")
    assert gpu.choice.device == "cuda"
    for source in (photo, scene.pixels[::-1].copy(), photo):
        assert_same_objects(gpu(source), cpu(source))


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
    export(checkpoint, tmp_path, batch=3)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    names = [output.name for output in session.get_outputs()]
    compiled = ov.Core().compile_model(tmp_path / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(batch)
    wanted = [decode(checkpoint, rows, 500, 500, reference.threshold) for rows in reference.runtime(batch)]
    assert [bool(found) for found in wanted] == [True, False, True]
    for outputs in (session.run(names, {"photos": batch}), [compiled[name] for name in names]):
        for rows, objects in zip(zip(*outputs, strict=True), wanted, strict=True):
            found = decode(checkpoint, dict(zip(names, rows, strict=True)), 500, 500, reference.threshold)
            np.testing.assert_allclose([x.box for x in found], [x.box for x in objects], atol=0.6)


def test_the_cache_survives_concurrent_starts_and_follows_the_weights(photo, tmp_path, monkeypatch):
    monkeypatch.setenv("TOMATOSCOPE_CACHE", str(tmp_path / "cache"))
    program = f"""import sys, tomatoscope
count = len(tomatoscope.Sorter(device="cpu")({str(photo)!r}).objects)
print(count, "torch" in sys.modules, sys.modules["openvino_telemetry"])"""
    first = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    answers = {process.communicate()[0].split()[0] for process in first}
    count, used_torch, telemetry = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (answers, used_torch, telemetry) == ({count}, "False", "None")
    assert len(os.listdir(tmp_path / "cache")) == 1

    changed = shutil.copytree(PRETRAINED / SHIPPED["sort"], tmp_path / "changed")
    weights = load_file(changed / "model.safetensors")
    weights = {name: value - 30 * ("class_embed" in name and "bias" in name) for name, value in weights.items()}
    save_file(
        {name: np.asarray(value) for name, value in weights.items()}, changed / "model.safetensors", {"format": "pt"}
    )
    assert int(count) > 0 == len(Sorter(changed, device="cpu")(photo).objects)
