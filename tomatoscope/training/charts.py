"""Charts of a training run."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

PLAIN_TEXT: Any = {"text.parse_math": False}  # class names are the user's


@rc_context(PLAIN_TEXT)
def draw_curves(history: list[dict[str, Any]], path: Path) -> None:
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    rows = [row for row in history if "loss" in row]
    left.plot([row["step"] for row in rows], [row["loss"] for row in rows])
    left.set(title="Training loss", xlabel="step")
    rows = [row for row in history if row.get("validation")]
    for name in rows[0]["validation"] if rows else []:
        right.plot([row["step"] for row in rows], [row["validation"][name] for row in rows], "o-", label=name)
        right.legend()
    right.set(title="Validation", xlabel="step", ylabel="%")
    figure.savefig(path)


@rc_context(PLAIN_TEXT)
def draw_precision_recall(curves: dict[str, list[float]], path: Path) -> None:
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(np.linspace(0, 1, len(curve)), curve)[0] for curve in curves.values()]
    axes.legend(lines, list(curves), loc="lower left")
    axes.set(title="Precision and recall at IoU 0.5", xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    figure.savefig(path)


@rc_context(PLAIN_TEXT)
def draw_confusion(table: list[list[int]], labels: list[str], path: Path) -> None:
    figure = Figure((6, 5), layout="constrained")
    axes, counts = figure.subplots(), np.array(table)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column, row, str(count), ha="center", va="center", color="white" if shares[row, column] > 0.5 else "black"
        )
    axes.set_xticks(range(len(counts)), [*labels, "missed"], rotation=30, ha="right")
    axes.set_yticks(range(len(counts)), [*labels, "nothing"])
    axes.set(xlabel="found", ylabel="true")
    figure.savefig(path)
