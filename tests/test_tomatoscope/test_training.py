import json
import math
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import assert_same_objects
from huggingface_hub import ModelCard
from PIL import Image
from training_helpers import TINY, as_file, fresh, history, losses, quick
from transformers import Dinov2Config, Dinov2Model

from datasets_scripts.readers import read_split, read_unlabelled
from datasets_scripts.records import Annotation, LabelledSet
from datasets_scripts.synthesis.scene import as_record
from tomatoscope import Grader, Sorter
from tomatoscope.hub.facts import read_facts
from tomatoscope.training import batches, run
from tomatoscope.training.build import build_model
from tomatoscope.training.mining import mine_negatives
from tomatoscope.training.norms import with_true_statistics
from tomatoscope.training.outlines import with_outlines
from tomatoscope.training.recipe import FCMAEStage, Shape, Source
from tomatoscope.training.run import train
from tomatoscope.training.scenes import SceneMaker
from tomatoscope.training.trainer import last_checkpoint

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "kind"), [("fine-tune-sorter", Sorter), ("fine-tune-grader", Grader)])
def test_fine_tuning_on_a_users_own_classes(name, kind, own_data, photo, tmp_path):
    out, said, recipe = tmp_path / "mine", [], quick(name, config={"image_size": 192})
    train(recipe, own_data, out, say=said.append)
    for file in ("curves.png", "precision_recall.png", "confusion.png", "predictions.jpg"):
        assert (out / file).stat().st_size > 1000
    assert ModelCard.load(out / "README.md").data.eval_results[0].dataset_name == "my-line"
    result = kind(out, 0.05, runtime="torch")(photo)
    assert result.objects
    assert set(result.counts) <= {"keep", "reject"}

    *summary, warning = said
    assert (out / "dataset.txt").read_text().splitlines() == summary
    kept = sum(item.label == "keep" for record in read_split(own_data, "train").records for item in record.objects)
    rows = [line.split() for line in summary]
    assert ["train", "val"] in rows and ["photos", "4", "2"] in rows
    assert ["class", "keep", str(kept)] in [row[:3] for row in rows]
    assert "ended at step 2" in warning
    with pytest.raises(ValueError, match="another seed"):
        train(replace(recipe, seed=1), own_data, out)


def test_known_classes_keep_what_they_learned(own_data, photo):
    data = read_split(own_data, "train")
    data.labels = ["soil_clod", "new", "defective", "unripe", "ripe"]
    model = build_model(quick("fine-tune-sorter"), [data])
    assert_same_objects(Sorter(model, device="cpu")(photo), Sorter(device="cpu", runtime="torch")(photo), iou=0.95)


def test_a_class_keeps_its_own_box_and_mask(own_data, tmp_path):
    recipe = fresh("grade", config={"class_specific": True})
    donor = build_model(recipe, [None])
    donor.save_pretrained(tmp_path)
    data = replace(read_split(own_data, "train"), labels=["green", "fully_ripened"])
    model = build_model(replace(recipe, start_from=str(tmp_path), sources=[Source(".")]), [data])
    for layer in ("box_head.deltas", "mask_head.logits"):
        old, new = (x.get_submodule(layer).weight.unflatten(0, (-1, 4)) for x in (donor, model))
        assert torch.equal(new, old[[0, 3, 1]])


def test_a_killed_run_resumes(own_data, tmp_path):
    out, recipe = tmp_path / "run", fresh("sort", steps=12, validations=4)
    arguments = ["train", as_file(recipe, tmp_path / "recipe.yaml"), "--data", own_data, "--out", out]
    with subprocess.Popen([sys.executable, "-m", "tomatoscope", *arguments]) as process:
        while not last_checkpoint(out) and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    done, saved = len(history(out)), int(last_checkpoint(out).name.split("-")[1])
    train(recipe, own_data, out)
    assert [row["step"] for row in history(out)[done:] if "loss" in row] == list(range(saved + 1, 13))
    weights = (out / "model.safetensors").read_bytes()
    train(recipe, own_data, out)
    assert (out / "model.safetensors").read_bytes() == weights


# The recipe.json of the last release's fine-tune-sorter, at a small size.
EARLIER_SOURCE = {"path": ".", "weight": 1.0, "unlabelled": False, "by_ripeness": False, "zoom": [0.8, 1.5]}
EARLIER_SOURCE |= {"turn": 30, "mosaic": 0.15, "paste": 0.0, "recoloured": 0.0, "marked": 0.0, "resurfaced": 0.0}
EARLIER_SOURCE |= {"single": False, "tiled": True, "mined": False}
EARLIER_RUN = {"task": "sort", "sources": [EARLIER_SOURCE], "shapes": [{"size": 128, "batch": 2, "weight": [1.0, 1.0]}]}
EARLIER_RUN |= {"checks": [], "preset": None, "start_from": "sg-rtdetr-nano", "config": {}, "composer": {}}
EARLIER_RUN |= {"camera": 0.6, "steps": 1, "minutes": None, "optimizer": "muon", "freeze_norms": True}
EARLIER_RUN |= {"learning_rate": 0.0006, "backbone_rate": 0.5, "weight_decay": 0.05, "max_grad_norm": 1.0}
EARLIER_RUN |= {"ema_decay": 0.99, "validations": 1, "seed": 0, "license": None}


def test_an_earlier_releases_run_goes_on_by_its_own_recipe(own_data, tmp_path):
    began = run.Recipe.from_dict(EARLIER_RUN)
    train(began, own_data, tmp_path)
    (tmp_path / "recipe.json").write_text(json.dumps(EARLIER_RUN | {"data": str(own_data.resolve())}))
    train(quick("fine-tune-sorter", optimizer="adamw", freeze_norms=False, steps=3), own_data, tmp_path)
    assert [row["step"] for row in history(tmp_path) if "loss" in row] == [1, 2, 3]

    before = build_model(began, [None]).state_dict()
    after = torch.load(last_checkpoint(tmp_path) / "resume.pt")["model"]
    moved = {name.split(".")[-1] for name in before if "backbone" in name and (before[name] != after[name]).any()}
    assert moved == {"weight", "bias", "scale"}  # its norms stayed frozen
    with pytest.raises(ValueError, match="another task"):
        train(quick("fine-tune-grader"), own_data, tmp_path)


def test_an_earlier_releases_grader_stays_non_commercial_when_its_run_goes_on(own_data, tmp_path):
    earlier = EARLIER_RUN | {"task": "grade", "start_from": "tqvg-atto", "freeze_norms": False}
    train(run.Recipe.from_dict(earlier), own_data, tmp_path)
    assert read_facts(tmp_path).license == "cc-by-4.0"
    (tmp_path / "recipe.json").write_text(json.dumps(earlier | {"data": str(own_data.resolve())}))
    train(quick("fine-tune-grader"), own_data, tmp_path)
    assert read_facts(tmp_path).license == "cc-by-nc-sa-4.0"


@pytest.mark.parametrize("task", ["sort", "grade"])
def test_a_run_that_diverges_says_so_and_leaves_no_weights(task, own_data, tmp_path):
    with pytest.raises(ValueError, match=r"diverged.*learning_rate from 1e\+30"):
        train(fresh(task, learning_rate=1e30, steps=3), own_data, tmp_path)
    assert not (tmp_path / "model.safetensors").exists()


def test_frozen_weights_stay_through_a_resumed_run(own_data, tmp_path):
    recipe, weights = fresh("sort", preset="nano-convnext", frozen=["*.dwconv.*"]), []
    for steps in (1, 3):
        train(replace(recipe, steps=steps), own_data, tmp_path)
        weights.append(torch.load(last_checkpoint(tmp_path) / "resume.pt")["model"])
    layer = "model.backbone.model.encoder.stages.2.layers.0."
    for name, stays in (("dwconv.weight", True), ("pwconv1.weight", False)):
        assert torch.equal(weights[0][layer + name], weights[1][layer + name]) == stays


def test_a_frozen_pattern_that_matches_nothing_is_refused(own_data, tmp_path):
    with pytest.raises(ValueError, match="'dwconv', which matches no weight"):
        train(fresh("sort", frozen=["dwconv"]), own_data, tmp_path)


@pytest.mark.parametrize("task", TINY)
def test_a_teacher_trains_with_each_objective_and_is_dropped(task, own_data, tmp_path):
    settings = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 56}
    Dinov2Model(Dinov2Config(**settings)).save_pretrained(tmp_path / "dino")
    recipe, projectors = fresh(task, teacher=str(tmp_path / "dino"), teacher_weight=1e4), []
    for steps in (1, 3):
        train(replace(recipe, steps=steps), own_data, tmp_path / "run")
        projectors.append(torch.load(last_checkpoint(tmp_path / "run") / "resume.pt")["teacher"]["projector.0.weight"])
    assert all(5e3 < loss < math.inf for loss in losses(tmp_path / "run"))
    assert 0 < (projectors[1] - projectors[0]).abs().max() < 3 * recipe.learning_rate  # resumed, and still learning
    _, report = run.OBJECTIVES[task].model_class.from_pretrained(tmp_path / "run", output_loading_info=True)
    assert not any(report.values())


def test_boxes_get_the_outlines_that_the_grader_draws(scene):
    true = as_record(scene, "photo.jpg", "")
    nowhere = Annotation("ripe", (0, 0, 30, 200))
    boxes = replace(true, objects=[*(replace(item, polygons=[]) for item in true.objects), nowhere])
    *objects, stray = with_outlines(Grader(device="cpu", runtime="torch"), LabelledSet([], [boxes])).records[0].objects
    assert not stray.has_mask
    pairs = [(item, wanted) for item, wanted in zip(objects, true.objects, strict=True) if item.has_mask]
    assert len(pairs) > len(objects) / 2
    assert all(item.box == wanted.box for item, wanted in pairs)
    ratios = [item.area(true.height, true.width) / wanted.area(true.height, true.width) for item, wanted in pairs]
    assert np.median(ratios) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("keep", [True, False])
def test_only_kept_outlines_teach_masks_on_a_set_of_boxes(keep, own_data, tmp_path):
    data = shutil.copytree(own_data, tmp_path / "boxes")
    for path in data.glob("*/annotations.json"):
        content = json.loads(path.read_text())
        content["annotations"] = [item | {"segmentation": []} for item in content["annotations"]]
        path.write_text(json.dumps(content))
    recipe = quick("fine-tune-grader", keep_outlines=keep, checks=[], weight_decay=0, shapes=[Shape(192, 2)])
    train(recipe, data, tmp_path / "run")
    after = torch.load(last_checkpoint(tmp_path / "run") / "resume.pt")["model"]["mask_head.logits.weight"]
    assert torch.equal(after, build_model(recipe, [None]).mask_head.logits.weight) != keep


def test_true_statistics_keep_the_outputs_and_suit_live_norms():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU()).eval()
    model.device, pixels = "cpu", 3 * torch.rand(8, 3, 32, 32)
    mended = with_true_statistics(model, pixels.split(4))
    for mode in (mended.eval, mended.train):
        torch.testing.assert_close(mode()(pixels), model(pixels), atol=1e-4, rtol=1e-4)


def test_mining_favours_the_photo_that_fools_the_model(photo, tmp_path):
    Image.new("RGB", (64, 64), "slategrey").save(tmp_path / "easy.png")
    shutil.copy(photo, tmp_path / "hard.jpg")
    easy, hard = mine_negatives(Sorter(device="cpu"), read_unlabelled(tmp_path).records)
    assert easy + hard == pytest.approx(1)
    assert hard > 10 * easy > 0


def test_a_run_draws_the_mined_photos_from_then_on(own_data, tmp_path, monkeypatch):
    drawn, load = [], SceneMaker.start_cache

    def without_cache(maker, size):
        load(maker, size)
        maker.load = lambda number, index: drawn.append(index) or maker._load(number, index)

    monkeypatch.setattr(SceneMaker, "start_cache", without_cache)
    monkeypatch.setattr(batches, "mine_negatives", lambda _, photos: np.eye(len(photos))[0])
    sources = [Source("train", unlabelled=True, mined=True)]
    train(fresh("sort", sources=sources, steps=10, shapes=[Shape(64, 3)]), own_data, tmp_path)
    assert set(drawn[:12]) != {0} and set(drawn[-12:]) == {0}


def test_two_processes_under_torchrun(own_data, tmp_path):
    stage = FCMAEStage(size=64, batch=2)
    recipe = as_file(fresh("grade", steps=None, minutes=0.01, fcmae=stage), tmp_path / "recipe.yaml")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    arguments = ["train", recipe, "--data", own_data, "--out", tmp_path / "run"]
    without_gpus = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [*launcher, "-m", "tomatoscope", *arguments]
    said = subprocess.check_output(command, stderr=subprocess.STDOUT, timeout=600, env=without_gpus)
    assert said.count(b"Checkpoint and report") == said.count(b"Pretraining the backbone") == 1
    assert len(list(last_checkpoint(tmp_path / "run").glob("rng_state_*.pth"))) == 2
    assert (tmp_path / "run" / "README.md").exists()


def test_an_fcmae_stage_learns_and_starts_the_grader(own_data, tmp_path):
    stage = FCMAEStage(epochs=25, size=64, batch=4)
    recipe = fresh("grade", sources=[Source(".")], whole_photos=True, steps=None, epochs=1, fcmae=stage)
    train(replace(recipe, learning_rate=1e-9), own_data, tmp_path)
    pretraining = losses(tmp_path / "fcmae")
    assert (len(pretraining), len(losses(tmp_path))) == (25, 2)
    assert sum(pretraining[-5:]) < sum(pretraining[:5])
    first, second = (
        run.OBJECTIVES[task].model_class.from_pretrained(folder).backbone.state_dict()
        for task, folder in (("fcmae", tmp_path / "fcmae"), ("grade", tmp_path))
    )
    torch.testing.assert_close(first, second)
