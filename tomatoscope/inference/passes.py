"""One pass of a model over a picture: resize, run, decode."""

from functools import partial
from typing import Any

import numpy as np

from ..checkpoint import Checkpoint
from ..detection import Detection
from ..tasks import Outputs
from .runtimes import Runtime
from .runtimes.network import Network
from .stages import stage


def _load(checkpoint: Checkpoint) -> Any:
    from .models import load_model  # PyTorch, which a cached conversion does without

    return load_model(checkpoint)


def detector_of(checkpoint: Checkpoint) -> Network:
    task = checkpoint.task
    return Network(
        name=checkpoint.name,
        folder=checkpoint.folder,
        load=partial(_load, checkpoint),
        input_size=(checkpoint.image_size, checkpoint.image_size),
        outputs=task.output_names(checkpoint.config),
        int8_scope=task.int8_scope(checkpoint.config),
        half_parts=task.half_parts,
        fixed_shape_part=task.fixed_shape_part,
    )


def prepare(checkpoint: Checkpoint, pixels: np.ndarray) -> np.ndarray:
    return checkpoint.task.resize(pixels, checkpoint.image_size, checkpoint.image_size)


def decode(checkpoint: Checkpoint, outputs: Outputs, height: int, width: int, threshold: float) -> list[Detection]:
    """One image's rows of a runtime's outputs as objects, best first."""
    return checkpoint.task.decode(outputs, checkpoint.detector_labels, height, width, threshold)


def run_pass(checkpoint: Checkpoint, runtime: Runtime, pixels: np.ndarray, threshold: float) -> list[Detection]:
    with stage("resize"):
        batch = prepare(checkpoint, pixels)[None]
    with stage("model"):
        (outputs,) = runtime(batch)
    with stage("decode"):
        return decode(checkpoint, outputs, pixels.shape[0], pixels.shape[1], threshold)
