"""What every task answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hf_models.tqvg.looks import Judging, Look
from hf_models.tqvg.taught import Taught

from ..detection import Detection

Outputs = dict[str, np.ndarray]  # a network's arrays for one picture, by name


SOUND, DEFECTIVE = "sound", "defective"
SOUND_CLASSES = (SOUND, "ripe", "unripe", "fully_ripened", "half_ripened", "green")


@dataclass
class Inspection:
    """What a task needs, besides the object and its look, to judge one object of a photo."""

    detector_labels: list[str]
    judging: Judging
    taught: Taught | None
    photo_area: float
    white: np.ndarray | None = None  # the colour of white paper in the photo's light


class ModelClasses(NamedTuple):
    """A task's classes in transformers."""

    config: Any
    model: Any
    processor: Any


class Task(str, ABC):
    """All that differs between the jobs. Ask a task what you need to know; never compare its name.

    In JSON, in a file's name and in a form's field, a task is written as its name.
    """

    # What a result holds, and the words for it.
    labels: tuple[str, ...]  # the shipped model's classes; a checkpoint may have others
    fruit_labels: tuple[str, ...]  # those of them that are tomatoes
    has_outlines: bool
    has_grades: bool
    columns: tuple[str, ...]  # what a table shows of an object, besides its label, score and box
    singular: str
    plural: str
    prompt: str  # what the page asks for

    # The checkpoint.
    default_model: str
    model_type: str
    architecture: str
    format_version: int  # the latest that this release opens
    capacity_setting: str  # the configuration's name for the most objects that one pass returns

    # Tiling: fruit under this share of the photo's side is tiled once, if the first pass is in doubt about it.
    modest_fruit: float

    # The runtimes; `Network` explains these.
    half_parts: tuple[str, ...]
    fixed_shape_part: str

    # The Hub.
    card: str  # a template in model_cards/
    pipeline_tag: str
    auto_classes: tuple[str, ...]  # transformers' Auto classes that load the model

    # Training.
    main_metric: str
    warm_start_types: tuple[str, ...]  # the model types whose checkpoints a run can start from

    @property
    def name(self) -> str:
        return str(self)

    def noun(self, count: int) -> str:
        return self.singular if count == 1 else self.plural

    @abstractmethod
    def classes(self) -> ModelClasses:
        """This imports PyTorch and transformers."""

    def pipelines(self) -> dict[str, type]:
        """Its own pipelines in transformers, by name."""
        return {}

    @abstractmethod
    def int8_scope(self, config: Mapping[str, Any]) -> str:
        """As `Network` takes it."""

    @abstractmethod
    def output_names(self, config: Mapping[str, Any]) -> tuple[str, ...]:
        """The network's outputs that a runtime returns."""

    @abstractmethod
    def resize(self, pixels: np.ndarray, height: int, width: int) -> np.ndarray:
        """A picture as the network's input."""

    @abstractmethod
    def decode(self, outputs: Outputs, labels: list[str], height: int, width: int, threshold: float) -> list[Detection]:
        """The objects in a picture of that height and width, best first."""

    @abstractmethod
    def uses_second_look(self, config: Mapping[str, Any]) -> bool: ...

    @abstractmethod
    def needs_look(self, item: Detection, inspection: Inspection) -> bool: ...

    @abstractmethod
    def judge(self, item: Detection, look: Look | None, inspection: Inspection) -> Detection:
        """The object as it is reported. `look` is None where it needed none."""

    # Teaching.

    def reported_labels(self, detector_labels: list[str], taught: Taught | None) -> list[str]:
        return detector_labels

    @abstractmethod
    def taught_classes(self, names: list[str], detector_labels: list[str]) -> list[str]:
        """The classes that are fitted to examples with these names."""

    def classes_meant(self, name: str, classes: list[str]) -> list[str]:
        """Which of `classes` are right for an example of that name. "sound" is any class of sound fruit."""
        if name in classes:
            return [name]
        if name in SOUND_CLASSES:
            return [x for x in classes if x in SOUND_CLASSES and SOUND in (name, x)]
        return []

    @abstractmethod
    def prior(self, item: Detection, look: Look, classes: list[str], inspection: Inspection) -> np.ndarray:
        """The logits of the taught classes, as the model gives them by itself."""
