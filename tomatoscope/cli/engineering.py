"""The commands that make, measure and ship models."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Option

from .common import AsJson, Device, Precision, RuntimeName, Threshold, console, output

Data = Annotated[
    str, Option(help="A dataset (folder, zip or Hub id), or the data folder that the recipe's paths are under.")
]
RecipeName = Annotated[
    str, Argument(help="fine-tune-sorter, fine-tune-grader, another built-in recipe, or a YAML file.")
]
ModelName = Annotated[str, Argument(help="sg-rtdetr-nano, tqvg-atto, or a checkpoint's folder or Hub id.")]


def train(
    recipe: RecipeName,
    data: Data,
    out: Annotated[Path, Option(help="Where the checkpoint and its report go. The same command again resumes.")],
    minutes: Annotated[float | None, Option(help="Train for this long.", min=0)] = None,
    steps: Annotated[int | None, Option(help="Train for this many steps.", min=1)] = None,
    model: Annotated[str | None, Option(help="Start from this checkpoint, not the recipe's.")] = None,
    device: Annotated[str, Option(help="auto or cpu.")] = "auto",
) -> None:
    """Fine-tune a shipped model on your data, or train one from a recipe."""
    from ..training import run
    from ..training.recipe import load_recipe

    settings = load_recipe(recipe)
    if minutes or steps:
        settings = replace(settings, minutes=minutes, steps=steps)
    run.train(replace(settings, start_from=model or settings.start_from), Path(data), out, device)
    console.print(f"Checkpoint and report: {out}")


def calibrate(
    model: Annotated[str, Argument(help="tqvg-atto, or a grader's folder or Hub id.")],
    data: Annotated[
        list[str],
        Option(help="A dataset with masks, or a folder of cut-outs. Repeatable."),
    ],
    out: Annotated[Path, Option(help="A new folder for the calibrated grader.")],
    steps: Annotated[int, Option(help="A thousand take about 2 minutes and 330 MB.", min=1, max=30000)] = 2000,
) -> None:
    """Fit a grader's texture score to fruit that is labelled sound or defective."""
    from rich.progress import track

    from ..checkpoint import open_checkpoint
    from ..training import calibrate as fitting

    fitting.calibrate(open_checkpoint(model), data, out, steps, partial(track, console=console))
    console.print(f"Calibrated grader: {out}")


def evaluate(
    model: ModelName,
    data: Annotated[str, Option(help="A dataset: a folder, zip, annotation file or Hub id.")],
    split: Annotated[str | None, Option(help="The default is val, or the only split there is.")] = None,
    where: Annotated[str | None, Option(help="Only photos with this COCO field, such as size=big.")] = None,
    class_blind: Annotated[
        bool, Option("--class-blind", help="Score finding the objects, whatever their class.")
    ] = False,
    negatives: Annotated[bool, Option("--negatives", help="The data is a folder of photos without tomatoes.")] = False,
    grades: Annotated[bool, Option("--grades", help="Score the grades on a set with sorting classes.")] = False,
    shifts: Annotated[
        bool, Option("--shifts", help="Score it again under other light, focus, scale and background.")
    ] = False,
    save_as: Annotated[
        str | None, Option(help="Record the figures in the checkpoint's card, under this dataset name.")
    ] = None,
    threshold: Threshold = None,
    as_json: AsJson = False,
    device: Device = "auto",
    runtime: RuntimeName = "auto",
    precision: Precision = "auto",
) -> None:
    """Measure a model's accuracy: COCO mAP, mAR and AP by class, and precision, recall and F1."""
    from .. import evaluation
    from ..analyser import analyser_for
    from ..grade_checks import check_grades
    from ..hub.cards import record_result
    from ..shifts import check_shifts

    if shifts and (grades or save_as):
        raise ValueError("--shifts cannot be combined with --grades or --save-as.")
    analyser = analyser_for(model, threshold=threshold, device=device, runtime=runtime, precision=precision)
    name, photos = evaluation.select(data, split, where, negatives)
    if grades:
        scores = check_grades(analyser, photos)
    else:
        scores = (check_shifts if shifts else evaluation.evaluate)(analyser, photos, class_blind)
    if save_as and analyser.checkpoint.folder:
        record_result(analyser.checkpoint.folder, save_as, name, scores)
    shown = {key: value for key, value in scores.items() if not key.endswith("curves")}
    if as_json:
        print(json.dumps(shown))
        return
    table = Table("Measure", "Value")
    for key, value in shown.items():
        if isinstance(value, dict):
            for label, figure in value.items():
                table.add_row(f"{key} {label}", str(figure))
        elif not isinstance(value, list):
            table.add_row(key, str(value))
    output.print(table)


def ablate(
    recipe: Annotated[str, Argument(help="sg-rtdetr-nano, tqvg-atto, or a YAML file.")],
    data: Data,
    out: Annotated[Path, Option(help="Where the runs and table.md go. The same command again resumes.")],
    steps: Annotated[int, Option(help="Each run's budget.", min=1)] = 1000,
    row: Annotated[list[str] | None, Option(help="Only this row, such as baseline or full. Repeatable.")] = None,
    seeds: Annotated[int, Option(help="Runs of each row.", min=1)] = 2,
) -> None:
    """Train the rows of a paper's ablation table, and write the table."""
    from ..training import ablation
    from ..training.recipe import load_recipe

    print(ablation.ablate(replace(load_recipe(recipe), steps=steps, minutes=None), Path(data), out, row or [], seeds))


def dataset(
    source: Annotated[str, Argument(help="laboro, sorting, rendered, or your own folder or zip.")],
    out: Annotated[Path, Option(help="A new folder for the Parquet files, the card and the preview.")],
    data: Annotated[str | None, Option(help="For laboro, a local copy. For sorting, the data folder.")] = None,
    recipe: Annotated[
        str | None, Option(help="A paper's recipe: A1 to A4 for sorting; 8:1:1 or 7:2:1 for others.")
    ] = None,
    scenes: Annotated[int, Option(help="Pictures to compose for the train split.", min=1)] = 500,
    seed: int = 0,
) -> None:
    """Write a dataset that `load_dataset` reads, and print its statistics."""
    from datasets import disable_progress_bars

    from ..hub.datasets import write_dataset

    if not console.is_terminal:
        disable_progress_bars()
    statistics = write_dataset(source, out, data, recipe=recipe, scenes=scenes, seed=seed)
    table = Table("Split", "Photos", "Empty", *next(iter(statistics.values()))["counts"])
    for split, figures in statistics.items():
        table.add_row(split, *map(str, (figures["photos"], figures["empty"], *figures["counts"].values())))
    output.print(table)


def export(
    model: ModelName,
    out: Annotated[Path, Option(help="Where the files go.")],
    batch: Annotated[int, Option(help="The graph's fixed batch size.", min=1, max=64)] = 1,
    int8: Annotated[bool, Option("--int8", help="Quantise the OpenVINO model.")] = False,
) -> None:
    """Write a model as ONNX and OpenVINO."""
    from ..checkpoint import open_checkpoint
    from ..runtimes.export import export as write

    print(*write(open_checkpoint(model), out, batch, int8), sep="\n")


def benchmark(
    model: Annotated[
        list[str] | None, Option(help="sg-rtdetr-nano, tqvg-atto, sg-rtdetr-r18 or tqvg-tiny. Repeatable.")
    ] = None,
    device: Device = "auto",
    runtime: RuntimeName = "auto",
    precision: Precision = "auto",
    batch: int = 1,
    seconds: Annotated[float, Option(help="How long each model is timed.")] = 2.0,
    photo: Annotated[Path | None, Option(help="A JPEG to time on, in place of a rendered one.", exists=True)] = None,
    peers: Annotated[bool, Option(help="Time the stock models, and YOLO26n where Ultralytics is installed.")] = True,
    csv: Annotated[Path | None, Option(help="Write the rows here.")] = None,
) -> None:
    """Time the models and their peers, from JPEG to result."""
    from .. import benchmark as timing
    from ..reports.tables import open_table

    template = timing.Case("", device, runtime, precision, batch, seconds, str(photo.resolve()) if photo else None)
    cases = timing.plan(model or list(timing.OURS[:2]), template, peers)
    rows: list[dict[str, Any]] = []
    with console.status("Timing", refresh_per_second=1) as status:
        for rows in timing.run(cases):
            status.update(f"Timing {min(len(rows) + 1, len(cases))} of {len(cases)}")
    table = Table("", *(row["model"] for row in rows), caption=timing.hardware())
    for name in timing.COLUMNS[1:]:
        if any(name in row for row in rows):
            table.add_row(name, *(str(row.get(name, "")) for row in rows))
    output.print(table)
    if csv:
        with open_table(csv, timing.COLUMNS) as file:
            file.write(rows)
    if failed := [row["model"] for row in rows if "error" in row]:
        raise ValueError(f"{', '.join(failed)} could not be timed.")


def publish(
    to: Annotated[Path | None, Option(help="Write the repositories into this folder.")] = None,
    namespace: Annotated[str | None, Option(help="Upload them to this Hub user or organisation.")] = None,
    model: Annotated[
        list[str] | None, Option(help="Your checkpoint, in place of the shipped models and the Space.")
    ] = None,
    dataset: Annotated[list[str] | None, Option(help="A folder that `dataset` wrote, or rendered. Repeatable.")] = None,
    public: Annotated[bool, Option("--public", help="Make the uploads public.")] = False,
) -> None:
    """Write repositories for the Hub, and upload them."""
    from ..hub.publish import upload, write_repositories

    if not (to or namespace):
        raise ValueError("Give --to DIR to write the repositories, or --namespace NAME to upload them.")
    with TemporaryDirectory() as staging:
        for repository in write_repositories(to or Path(staging), model or [], dataset or [], namespace):
            print(upload(repository, namespace, public) if namespace else repository.folder)
