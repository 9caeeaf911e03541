"""What only a CUDA GPU can show."""

import json

import pytest
import torch
from helpers import assert_same_objects
from training_helpers import fresh

from tomatoscope.checkpoint import SHIPPED
from tomatoscope.inference.analyser import analyser_for
from tomatoscope.training.recipe import Check, Source
from tomatoscope.training.run import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("name", SHIPPED.values())
def test_a_gpu_agrees_with_the_cpu_on_each_replay(name, photo, scene):
    gpu, cpu = analyser_for(name), analyser_for(name, device="cpu", runtime="torch")
    assert gpu.runtime.choice.device == "cuda"
    for source in (photo, scene.pixels[::-1].copy(), photo):
        assert_same_objects(gpu(source), cpu(source), cpu.threshold)


@pytest.mark.parametrize("task", ["sort", "grade"])
def test_a_run_on_a_gpu_resumes_and_opens_on_the_cpu(task, own_data, tmp_path):
    for steps in (2, 4):
        train(fresh(task, sources=[Source(".")], checks=[Check(".")], steps=steps), own_data, tmp_path, "cuda")
    history = [json.loads(line) for line in (tmp_path / "history.jsonl").read_text().splitlines()]
    assert [row["step"] for row in history if "loss" in row] == [1, 2, 3, 4]
    assert set(analyser_for(tmp_path, device="cpu", runtime="torch").checkpoint.labels) == {"keep", "reject"}
