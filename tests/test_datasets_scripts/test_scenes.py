import numpy as np
import pytest

from datasets_scripts.composer import Composer
from datasets_scripts.cutouts import CLASS_MIX, Cutout, CutoutBank
from datasets_scripts.scene import Scene, as_record, linear_map, load_scene, mosaic, view


def white_square():
    scene = Scene.empty(np.zeros((90, 120, 3), np.uint8))
    scene.pixels[30:60, 40:80], scene.owners[30:60, 40:80] = 255, 1
    scene.labels, scene.areas, scene.boxes = ["ripe"], [1200], np.array([[40.0, 30, 80, 60]])
    return scene


@pytest.mark.parametrize("seed", range(10))
def test_labels_move_with_the_pixels(seed):
    rng = np.random.default_rng(seed)
    linear = linear_map(rng.uniform(0.5, 1.5, 2), rng.uniform(0, 360), seed % 2)
    moved = mosaic([view(white_square(), linear, rng.uniform(45, 55, 2), (128, 128)) for _ in range(4)])
    bright = moved.pixels[..., 0] > 127
    assert (bright & (moved.owners > 0)).sum() > 0.9 * (bright | (moved.owners > 0)).sum()
    np.testing.assert_allclose(moved.visible()[1], moved.boxes, atol=2.5)


@pytest.mark.parametrize("seed", range(10))
def test_masks_are_what_stays_visible(seed):
    class BlackBelt(Composer):
        def surface(self, rng, width, height):
            return np.zeros((height, width, 3), np.uint8)

    channels = {"ripe": 0, "unripe": 1, "defective": 2, "soil_clod": 0}
    sprites = {label: np.tile(np.uint8([*(200 * np.eye(3)[channels[label]]), 255]), (40, 40, 1)) for label in CLASS_MIX}
    bank = CutoutBank([Cutout(sprite, label, None, "flat") for label, sprite in sprites.items()])
    scene = BlackBelt(bank).compose(np.random.default_rng(seed), 400, 300)
    kept, _ = scene.visible()
    assert len(kept)
    for index in kept:
        assert (scene.pixels[scene.owners == index + 1].argmax(1) == channels[scene.labels[index]]).mean() > 0.9


def test_polygons_keep_the_masks(scene):
    again = load_scene(as_record(scene, "a.jpg", ""))
    assert ((again.owners > 0) != (scene.owners > 0)).sum() < 0.015 * (scene.owners > 0).sum()
