"""Training pictures from a recipe's sources: a window on a photo or a composed pile, then retouched."""

from functools import lru_cache

import numpy as np
import torch

from datasets_scripts.records import LabelledSet, Record
from datasets_scripts.synthesis.composer import Composer
from datasets_scripts.synthesis.retouch import mark
from datasets_scripts.synthesis.scene import Scene, linear_map, load_scene, mosaic, view
from datasets_scripts.synthesis.varieties import other_produce, recolour

from ..inference.tiling import GOOD_FRUIT, MAX_TILES_ACROSS, SMALL_FRUIT
from .recipe import Source

BYTES_PER_PIXEL = 5  # of a decoded scene: its colours and its instance map
MAGNIFIED = 0.7  # of the pictures with small fruit; the rest teach the first pass, which decides to tile
CLOSE_UP_SIDES = (0.45, 1.3)  # a close-up's fruit, as a share of the window
MOST_CLOSE_UP_ZOOM = 4.0  # beyond this a fruit is only a blur
MOSAIC_SHRINK = 0.6
CENTRED_ON_FRUIT = 0.8
CLUSTERED = 0.6  # of the pictures that get cut-outs laid on them
CLUSTER_FRUIT = (0.08, 0.28)  # of the frame


def _magnification(record: Record) -> float:
    """How much tiling would magnify the photo."""
    if not record.objects:
        return 1.0
    areas = [(x.box[2] - x.box[0]) * (x.box[3] - x.box[1]) for x in record.objects]
    fruit = float(np.sqrt(np.median(areas) / (record.width * record.height)))
    return min(GOOD_FRUIT / fruit, MAX_TILES_ACROSS) if fruit < SMALL_FRUIT else 1.0


class SceneMaker:
    """`frame` is the model's input size: a smaller window is a crop at the same scale, which trains faster."""

    def __init__(self, sources: list[Source], sets: list[LabelledSet | None], composer: Composer, frame: int) -> None:
        self.sources, self.composer, self.frame = sources, composer, frame
        self.records = [dataset.records if dataset else [] for dataset in sets]
        self.odds = {  # of each photo of a mined source, shared with the workers
            number: torch.full([len(records)], 1 / len(records), dtype=torch.float64).share_memory_()
            for number, records in enumerate(self.records)
            if sources[number].mined and records
        }

    def start_cache(self, size: int) -> None:
        """Keeps up to `size` bytes of decoded photos. Each worker calls it, since a cache cannot be pickled."""
        largest = max((min(x.width * x.height, 8 * 10**6) for records in self.records for x in records), default=1)
        self.load = lru_cache(size // (BYTES_PER_PIXEL * largest))(self._load)

    def _load(self, number: int, index: int) -> tuple[Scene, float]:
        source, record = self.sources[number], self.records[number][index]
        magnification = _magnification(record) if source.tiled else 1.0
        least_side = int(self.frame * magnification * (2 if source.close_up else 1))
        return load_scene(record, least_side, source.by_ripeness, source.rough), magnification

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "load"}

    def whole(self, number: int, index: int, size: int) -> Scene:
        """A photo stretched to the square, as at inference."""
        scene, _ = self.load(number, index)
        sides = np.array(scene.pixels.shape[1::-1])
        return view(scene, np.diag(size / sides), sides / 2, (size, size))

    def _window(self, rng: np.random.Generator, number: int, size: tuple[int, int], shrink: float = 1.0) -> Scene:
        source = self.sources[number]
        odds = self.odds[number].numpy() if number in self.odds else None
        scene, magnification = self.load(number, int(rng.choice(len(self.records[number]), p=odds)))
        sides = np.array(scene.pixels.shape[1::-1])
        zoom = shrink * np.exp(rng.uniform(*np.log(source.zoom)))
        if magnification > 1 and rng.random() < MAGNIFIED:
            zoom *= magnification / 1.2
        # A whole photo is stretched to a square, and a tile hardly at all. Either way the camera may be turned.
        stretch = np.sqrt(sides[1] / sides[0]) ** rng.uniform(-0.5, 1.1) * np.exp(rng.normal(0, 0.09))
        scale = self.frame / np.sqrt(sides.prod()) * zoom * np.array([stretch, 1 / stretch])
        centre = rng.random(2) * sides
        if len(scene.boxes) and rng.random() < source.close_up:
            box_sides = np.sqrt((scene.boxes[:, 2:] - scene.boxes[:, :2]).prod(1))
            chosen = rng.choice(len(box_sides), p=box_sides**2 / (box_sides**2).sum())
            zoom = min(rng.uniform(*CLOSE_UP_SIDES) * min(size) / box_sides[chosen], MOST_CLOSE_UP_ZOOM)
            scale *= zoom / np.sqrt(scale.prod())
            centre = scene.boxes[chosen].reshape(2, 2).mean(0) + rng.normal(0, 0.08, 2) * size / scale
        elif len(scene.boxes) and rng.random() < CENTRED_ON_FRUIT:
            centre = rng.choice(scene.boxes).reshape(2, 2).mean(0) + rng.uniform(-0.35, 0.35, 2) * size / scale
        half = np.array(size) / scale / 2
        slack = np.abs(sides / 2 - half) + 0.08 * half
        turn = rng.uniform(-source.turn, source.turn) * (scene.owners is not None and rng.random() < 0.6)
        linear = linear_map((scale[0], scale[1]), turn, rng.random() < 0.5)
        return view(scene, linear, centre.clip(sides / 2 - slack, sides / 2 + slack), size)

    def _picture(self, rng: np.random.Generator, number: int, size: int) -> Scene:
        source = self.sources[number]
        if source.path is None:
            return self.composer.compose(rng, size, size, self.frame)
        if rng.random() >= source.mosaic:
            return self._window(rng, number, (size, size))
        x, y = (rng.uniform(0.35, 0.65, 2) * size).astype(int).tolist()
        windows = [(x, y), (size - x, y), (x, size - y), (size - x, size - y)]
        return mosaic([self._window(rng, number, window, MOSAIC_SHRINK) for window in windows])

    def _lay_fruit(self, scene: Scene, rng: np.random.Generator, size: int) -> None:
        if rng.random() < CLUSTERED:
            return self.composer.add_cluster(scene, rng, min(self.frame * rng.uniform(*CLUSTER_FRUIT), size / 2))
        side = self.frame * float(np.exp(rng.uniform(np.log(0.04), np.log(0.45))))
        if scene.areas and rng.random() < 0.5:
            side = np.sqrt(np.median(scene.areas) * 1.4)
        side = float(np.clip(side, 14, size / 2))
        self.composer.add_layer(scene, rng, side, max(1, int(rng.uniform(0.05, 0.35) * min(size / side, 7) ** 2)))

    def make(self, rng: np.random.Generator, number: int, size: int) -> Scene:
        source, scene = self.sources[number], self._picture(rng, number, size)
        if rng.random() < source.recoloured:
            if source.unlabelled:
                scene.pixels = other_produce(scene.pixels, rng)
            else:
                recolour(scene, rng)
        if rng.random() < source.marked:
            mark(scene, rng, self.composer.bank.donors)
        if rng.random() < source.resurfaced:
            self.composer.swap_surface(scene, rng)
        if rng.random() < source.paste:
            self._lay_fruit(scene, rng, size)
        if rng.random() < source.hidden:
            self.composer.add_foliage(scene, rng)
        return scene
