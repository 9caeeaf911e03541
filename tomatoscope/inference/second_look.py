"""The second look at a photo's objects: one batch of crops from the full-size pixels."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hf_models.tqvg.looks import FORMAT_VERSION, OUTPUTS, Judging, Look, crop_fruit

from ..boxes import box_sides
from ..checkpoint import CheckpointError, read_config, read_json
from ..media.zoom import ZoomablePhoto
from .runtimes.choice import RuntimeOptions
from .runtimes.lazy import LazyRuntime
from .runtimes.network import Network

BATCH = 32
LEAST_DETAIL = 0.7  # of a crop's side: a fruit with fewer pixels in the copy at hand is read from a larger one


def _load(folder: Path) -> Any:
    from hf_models.tqvg.modeling_second_look import SecondLookModel  # PyTorch, which a cached conversion does without

    from .models import load_weights

    return load_weights(SecondLookModel, folder)


def second_look_of(folder: Path) -> Network:
    """It has no INT8, whose noise would move fruit across the cut-offs. Half precision's is a tenth of that."""
    side = read_json(folder / "config.json")["image_size"]
    load = partial(_load, folder)
    return Network("the second look", folder, load, (side, side), OUTPUTS, half_parts=("trunk",), dynamic_batch=True)


class SecondLook:
    def __init__(self, folder: Path, options: RuntimeOptions) -> None:
        config = read_json(folder / "config.json") if options.exported else read_config(folder)
        if config.get("format_version") not in range(FORMAT_VERSION + 1):
            raise CheckpointError(
                f"{folder} has format {config.get('format_version')}: upgrade tomatoscope to open it."
            )
        self.judging = Judging(**config.get("judging") or {})
        self.runtime = LazyRuntime(second_look_of(folder), options)
        self.side = self.runtime.network.input_size[0]

    def _crop(self, photo: ZoomablePhoto, box: np.ndarray) -> np.ndarray:
        pixels = photo.at(LEAST_DETAIL * self.side / box_sides(box).max())
        scale = np.array(pixels.shape[1::-1]) / (photo.width, photo.height)
        return crop_fruit(pixels, box * np.tile(scale, 2), self.side)

    def __call__(self, photo: ZoomablePhoto, boxes: list[np.ndarray]) -> list[Look]:
        crops = [self._crop(photo, box) for box in boxes]
        batches = (np.stack(crops[start : start + BATCH]) for start in range(0, len(crops), BATCH))
        outputs = [row for batch in batches for row in self.runtime(batch)]
        return [Look.read(*row) for row in zip(outputs, crops, boxes, strict=True)]
