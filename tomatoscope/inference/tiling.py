"""Finding objects in a whole photo: one pass, or overlapping tiles where the fruit is too small or too many.

A close-up gets a second pass from farther away, since the detectors know fruit best at a third of the frame.

A window is a box in the photo's pixels. The side of a window or a fruit is that of a square with its area.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..boxes import box_centres, box_iou, box_sides
from ..checkpoint import Checkpoint
from ..detection import Detection
from ..media.zoom import ZoomablePhoto

# When a window is tiled.
HINT_SCORE = 0.25  # from this score an object counts towards the decision, whatever the user's threshold
CROWDED = 0.7  # of the objects that one pass can return
SMALL_FRUIT = 0.04  # of the window's side
DOUBT, MIN_DOUBTFUL = 0.2, 2  # in doubt, this share and number of the hints are under the model's threshold
MIN_UNSURE_HINTS = 5  # small objects that are all under the model's threshold are believed from this many
MIN_SHRINKING = 1.2  # tiles show more detail only if the window is this much larger than the network's input
MAX_ASPECT = 2.4

# The tiles' size.
GOOD_FRUIT = 0.085  # of a tile's side
PANORAMA_TILE = 1.3  # of the window's shorter side
MIN_TILE = 96  # pixels of the photo
MAX_DEPTH = 2
MAX_TILES_ACROSS = 5
MIN_MARGIN, MAX_MARGIN = 0.1, 0.5  # of a tile's core

# Which pass reports an object.
CORE_SLACK = 0.125  # margins: two tiles may place one centre a little apart, so their cores overlap
CUT_DISTANCE = 0.01  # of the core: a box this near a tile's edge is cut by it
MAX_WHOLE_SIDE = 1.9  # margins: a larger object may be cut by every tile, so the window's own pass reports it
SEAM_IOU = 0.45

# Close-ups.
FAINT_SCORE = 0.1  # a fruit that fills the frame may score no more than this
SURE_SCORE = 0.7
CLOSE_UP_FRUIT = 0.5  # of the photo's side
BACK_OFF = 0.65  # the border that is added on each side, as a share of the photo
BORDER = (114, 114, 114)
PART_OF_FRUIT = 0.8  # an object with this much of its box inside a surer close-up is a piece of that fruit

Detect = Callable[[np.ndarray, float], list[Detection]]  # one pass over a picture, at a threshold


def _boxes(objects: list[Detection]) -> np.ndarray:
    return np.array([item.box for item in objects]).reshape(-1, 4)


@dataclass
class Tile:
    """A cell of the grid, its `core`, seen with a margin so that the objects centred in it are whole."""

    core: np.ndarray
    margin: float
    parent: np.ndarray

    @property
    def window(self) -> np.ndarray:
        low, high = self.core[:2] - self.margin, self.core[2:] + self.margin
        return np.concatenate([np.maximum(low, self.parent[:2]), np.minimum(high, self.parent[2:])])

    def holds_centre(self, box: np.ndarray) -> bool:
        offset = np.abs(box_centres(box) - box_centres(self.core))
        return bool((offset <= box_sides(self.core) / 2 + CORE_SLACK * self.margin).all())

    def cuts(self, box: np.ndarray) -> bool:
        inner_edges = np.abs(self.window - self.parent) > 1
        touched_edges = np.abs(box - self.window) < CUT_DISTANCE * box_sides(self.core).min()
        return bool((inner_edges & touched_edges).any())


@dataclass
class Grid:
    window: np.ndarray
    shape: np.ndarray  # columns and rows
    fruit_side: float
    is_last: bool  # its tiles are not cut again: they would show specks in the background, and mostly wrong ones

    @property
    def core_sides(self) -> np.ndarray:
        return np.asarray(box_sides(self.window) / self.shape)

    @property
    def margin(self) -> float:
        return float(np.clip(self.fruit_side, MIN_MARGIN * self.core_sides.min(), MAX_MARGIN * self.core_sides.min()))

    def tiles(self) -> Iterator[Tile]:
        for cell in itertools.product(*map(range, self.shape)):
            corner = self.window[:2] + self.core_sides * cell
            yield Tile(np.concatenate([corner, corner + self.core_sides]), self.margin, self.window)


def plan_grid(checkpoint: Checkpoint, window: np.ndarray, found: list[Detection], depth: int) -> Grid:
    """The tiles that a window needs, from what one pass found in it. One tile means that the pass was enough."""
    sides = box_sides(window)
    window_side = math.sqrt(sides.prod())
    hints = [item for item in found if item.score > HINT_SCORE]
    fruit_side = float(np.median(np.sqrt(box_sides(_boxes(hints)).prod(1)))) if hints else window_side * GOOD_FRUIT

    crowded = len(hints) >= CROWDED * checkpoint.capacity
    small = fruit_side < SMALL_FRUIT * window_side
    unsure = sum(item.score <= checkpoint.threshold for item in hints)
    believed = unsure >= MIN_UNSURE_HINTS or unsure < len(hints)
    in_doubt = unsure >= max(DOUBT * len(hints), MIN_DOUBTFUL)
    modest = depth == 0 and fruit_side < checkpoint.task.modest_fruit * window_side
    has_more_detail = window_side > MIN_SHRINKING * checkpoint.image_size
    is_last = False
    if crowded or (small and believed and has_more_detail):
        tile_side = min(window_side / 2, fruit_side / GOOD_FRUIT)
    elif modest and in_doubt and has_more_detail:
        tile_side, is_last = min(window_side / 2, PANORAMA_TILE * sides.min()), True
    elif sides.max() > MAX_ASPECT * sides.min():
        tile_side, fruit_side = PANORAMA_TILE * sides.min(), min(fruit_side, sides.min() / 2)
    else:
        tile_side = sides.max()
    tile_side = max(tile_side, MIN_TILE, window_side / MAX_TILES_ACROSS)
    return Grid(window, (sides / tile_side).round().clip(1, MAX_TILES_ACROSS**2).astype(int), fruit_side, is_last)


def merge_passes(passes: list[list[Detection]]) -> list[Detection]:
    """All the objects, best first. Of two from different passes that overlap, the better one stays."""
    numbered = [(item, number) for number, found in enumerate(passes) for item in found]
    numbered.sort(key=lambda pair: -pair[0].score)
    objects, origins = [item for item, _ in numbered], np.array([number for _, number in numbered])
    boxes, kept = _boxes(objects), np.ones(len(objects), bool)
    for index, box in enumerate(boxes):
        if kept[index]:
            worse = slice(index + 1, None)
            duplicates = (box_iou(box, boxes[worse])[0] > SEAM_IOU) & (origins[worse] != origins[index])
            kept[worse] &= ~duplicates
    return list(itertools.compress(objects, kept))


def _is_piece_of(item: Detection, fruit: Detection) -> bool:
    shared = np.minimum(item.box[2:], fruit.box[2:]) - np.maximum(item.box[:2], fruit.box[:2])
    return item.score < fruit.score and bool(shared.clip(0).prod() > PART_OF_FRUIT * box_sides(item.box).prod())


@dataclass
class Search:
    checkpoint: Checkpoint
    detect: Detect
    photo: ZoomablePhoto
    threshold: float
    max_depth: int = MAX_DEPTH

    def _one_pass(self, window: np.ndarray, depth: int) -> list[Detection]:
        needed_scale = self.checkpoint.image_size / box_sides(window).min()
        pixels = self.photo.at(needed_scale).pixels if depth else self.photo.small
        scale = np.array(pixels.shape[1::-1]) / (self.photo.width, self.photo.height)
        (x0, y0), (x1, y1) = np.floor(window[:2] * scale).astype(int), np.ceil(window[2:] * scale).astype(int)
        found = self.detect(pixels[y0:y1, x0:x1], min(self.threshold, HINT_SCORE if depth else FAINT_SCORE))
        return [item.moved(1 / scale, (x0, y0) / scale) for item in found]

    def _is_large(self, item: Detection, share: float) -> bool:
        return bool(box_sides(item.box).prod() > share**2 * self.photo.width * self.photo.height)

    def _is_close_up(self, found: list[Detection]) -> bool:
        """A large object was glimpsed, and none was found for sure."""
        scores = [item.score for item in found if self._is_large(item, CLOSE_UP_FRUIT)]
        return FAINT_SCORE < max(scores, default=0) < SURE_SCORE

    def _from_afar(self) -> list[Detection]:
        """One pass over the photo in a wide border."""
        size = np.array([self.photo.width, self.photo.height])
        side = round(self.checkpoint.image_size / (1 + 2 * BACK_OFF))
        border = (self.checkpoint.image_size - side) // 2
        reduced = cv2.resize(self.photo.small, (side, side), interpolation=cv2.INTER_AREA)
        framed = cv2.copyMakeBorder(reduced, border, border, border, border, cv2.BORDER_CONSTANT, value=BORDER)
        found = self.detect(framed, min(self.threshold, HINT_SCORE))
        return [item.moved(size / side, -border * size / side).within(size) for item in found]

    def _with_close_ups(self, found: list[Detection]) -> list[Detection]:
        close_ups = [item for item in self._from_afar() if self._is_large(item, CLOSE_UP_FRUIT / 2)]
        whole = [item for item in found if not any(_is_piece_of(item, fruit) for fruit in close_ups)]
        return merge_passes([whole, close_ups])

    def _in_tile(self, tile: Tile, depth: int) -> list[Detection]:
        found = self._within(tile.window, depth)
        return [item for item in found if tile.holds_centre(item.box) and not tile.cuts(item.box)]

    def _within(self, window: np.ndarray, depth: int) -> list[Detection]:
        found = self._one_pass(window, depth)
        if depth == self.max_depth:
            return found
        grid = plan_grid(self.checkpoint, window, found, depth)
        if grid.shape.prod() == 1:
            return self._with_close_ups(found) if depth == 0 and self._is_close_up(found) else found
        too_large_for_tiles = [item for item in found if box_sides(item.box).max() > MAX_WHOLE_SIDE * grid.margin]
        tile_depth = self.max_depth if grid.is_last else depth + 1
        return merge_passes([too_large_for_tiles, *(self._in_tile(tile, tile_depth) for tile in grid.tiles())])

    def find_objects(self) -> list[Detection]:
        """Best first. The objects at a higher threshold are exactly those of a lower one that reach it."""
        found = self._within(np.array([0.0, 0.0, self.photo.width, self.photo.height]), depth=0)
        return [item for item in found if item.score > self.threshold]
