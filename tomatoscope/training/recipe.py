"""A recipe: everything that decides what a training run makes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from datasets_scripts.readers.files import read_text

RECIPES = Path(__file__).parent / "recipes"


@dataclass
class Source:
    """One kind of training picture.

    Args:
        path: A dataset under the data folder. Leave it out for composed piles.
        weight: Its share of the pictures, relative to the other sources.
        unlabelled: The folder holds photos alone: negatives, or FCMAE's input.
        by_ripeness: Take each object's `ripeness` as its class.
        zoom: The range of scales, where 1 is the scale at inference.
        turn: The largest rotation in degrees. Photos with boxes alone are not turned.
        mosaic: The share of pictures made of four photos.
        paste: The share of pictures that get cut-outs laid on them.
        recoloured: The share of pictures whose fruit is made pinker or unripe, which needs the sorting classes and
            masks. Unlabelled photos get other hues.
        marked: The share of pictures where scars and defects are painted on some fruit. It needs the same.
        resurfaced: The share of masked pictures whose background is replaced by one of the composer's surfaces.
        single: The paper's single-object samples, which keep fewer tokens in SGFE.
        tiled: Magnify photos of small fruit, as tiling does at inference.
        mined: Draw a negative photo more often, the surer the model is of a tomato in it as the run starts or resumes.
    """

    path: str | None = None
    weight: float = 1.0
    unlabelled: bool = False
    by_ripeness: bool = False
    zoom: tuple[float, float] = (0.75, 1.4)
    turn: float = 0.0
    mosaic: float = 0.0
    paste: float = 0.0
    recoloured: float = 0.0
    marked: float = 0.0
    resurfaced: float = 0.0
    single: bool = False
    tiled: bool = False
    mined: bool = False


@dataclass
class Shape:
    """A batch of `batch` windows of `size` pixels. `weight` is how often it is drawn at the start and at the end."""

    size: int
    batch: int
    weight: tuple[float, float] = (1.0, 1.0)


@dataclass
class Check:
    """A validation set. The mean of the checks' scores picks the best checkpoint."""

    path: str
    metric: str | None = None  # mask_map where there are masks, else map
    class_blind: bool = False


@dataclass
class Recipe:
    """
    Args:
        task: "sort", "grade" or "fcmae".
        preset: The architecture to build. Leave it out to take that of `start_from`.
        start_from: A checkpoint, a stock RT-DETRv2, an FCMAE run, or a `timm/` backbone. None is random weights.
        config: Overrides of the model's configuration.
        composer: Folders of `cutouts`, `surfaces` and `clutter`, masked sets to `cut_from`, the shares of
            objects that are `retouched` and `recoloured`, and the share of surfaces that are `patterned`.
        camera: The strength of changes to light, blur and noise.
        steps, minutes: The run ends with whichever is spent first.
        optimizer: "adamw" or "muon".
        freeze_norms: Keep the batch norms' statistics, which a small batch would make noisy. For a trained start.
        license: The Hub's id of the weights' licence. The default is that of `start_from`.
    """

    task: str
    sources: list[Source]
    shapes: list[Shape]
    checks: list[Check] = field(default_factory=list)
    preset: str | None = None
    start_from: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    composer: dict[str, Any] = field(default_factory=dict)
    camera: float = 1.0
    steps: int | None = None
    minutes: float | None = None
    optimizer: str = "adamw"
    freeze_norms: bool = False
    learning_rate: float = 1e-3
    backbone_rate: float = 1.0
    weight_decay: float = 0.05
    max_grad_norm: float = 1.0
    ema_decay: float = 0.998
    validations: int = 8
    seed: int = 0
    license: str | None = None

    def __post_init__(self) -> None:
        if self.optimizer not in ("adamw", "muon"):
            raise ValueError(f"The optimizer is {self.optimizer!r}; use adamw or muon.")

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Recipe":
        parts = {"sources": Source, "shapes": Shape, "checks": Check}
        built: dict[str, Any] = {key: [part(**x) for x in content.get(key, [])] for key, part in parts.items()}
        return cls(**content | built)


def load_recipe(name: str) -> Recipe:
    """A built-in recipe's name, or a YAML file."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.yaml"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in RECIPES.glob("*.yaml")))
        raise ValueError(f"There is no recipe {name!r}; use a YAML file or one of {known}.")
    try:
        return Recipe.from_dict(yaml.safe_load(read_text(path)))
    except (TypeError, AttributeError, yaml.YAMLError) as error:
        raise ValueError(f"{path} is not a recipe: {error}") from None
