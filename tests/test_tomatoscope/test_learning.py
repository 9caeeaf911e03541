"""Each model, from random weights, learns one small batch by heart."""

import numpy as np
import pytest
import torch
from helpers import overlaps
from training_helpers import fresh

from hf_models.tqvg.instances import draw_mask
from tomatoscope.tasks import TASKS
from tomatoscope.training.build import build_model
from tomatoscope.training.objectives import OBJECTIVES
from tomatoscope.training.optimizer import build_optimizer, rate_factor
from tomatoscope.training.recipe import Shape

pytestmark = pytest.mark.slow

SIDE = 64
# Enough for the loss to settle. Short of that, the outcome would hang on how each CPU rounds.
SETTINGS = {"sort": {"steps": 150, "learning_rate": 1e-3}, "grade": {"steps": 120, "learning_rate": 5e-4}}
# For each picture, its disc's class, colour, centre and radius.
DISCS = [(0, (0.9, 0.1, 0.1), (22, 24), 14), (2, (0.2, 0.7, 0.1), (42, 38), 17)]


def discs():
    y, x = np.indices((SIDE, SIDE)) + 0.5
    pictures, labels = [], []
    for label, colour, centre, radius in DISCS:
        mask = torch.tensor(np.hypot(x - centre[0], y - centre[1]) < radius)[None]
        pictures.append(torch.where(mask, torch.tensor(colour)[:, None, None], 0.3 + 0.1 * torch.rand(3, SIDE, SIDE)))
        box = torch.tensor([[*centre, 2 * radius, 2 * radius]]) / SIDE
        labels.append({"class_labels": torch.tensor([label]), "boxes": box, "masks": mask})
    return {"pixel_values": torch.stack(pictures), "labels": labels}


def fit(model, recipe, inputs, steps):
    optimizer = build_optimizer(model, recipe)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(recipe, step / steps))
    for _ in range(steps):
        model.train()(**inputs).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.max_grad_norm)
        optimizer.step(), schedule.step(), optimizer.zero_grad()


PAPERS_HEADS = {"class_specific": True, "box_loss": "smooth_l1", "mask_upsampling": "deconvolution"}
PAPERS_HEADS |= {"masks_on_refined_boxes": False, "proposals_by_level": True, "anchor_ratios": [0.5, 1.0, 2.0]}
PAPERS_HEADS |= {"use_boundary_loss": False, "sobel_divisor": 1.0, "edge_loss_weight": 0.1, "mask_loss_weight": 1.0}


@pytest.mark.parametrize(("name", "config"), [("sort", {}), ("grade", {}), ("grade", PAPERS_HEADS)])
def test_a_detector_learns_to_find_and_name_what_it_is_shown(name, config):
    torch.manual_seed(0)
    recipe, inputs, task = fresh(name, config, **SETTINGS[name]), discs(), TASKS[name]
    model = build_model(recipe, [None])
    fit(model, recipe, inputs, recipe.steps)
    with torch.no_grad():
        outputs = model.eval()(inputs["pixel_values"])
    for image, (label, _, (x, y), radius) in enumerate(DISCS):
        rows = {key: outputs[key][image].numpy() for key in task.output_names(model.config.to_dict())}
        best = task.decode(rows, list(task.labels), SIDE, SIDE, 0.02)[0]
        assert best.label == task.labels[label]
        assert overlaps([best.box], [[x - radius, y - radius, x + radius, y + radius]]) > 0.7
        if task.has_outlines:
            found, true = draw_mask(best.polygons, SIDE, SIDE) > 0, inputs["labels"][image]["masks"][0].numpy()
            assert (found & true).sum() / (found | true).sum() > 0.82  # the disc's box would give 0.79


def test_the_second_look_learns_where_the_damage_is(own_data):
    torch.manual_seed(0)
    recipe = fresh("look", shapes=[Shape(SIDE, 8)], learning_rate=0.003)
    model = build_model(recipe, [])
    batches = OBJECTIVES["look"].batches(recipe, [], own_data, model.config)
    inputs = batches.model_inputs(next(iter(batches)))
    fit(model, recipe, inputs, 25)
    labels = inputs["labels"]
    with torch.no_grad():
        lesions = model(**inputs).lesion_logits.view_as(labels["lesion"])
    on_skin = (labels["skin"] > 0.9) & (labels["trust"] == 1)[:, None, None]
    damaged, sound = lesions[on_skin & (labels["lesion"] == 1)], lesions[on_skin & (labels["lesion"] == 0)]
    assert len(damaged) and len(sound)
    assert (damaged[:, None] > sound).float().mean() > 0.95
