"""What a recipe's `task` trains. An `Objective` is to training what a `Task` is to inference."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from datasets_scripts.records import LabelledSet
from datasets_scripts.synthesis.crops import CropMaker
from hf_models.tqvg.anchors import kmeans_anchors
from hf_models.tqvg.configuration_second_look import SecondLookConfig
from hf_models.tqvg.configuration_tqvg import BACKBONES
from hf_models.tqvg.modeling_fcmae import TQVGForMaskedImageModeling
from hf_models.tqvg.modeling_second_look import SecondLookModel

from ..inference.analyser import Sorter
from ..tasks import GRADE, SORT, Task
from .batches import Batches, SceneBatches
from .crop_batches import CropBatches
from .epochs import EpochBatches
from .materials import build_composer
from .mining import find_look_alikes
from .recipe import Recipe
from .scenes import SceneMaker
from .teacher import LookTeacher, Teacher
from .warm_start import reset_neck, start_convnext, start_incepconv, start_mobilenet, start_resnet, start_resnet50

Sets = list[LabelledSet | None]  # each source's photos; None for composed piles
BOXES_PER_ANCHOR = 10  # with fewer, the preset's anchors stay


class Objective(ABC):
    task: Task | None = None  # the job that the trained model does by itself, if it has one
    config_class: Any
    model_class: Any
    start_types: tuple[str, ...]  # the model types whose checkpoints a run can start from
    half_parts: tuple[str, ...]
    half_on_cpu = True

    def fit_config(self, config: Any, recipe: Recipe, sets: Sets, is_trained: bool) -> None:  # noqa: B027
        """Sets what depends on the data."""

    def save(self, model: Any, folder: Path) -> None:
        model.save_pretrained(folder)

    @abstractmethod
    def start_fresh(self, model: Any, backbone: str | None) -> None:
        """Readies a new model, from a timm `backbone` if there is one."""

    @abstractmethod
    def batches(self, recipe: Recipe, sets: Sets, data: Path, config: Any) -> Batches: ...

    @abstractmethod
    def teacher(self, name: str, weight: float, model: Any) -> Teacher: ...


class Detecting(Objective):
    by_ripeness: bool  # whether composed fruit is labelled by ripeness, not by sorting class

    def __init__(self, task: Task) -> None:
        self.task, self.with_masks = task, task.has_outlines
        self.config_class, self.model_class, self.processor_class = task.classes()
        self.start_types, self.half_parts = task.warm_start_types, task.half_parts

    def save(self, model: Any, folder: Path) -> None:
        """With the image processor that its configuration asks for."""
        model.save_pretrained(folder)
        side = model.config.image_size
        self.processor_class(size={"height": side, "width": side}).save_pretrained(folder)

    def batches(self, recipe: Recipe, sets: Sets, data: Path, config: Any) -> Batches:
        composer = build_composer(recipe.composer, data, self.by_ripeness)
        labels = list(config.id2label.values()) if self.task else []
        maker = SceneMaker(recipe.sources, sets, composer, config.image_size)
        return (EpochBatches if recipe.whole_photos else SceneBatches)(recipe, maker, labels, self.with_masks)


class Sorting(Detecting):
    by_ripeness = False

    def start_fresh(self, model: Any, backbone: str | None) -> None:
        reset_neck(model)
        if backbone:
            start = start_convnext if model.config.backbone_config.model_type == "convnext" else start_resnet
            start(model.model.backbone.model, backbone)

    def teacher(self, name: str, weight: float, model: Any) -> Teacher:
        return Teacher(name, weight, model.model.backbone.model, sum(model.config.encoder_in_channels[-2:]))


class Grading(Detecting):
    by_ripeness = True

    def fit_config(self, config: Any, recipe: Recipe, sets: Sets, is_trained: bool) -> None:
        objects = [
            (item.ripeness if source.by_ripeness else item.label, np.subtract(item.box[2:], item.box[:2]) / size)
            for source, dataset in zip(recipe.sources, sets, strict=True)
            for record in (dataset.records if dataset else [])
            for size in [(record.width, record.height)]
            for item in record.objects
        ]
        names = [name for name, _ in objects]
        config.class_counts = [names.count(label) for label in config.id2label.values()]
        may_change = config.fit_anchors and not is_trained and "anchor_sizes" not in recipe.config
        if may_change and len(objects) >= BOXES_PER_ANCHOR * len(config.anchor_sizes):
            sides = np.array([sides for _, sides in objects]) * config.image_size
            config.anchor_sizes = kmeans_anchors(sides, len(config.anchor_sizes))

    def start_fresh(self, model: Any, backbone: str | None) -> None:
        name = model.config.backbone_name
        if backbone and name not in (*BACKBONES, "resnet50"):
            raise ValueError(f"A {name} backbone starts from random weights only; leave out start_from.")
        if backbone:
            (start_incepconv if name in BACKBONES else start_resnet50)(model.backbone, backbone)

    def teacher(self, name: str, weight: float, model: Any) -> Teacher:
        return Teacher(name, weight, model.backbone, sum(model.backbone.widths[-2:]))


class Pretraining(Grading):
    """FCMAE, on the grader's backbone."""

    def __init__(self) -> None:
        super().__init__(GRADE)
        self.task, self.with_masks, self.model_class = None, False, TQVGForMaskedImageModeling


class Looking(Objective):
    config_class, model_class = SecondLookConfig, SecondLookModel
    start_types, half_parts = (SecondLookConfig.model_type,), ("trunk",)
    half_on_cpu = False  # depthwise convolutions learn at half the speed in bfloat16 there

    def start_fresh(self, model: Any, backbone: str | None) -> None:
        if backbone:
            start_mobilenet(model.trunk.backbone, backbone)

    def batches(self, recipe: Recipe, sets: Sets, data: Path, config: Any) -> Batches:
        """The recipe's sources are photos without tomatoes, in which the shipped sorter finds look-alikes."""
        look_alikes = [x for negatives in sets if negatives for x in find_look_alikes(Sorter(device="cpu"), negatives)]
        composer = build_composer(recipe.composer, data, by_ripeness=False, in_place=True)
        return CropBatches(recipe, CropMaker(composer, look_alikes, recipe.camera))

    def teacher(self, name: str, weight: float, model: Any) -> Teacher:
        return LookTeacher(name, weight, model.trunk, model.config.hidden_size)


OBJECTIVES: dict[str, Objective] = {
    SORT.name: Sorting(SORT),
    GRADE.name: Grading(GRADE),
    "fcmae": Pretraining(),
    "look": Looking(),
}
