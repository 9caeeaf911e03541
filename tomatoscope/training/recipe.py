"""A recipe: everything that decides what a training run makes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError, with_config

from datasets_scripts.readers.files import read_text

RECIPES = Path(__file__).parent / "recipes"

Side = Annotated[int, Field(gt=0, multiple_of=32)]  # of a picture, in pixels
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass
class Source:
    """One kind of training picture. A share is of this source's pictures, from 0 to 1.

    Args:
        path: A dataset under the data folder. Leave it out for composed piles.
        weight: Its share of the pictures, relative to the other sources.
        unlabelled: The folder holds photos alone: negatives, or FCMAE's input.
        by_ripeness: Take each object's `ripeness` as its class.
        classes: New names for the dataset's classes.
        rough: A box without a mask, or marked as a crowd, is one fruit that fills its ellipse and teaches no mask.
        zoom: The range of scales, where 1 is the scale at inference.
        close_up: The share in which one fruit fills or overflows the frame.
        turn: The largest rotation in degrees. Photos with boxes alone are not turned.
        mosaic: The share made of four photos.
        paste: The share that gets cut-outs laid on it.
        recoloured: The share whose fruit is made pinker or unripe, which needs masks and the shipped models'
            classes. Unlabelled photos get other hues.
        marked: The share where damage, calyxes and glare are painted on some fruit. It needs the same.
        hidden: The share where leaves and stems are laid over some fruit.
        resurfaced: The share of masked pictures whose background is replaced by one of the composer's surfaces.
        single: The paper's single-object samples, which keep fewer tokens in SGFE.
        tiled: Magnify photos of small fruit, as tiling does at inference.
        mined: From 40% of the run, draw a negative photo more often, the surer the model is of a tomato in it.
    """

    path: str | None = None
    weight: float = 1.0
    unlabelled: bool = False
    by_ripeness: bool = False
    classes: dict[str, str] = field(default_factory=dict)
    rough: bool = False
    zoom: tuple[float, float] = (0.75, 1.4)
    close_up: Share = 0.0
    turn: float = 0.0
    mosaic: Share = 0.0
    paste: Share = 0.0
    recoloured: Share = 0.0
    marked: Share = 0.0
    hidden: Share = 0.0
    resurfaced: Share = 0.0
    single: bool = False
    tiled: bool = False
    mined: bool = False


@dataclass
class ComposerSettings:
    """What composed pictures are made of. Without folders of cut-outs and surfaces, everything is rendered.

    Args:
        cutouts, surfaces, clutter: Folders of RGBA cut-outs, of empty surfaces, and of photos without tomatoes.
        cut_from: Datasets with masks, whose fruit is cut out too.
        retouched, recoloured: The shares of objects that are painted on, and that become another variety.
        patterned: The share of surfaces that are rendered cloth, wood or crates.
    """

    cutouts: str | None = None
    surfaces: str | None = None
    clutter: str | None = None
    cut_from: list[str] = field(default_factory=list)
    retouched: Share = 0.0
    recoloured: Share = 0.0
    patterned: Share = 0.0


@dataclass
class Shape:
    """A batch of `batch` windows of `size` pixels. `weight` is how often it is drawn at the start and at the end."""

    size: Side
    batch: PositiveInt
    weight: tuple[float, float] = (1.0, 1.0)


@dataclass
class Check:
    """A validation set. The mean of the checks' scores picks the best checkpoint."""

    path: str
    metric: str | None = None  # mask_map where there are masks, else map
    class_blind: bool = False


@dataclass
class FCMAEStage:
    """Pretraining of the grader's backbone on windows of the recipe's training photos.

    It lasts its own `epochs` when the recipe's budget is epochs. Otherwise it gets the recipe's steps or minutes again.
    """

    epochs: PositiveFloat = 300
    size: Side = 224
    batch: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-3


@with_config(ConfigDict(extra="forbid"))
@dataclass
class Recipe:
    """
    Args:
        task: What is trained: the sorter, the grader, the second look, or the grader's backbone by FCMAE.
        preset: The architecture to build. Leave it out to take that of `start_from`.
        start_from: A checkpoint, a stock RT-DETRv2, an FCMAE run, or a `timm/` backbone. None is random weights.
        fcmae: A stage of pretraining between `start_from` and the run. It is kept in the subfolder `fcmae`.
        config: Overrides of the model's configuration.
        whole_photos: Take each photo of the sources once an epoch, resized whole to the one shape. The sources'
            weights and changes are not used, and a photo of one object counts as `single`.
        teacher: A DINOv2 on the Hub, whose features the backbone learns to predict. It is dropped after training.
        teacher_weight: The weight of that loss.
        camera: The strength of changes to light, blur and noise.
        repeats: How often each picture is used, mirrored and under another camera. Above 1, it keeps a GPU fed.
        epochs, steps, minutes: The run ends with whichever is spent first. An epoch has as many pictures as the
            sources have photos.
        optimizer: "sgd" has a momentum of 0.9.
        decay_after, final_rate: After a warm-up, the learning rate holds until this share of the run. It then falls
            along a cosine to that share of itself.
        max_grad_norm, ema_decay: The clipping of gradients, and the averaging of weights. 0 is none.
        freeze_norms: Keep the batch norms' statistics, which a small batch would make noisy. For a trained start.
        frozen: Patterns, with *, of the names of weights that stay as they start, which shortens each step.
        keep_outlines: Boxes without masks get the outlines that `start_from` draws, so that its masks stay good.
        license: The Hub's id of the weights' licence. The default is that of `start_from`.
    """

    task: Literal["sort", "grade", "look", "fcmae"]
    shapes: Annotated[list[Shape], Field(min_length=1)]
    sources: list[Source] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    preset: str | None = None
    start_from: str | None = None
    fcmae: FCMAEStage | None = None
    config: dict[str, Any] = field(default_factory=dict)
    composer: ComposerSettings = field(default_factory=ComposerSettings)
    teacher: str | None = None
    teacher_weight: float = 1.0
    camera: float = 1.0
    repeats: PositiveInt = 1
    whole_photos: bool = False
    epochs: PositiveFloat | None = None
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    optimizer: Literal["adamw", "muon", "adam", "sgd"] = "adamw"
    freeze_norms: bool = False
    frozen: list[str] = field(default_factory=list)
    keep_outlines: bool = False
    learning_rate: PositiveFloat = 1e-3
    decay_after: Annotated[float, Field(ge=0, lt=1)] = 0.0
    final_rate: Share = 0.01
    backbone_rate: float = 1.0
    weight_decay: float = 0.05
    max_grad_norm: float = 1.0
    ema_decay: Share = 0.998
    validations: PositiveInt = 8
    seed: int = 0
    license: str | None = None

    def check(self) -> None:
        """Refuses settings that do not go together."""
        if not (self.epochs or self.steps or self.minutes):
            raise ValueError("A run needs a budget: epochs, steps or minutes.")
        if not self.sources and self.task != "look":
            raise ValueError("The recipe has no sources to train on.")
        if self.whole_photos and (len(self.shapes) > 1 or not all(source.path for source in self.sources)):
            raise ValueError("With whole_photos, a recipe has one shape, and each of its sources has a path.")
        if self.fcmae and not (self.task == "grade" and self.preset):
            raise ValueError("An fcmae stage is for a grader that is built from a preset.")

    @classmethod
    def from_dict(cls, content: object) -> "Recipe":
        try:
            return _RECIPE.validate_python(content)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, x['loc'])) or 'the file'}: {x['msg'].lower()}" for x in error.errors())
            raise ValueError("; ".join(problems)) from None


_RECIPE = TypeAdapter(Recipe)


def load_recipe(name: str) -> Recipe:
    """A built-in recipe's name, or a YAML file."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.yaml"
    if not path.is_file():
        known = ", ".join(sorted(path.stem for path in RECIPES.glob("*.yaml")))
        raise ValueError(f"There is no recipe {name!r}; use a YAML file or one of {known}.")
    try:
        return Recipe.from_dict(yaml.safe_load(read_text(path)))
    except RecursionError:
        raise ValueError(f"{path} is not a recipe: it is nested too deeply.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise ValueError(f"{path} is not a recipe: {error}") from None
