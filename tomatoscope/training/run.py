"""A whole training run: read, build, train or resume, and write the report."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from ..evaluation.detections import evaluate
from ..inference.analyser import analyser_for
from .build import build_model, starting_folder
from .epochs import steps_of_epochs
from .materials import Materials
from .objectives import OBJECTIVES
from .outlines import with_outlines
from .recipe import FCMAEStage, Recipe, Shape, Source
from .report import write_report
from .trainer import RecipeTrainer, Supervisor, last_checkpoint

RUN_FILE = "recipe.json"
RUN_FORMAT = 2
BUDGET = ("epochs", "steps", "minutes")
FEW_STEPS = 100
FCMAE_FOLDER = "fcmae"
# A run inherits the licence of its start. These starts of an earlier release had that of another shipped model.
EARLIER_STARTS: dict[str | None, str] = {"tqvg-atto": "tqvg-atto-laboro"}


def _as_json(recipe: Recipe) -> dict[str, Any]:
    return dict(json.loads(json.dumps(asdict(recipe))))


def _described(recipe: Recipe, data: Path, classes: dict[str, str]) -> dict[str, Any]:
    return _as_json(recipe) | {"data": str(data.resolve()), "classes": classes, "format": RUN_FORMAT}


def settled_recipe(out: Path, recipe: Recipe, data: Path, classes: dict[str, str]) -> Recipe:
    """The recipe to train by. An output folder belongs to one run, and only the budget may change when it resumes.

    A run that an earlier release began goes on by its own recipe, since the built-in ones have changed.
    """
    if not (out / RUN_FILE).is_file():
        if any(out.glob("*.safetensors")) or (out / "README.md").exists() or (out / "config.json").exists():
            raise ValueError(f"{out} holds files that training would overwrite; train into a new folder.")
        return recipe
    if not last_checkpoint(out):
        return recipe
    stored = json.loads((out / RUN_FILE).read_bytes())
    wanted = _described(recipe, data, classes)
    is_earlier = stored.get("format") != RUN_FORMAT
    began = Recipe.from_dict({key: value for key, value in stored.items() if key not in ("data", "classes", "format")})
    stored |= _as_json(began)  # a setting that it lacks has its default
    for key in ("task", "data") if is_earlier else wanted:
        if key not in BUDGET and stored[key] != wanted[key]:
            raise ValueError(f"{out} holds a run with another {key}; train into a new folder.")
    if not is_earlier:
        return recipe
    start = EARLIER_STARTS.get(began.start_from, began.start_from)
    return replace(began, start_from=start, epochs=recipe.epochs, steps=recipe.steps, minutes=recipe.minutes)


def _claim(out: Path, description: dict[str, Any]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    draft = (out / RUN_FILE).with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(description, indent=2), encoding="utf-8")
    draft.replace(out / RUN_FILE)


def _validation(materials: Materials) -> Callable[[Any], dict[str, float]]:
    def validate(average: Any) -> dict[str, float]:
        scores = {}
        for check, name, photos in materials.checks:
            figures = evaluate(analyser_for(average, device=str(average.device)), photos, check.class_blind, alone=True)
            metric = check.metric or ("mask_map" if "mask_map" in figures else "map")
            scores[f"{name} {metric}"] = figures.get(metric, 0.0)
        return scores

    return validate


def _fcmae_recipe(recipe: Recipe, stage: FCMAEStage) -> Recipe:
    return Recipe(
        task="fcmae",
        preset=recipe.preset,
        start_from=recipe.start_from,
        config=recipe.config | {"image_size": stage.size},
        shapes=[Shape(stage.size, stage.batch)],
        sources=[Source(x.path, x.weight, x.unlabelled, zoom=(1.0, 2.5)) for x in recipe.sources],
        composer=recipe.composer,
        camera=0,
        epochs=recipe.epochs and stage.epochs,
        steps=recipe.steps,
        minutes=recipe.minutes,
        learning_rate=stage.learning_rate,
        validations=1,
        seed=recipe.seed,
    )


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    device: str = "auto",
    classes: dict[str, str] | None = None,
    say: Callable[[str], None] = print,
) -> None:
    """Leaves the best checkpoint and its report in `out`. Called again, it resumes. `classes` renames the data's."""
    recipe.check()
    classes = classes or {}
    recipe = settled_recipe(out, recipe, data, classes)
    materials = Materials.read(recipe, data, classes)
    for line in materials.summary():
        say(line)
    description = _described(recipe, data, classes)
    if recipe.fcmae:
        folder = out / FCMAE_FOLDER
        if not last_checkpoint(out):
            say("Pretraining the backbone by FCMAE.")
            stage = settled_recipe(folder, _fcmae_recipe(recipe, recipe.fcmae), data, classes)
            _fit(stage, replace(materials, checks=[]), data, folder, device, _described(stage, data, classes))
        recipe = replace(recipe, start_from=str(folder))
    steps = _fit(recipe, materials, data, out, device, description)
    if steps is not None and steps < FEW_STEPS:
        say(
            f"The budget ended at step {steps}, and a model needs hundreds of steps to learn. "
            "Run the same command with a larger --minutes or --steps to go on."
        )
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def _fit(
    recipe: Recipe, materials: Materials, data: Path, out: Path, device: str, description: dict[str, Any]
) -> int | None:
    """One stage of a run. The process that writes the report returns the number of steps."""
    objective, resume = OBJECTIVES[recipe.task], last_checkpoint(out)
    if recipe.epochs:
        steps = steps_of_epochs(recipe, recipe.epochs, materials.sets)
        recipe = replace(recipe, steps=min(steps, recipe.steps or steps))
    set_seed(recipe.seed)
    model = objective.model_class.from_pretrained(resume) if resume else build_model(recipe, materials.sets)
    if not resume:
        _claim(out, description)
    summary = "\n".join(materials.summary(whole=True)) + "\n"
    (out / "dataset.txt").write_text(summary, encoding="utf-8", errors="replace")

    sets = materials.sets
    if recipe.keep_outlines and (start := starting_folder(recipe)):
        grader = analyser_for(start, device=device)
        sets = [dataset and with_outlines(grader, dataset) for dataset in sets]
    batches = objective.batches(recipe, sets, data, model.config)
    supervisor = Supervisor(recipe, model, batches, out, _validation(materials))
    trainer = RecipeTrainer(supervisor, device)
    trainer.train(resume_from_checkpoint=str(resume) if resume else None)
    trainer.accelerator.wait_for_everyone()  # until the best weights are written
    if not trainer.state.is_world_process_zero:
        return None
    write_report(out, recipe, materials, supervisor.progress.seconds / 60, trainer.state.global_step, device)
    return int(trainer.state.global_step)
