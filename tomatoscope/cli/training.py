"""The commands that make models."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Argument, Option

from .common import AsJson, Device, console, output, printable
from .data import ClassMap

if TYPE_CHECKING:
    from ..evaluation.examples import Example
    from ..inference.analyser import Analyser

FIT_STEPS = 2000
CROSS_VALIDATED = "After is cross-validated: each fruit is scored by a fit that did not see it."

Data = Annotated[
    str, Option(help="A dataset (folder, zip or Hub id), or the data folder that the recipe's paths are under.")
]
RecipeName = Annotated[
    str, Argument(help="fine-tune-sorter, fine-tune-grader, another built-in recipe, or a YAML file.")
]


def train(
    recipe: RecipeName,
    data: Data,
    out: Annotated[Path, Option(help="Where the checkpoint and its report go. The same command again resumes.")],
    minutes: Annotated[float | None, Option(help="Train for this long.", min=0)] = None,
    steps: Annotated[int | None, Option(help="Train for this many steps.", min=1)] = None,
    epochs: Annotated[int | None, Option(help="Train for this many passes over the photos.", min=1)] = None,
    model: Annotated[str | None, Option(help="Start from this checkpoint, not the recipe's.")] = None,
    classes: ClassMap = None,
    device: Device = "auto",
) -> None:
    """Fine-tune a shipped model on your data, or train one from a recipe."""
    from datasets_scripts.class_map import parse_class_map

    from ..training import run
    from ..training.recipe import load_recipe

    settings = load_recipe(recipe)
    if minutes or steps or epochs:
        settings = replace(settings, minutes=minutes or None, steps=steps, epochs=epochs)
    settings = replace(settings, start_from=model or settings.start_from)

    def say(line: str) -> None:
        if os.environ.get("RANK", "0") == "0":  # under torchrun, the process that writes the report speaks for all
            console.print(printable(line))

    run.train(settings, Path(data), out, device, parse_class_map(classes or []), say)
    say(f"Checkpoint and report: {out}")


def _teach(analyser: "Analyser", examples: "list[Example]", out: Path, steps: int, as_json: bool = False) -> None:
    from rich.progress import track

    from ..training import teach as teaching

    shown = track(examples, "Looking", console=console, transient=True, disable=not console.is_terminal)
    outcome = teaching.teach(analyser, examples, out, shown, steps)
    for name in outcome.not_found:
        console.print(f"Left out: {printable(name)}: No fruit was found.")
    if as_json:
        print(json.dumps(asdict(outcome)))
    else:
        table = Table("Class", "Fruit", "Right before", "Right after", caption=CROSS_VALIDATED)
        for name, count in (outcome.counts | {"all": sum(outcome.counts.values())}).items():
            table.add_row(printable(name), str(count), f"{outcome.before[name]:.0f}%", f"{outcome.after[name]:.0f}%")
        output.print(table)
    console.print(f"Use it with --model {printable(out)}")


def teach(
    folder: Annotated[Path, Argument(help="A subfolder for each class, with about 10 photos of one fruit in each.")],
    out: Annotated[Path, Option(help="A new folder for the taught model.")],
    model: Annotated[str, Option(help="The model to teach: a shipped name, a folder or a Hub id.")] = "sg-rtdetr-nano",
    classes: ClassMap = None,
    as_json: AsJson = False,
    device: Device = "auto",
) -> None:
    """Fit a model to your camera from a few photos of each class. It needs no boxes, and takes under a minute."""
    from datasets_scripts.class_map import parse_class_map

    from ..evaluation.examples import read_class_folders
    from ..inference.analyser import analyser_for

    examples, left_out = read_class_folders(folder, parse_class_map(classes or []))
    for line in left_out:
        console.print(f"Left out: {printable(line)}")
    _teach(analyser_for(model, device=device), examples, out, FIT_STEPS, as_json)


def calibrate(
    model: Annotated[str, Argument(help="tqvg-atto, or a grader's folder or Hub id.")],
    data: Annotated[list[str], Option(help="A dataset with boxes or masks, or a folder of cut-outs. Repeatable.")],
    out: Annotated[Path, Option(help="A new folder for the calibrated grader.")],
    steps: Annotated[int, Option(help="The most steps of the fit.", min=1, max=30000)] = FIT_STEPS,
    classes: ClassMap = None,
) -> None:
    """Fit a grader's grades to a dataset whose fruit is labelled sound or defective."""
    from datasets_scripts.class_map import parse_class_map

    from ..evaluation.examples import training_examples
    from ..inference.analyser import Grader

    examples = [example for source in data for example in training_examples(source, parse_class_map(classes or []))]
    _teach(Grader(model), examples, out, steps)


COMMANDS = (teach, train, calibrate)
