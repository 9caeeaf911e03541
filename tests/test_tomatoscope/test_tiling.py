from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from torchvision import ops

from tomatoscope.boxes import box_iou
from tomatoscope.detection import Detection
from tomatoscope.inference.tiling import Search, plan_grid
from tomatoscope.media.zoom import ZoomablePhoto
from tomatoscope.tasks import GRADE, SORT

CHECKPOINT = SimpleNamespace(image_size=320, capacity=60, threshold=0.5, task=SORT)


def find_blobs(pixels, threshold):
    """A perfect detector, but for its capacity. Like a real one, it reports what the picture's edge cuts."""
    stats = cv2.connectedComponentsWithStats((pixels[..., 0] > 127).astype(np.uint8))[2][1:]
    boxes = [np.array([x, y, x + width, y + height], float) for x, y, width, height, _ in stats]
    return [Detection("ripe", 0.9, box) for box in boxes[: CHECKPOINT.capacity]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("columns", "rows", "pitch"), [(3, 2, 200), (20, 15, 60), (40, 2, 70), (9, 9, 120)])
def test_every_object_is_reported_once_and_whole(columns, rows, pitch, seed):
    rng, side = np.random.default_rng(seed), 36
    pixels = np.zeros((rows * pitch, columns * pitch, 3), np.uint8)
    cells = np.array([(x, y) for x in range(columns) for y in range(rows)])
    corners = cells * pitch + rng.integers(2, pitch - side - 2, cells.shape)
    for x, y in corners:
        pixels[y : y + side, x : x + side, 0] = 255
    found = Search(CHECKPOINT, find_blobs, ZoomablePhoto(pixels), 0.5).find_objects()
    assert len(found) == len(corners)
    assert box_iou(np.hstack([corners, corners + side]), np.array([x.box for x in found])).max(1).min() > 0.95


@pytest.mark.parametrize(
    ("task", "side", "doubtful", "passes"),
    [(SORT, 60, 3, 5), (SORT, 60, 6, 5), (SORT, 60, 1, 1), (SORT, 100, 3, 1), (GRADE, 60, 3, 1)],
)
def test_the_sorter_tiles_modest_fruit_only_in_doubt_and_only_once(task, side, doubtful, passes):
    pixels, seen = np.zeros((1000, 1000, 3), np.uint8), []
    for corner in range(50, 900, 150):
        pixels[corner : corner + side, corner : corner + side, 0] = 255
    specks = [Detection("ripe", 0.3, np.array([x, 300.0, x + 5, 305])) for x in range(0, 100, 10)]

    def unsure_from_afar(window, threshold):
        found = find_blobs(window, threshold)
        seen.append(window)
        return found + specks if len(seen) > 1 else [replace(x, score=0.3) for x in found[:doubtful]] + found[doubtful:]

    checkpoint = SimpleNamespace(**vars(CHECKPOINT) | {"task": task})
    found = Search(checkpoint, unsure_from_afar, ZoomablePhoto(pixels), 0.5).find_objects()
    assert len(seen) == passes
    assert len(found) == (6 if passes > 1 else 6 - doubtful)


@pytest.mark.parametrize("width", [1500, 4000, 8000])
def test_doubt_never_gives_a_panorama_fewer_tiles(width):
    window = np.array([0.0, 0, width, 500])
    box = np.array([0.0, 0, 1, 1]) * 0.06 * np.sqrt(width * 500)
    sure, unsure = (plan_grid(CHECKPOINT, window, [Detection("ripe", score, box)] * 3, 0) for score in (0.9, 0.3))
    assert unsure.shape.prod() >= sure.shape.prod() > 1


def test_a_fruit_that_fills_the_frame_is_found_from_afar_and_its_pieces_are_dropped():
    def unsure_of_close_ups(pixels, threshold):
        (item,) = find_blobs(pixels, threshold)
        if (item.box[2:] - item.box[:2]).min() < 0.5 * len(pixels):
            return [item]
        return [Detection("ripe", 0.6, np.array([100.0, 100, 200, 200])), Detection("ripe", 0.2, item.box)]

    pixels = np.zeros((400, 500, 3), np.uint8)
    pixels[20:, 30:480, 0] = 255
    (found,) = Search(CHECKPOINT, unsure_of_close_ups, ZoomablePhoto(pixels), 0.5).find_objects()
    assert found.box == pytest.approx([30, 20, 480, 400], abs=4)


def test_box_iou_is_torchvisions():
    corners, sides = np.random.default_rng(0).uniform(1, 50, (2, 30, 2))
    boxes = np.hstack([corners, corners + sides])
    wanted = ops.box_iou(torch.tensor(boxes[:10]), torch.tensor(boxes[10:]))
    np.testing.assert_allclose(box_iou(boxes[:10], boxes[10:]), wanted)
    assert box_iou(boxes, np.array([])).shape == (30, 0)
