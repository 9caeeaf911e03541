"""Endless training batches. A batch is a few large tensors, which pass quickly from a worker to a GPU."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from datasets_scripts.synthesis.photometric import other_camera
from datasets_scripts.synthesis.scene import Scene

from ..inference.analyser import analyser_for
from .mining import mine_negatives
from .recipe import Recipe, Shape
from .scenes import SceneMaker

CACHE_BYTES = 8 * 10**9  # of decoded photos, shared among the workers
WAITING_BATCHES = 3  # a picture that is used again waits among this many batches' worth of others

Batch = dict[str, Any]


def as_pixel_values(photos: Tensor) -> Tensor:
    return photos.permute(0, 3, 1, 2) / 255


def process_count() -> int:
    """As torchrun announces it, before the processes have met."""
    return int(os.environ.get("WORLD_SIZE", 1))


class Batches(IterableDataset[Batch], ABC):
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.progress = torch.zeros(1).share_memory_()
        self.process = self.first_step = 0  # the trainer sets them

    @abstractmethod
    def samples(self, rng: np.random.Generator, size: int) -> list[Any]:
        """One new picture, `recipe.repeats` times over."""

    @abstractmethod
    def collate(self, samples: list[Any]) -> Batch: ...

    @abstractmethod
    def model_inputs(self, batch: Batch) -> dict[str, Any]:
        """The model's arguments, from a batch that is on its device."""

    def mine(self, model: Any) -> None:  # noqa: B027
        """Draws more of what fools this model."""

    def _shape(self, rng: np.random.Generator) -> Shape:
        # Weights move from their first to their last value over the middle of the run.
        shapes = self.recipe.shapes
        odds = np.array([np.interp(float(self.progress), (0.3, 0.6), shape.weight) for shape in shapes])
        return shapes[rng.choice(len(shapes), p=odds / odds.sum())]

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        if worker:
            cv2.setNumThreads(0)
        rng = np.random.default_rng([self.recipe.seed, self.process, self.first_step, worker.id if worker else 0])
        waiting: dict[int, list[Any]] = {}
        while True:
            shape = self._shape(rng)
            pool = waiting.setdefault(shape.size, [])
            while len(pool) < shape.batch * (WAITING_BATCHES if self.recipe.repeats > 1 else 1):
                pool += self.samples(rng, shape.size)
            yield self.collate([pool.pop(rng.integers(len(pool))) for _ in range(shape.batch)])


@dataclass
class Sample:
    pixels: np.ndarray
    instances: np.ndarray  # for each pixel, the id of the object seen there, or 0
    ids: np.ndarray  # each labelled object's; NO_OUTLINE if its mask is not known
    classes: np.ndarray
    boxes: np.ndarray  # centre x, centre y, width and height as shares of the picture
    single: bool

    def mirrored(self) -> "Sample":
        boxes = self.boxes * (-1, 1, 1, 1) + (1, 0, 0, 0)
        return Sample(cv2.flip(self.pixels, 1), cv2.flip(self.instances, 1), self.ids, self.classes, boxes, self.single)


NO_OUTLINE = -1


class SceneBatches(Batches):
    """For a detector. Without `labels`, the pictures alone."""

    def __init__(self, recipe: Recipe, maker: SceneMaker, labels: list[str], with_masks: bool) -> None:
        super().__init__(recipe)
        self.maker, self.with_masks = maker, with_masks
        self.classes = {label: index for index, label in enumerate(labels)}
        weights = np.array([source.weight for source in recipe.sources])
        self.mix = weights / weights.sum()

    def start_cache(self) -> None:
        worker = get_worker_info()
        self.maker.start_cache(CACHE_BYTES // (worker.num_workers if worker else 2) // process_count())

    def __iter__(self) -> Iterator[Batch]:
        self.start_cache()
        return super().__iter__()

    def mine(self, model: Any) -> None:
        for number, odds in self.maker.odds.items():
            miner = analyser_for(model, device=str(model.device))
            miner.max_tile_depth = 0  # a training window is one pass too
            odds.copy_(torch.from_numpy(mine_negatives(miner, self.maker.records[number])))

    def sample_of(self, scene: Scene, single: bool) -> Sample:
        size = len(scene.pixels)
        kept, corners = scene.visible() if self.classes else (np.zeros(0, int), np.zeros((0, 4)))
        outlined = ~np.isin(kept, scene.unoutlined) & (scene.owners is not None)
        return Sample(
            scene.pixels,
            np.zeros((size, size), np.int16) if scene.owners is None else scene.owners.view(np.int16),
            np.where(outlined, kept + 1, NO_OUTLINE),
            np.array([self.classes[scene.labels[index]] for index in kept], np.int64),
            np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]]) / size,
            single,
        )

    def under_another_camera(self, sample: Sample, rng: np.random.Generator) -> Sample:
        strength = self.recipe.camera
        return replace(sample, pixels=other_camera(sample.pixels, rng, strength)) if strength else sample

    def samples(self, rng: np.random.Generator, size: int) -> list[Sample]:
        number = int(rng.choice(len(self.mix), p=self.mix))
        plain = self.sample_of(self.maker.make(rng, number, size), self.recipe.sources[number].single)
        copies = [plain.mirrored() if copy % 2 else plain for copy in range(self.recipe.repeats)]
        return [self.under_another_camera(sample, rng) for sample in copies]

    def collate(self, samples: list[Sample]) -> Batch:
        batch: Batch = {
            "photos": torch.from_numpy(np.stack([x.pixels for x in samples])),
            "classes": torch.from_numpy(np.concatenate([x.classes for x in samples])),
            "boxes": torch.from_numpy(np.concatenate([x.boxes for x in samples], dtype=np.float32)),
            "counts": [len(x.classes) for x in samples],
            "single": [x.single for x in samples],
        }
        if self.with_masks:
            batch["instances"] = torch.from_numpy(np.stack([x.instances for x in samples]))
            batch["ids"] = torch.from_numpy(np.concatenate([x.ids for x in samples]).astype(np.int16))
        return batch

    def model_inputs(self, batch: Batch) -> dict[str, Any]:
        inputs: dict[str, Any] = {"pixel_values": as_pixel_values(batch["photos"])}
        if self.classes:
            rows = zip(
                *(batch[name].split(batch["counts"]) for name in ("classes", "boxes")), batch["single"], strict=True
            )
            inputs["labels"] = [{"class_labels": x, "boxes": boxes, "single": single} for x, boxes, single in rows]
        if self.with_masks:
            ids = batch["ids"][:, None, None].split(batch["counts"])
            for label, instances, own_ids in zip(inputs["labels"], batch["instances"], ids, strict=True):
                label["masks"] = instances == own_ids
        return inputs
