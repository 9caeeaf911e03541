import cv2
import numpy as np
import pytest

from datasets_scripts.synthesis.bank import CutoutBank, render_cutout
from datasets_scripts.synthesis.canvas import Canvas
from datasets_scripts.synthesis.composer import Composer
from datasets_scripts.synthesis.crops import CropMaker
from datasets_scripts.synthesis.cutouts import CLASS_MIX, Cutout
from datasets_scripts.synthesis.damage import PAINTERS, Donor, graft, rot
from datasets_scripts.synthesis.examples import rendered_scene
from datasets_scripts.synthesis.render import render_tomato
from datasets_scripts.synthesis.retouch import mark
from datasets_scripts.synthesis.scene import Scene, as_record, linear_map, load_scene, mosaic, view
from datasets_scripts.synthesis.varieties import other_produce, turn_unripe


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


@pytest.mark.parametrize("paint", PAINTERS)
def test_painted_damage_shows_where_its_map_says_and_keeps_the_outline(paint):
    rng = np.random.default_rng(0)
    for _ in range(20):
        sound = render_tomato(rng, "fully_ripened", 96)
        canvas = Canvas(sound, rng)
        paint(canvas)
        spoilt, skin, lesion = canvas.finished(), sound[..., 3] > 127, canvas.lesions > 0
        change = cv2.absdiff(sound, spoilt).max(2)
        assert (change[skin & lesion] > 25).sum() > 0.002 * skin.sum()
        assert change[skin & lesion].mean() > 2 * change[~lesion].sum() / max((~lesion).sum(), 1)
        np.testing.assert_array_equal(spoilt[..., 3], sound[..., 3])


def test_a_graft_brings_the_lesion_and_not_the_donors_skin():
    rng = np.random.default_rng(0)
    donor, green = Canvas(render_tomato(rng, "fully_ripened"), rng), Canvas(render_tomato(rng, "green"), rng)
    rot(donor)
    graft(green, Donor(donor.finished(), donor.lesions))
    grafted = green.finished().astype(int)
    assert grafted[green.lesions > 0, 1].mean() < 0.8 * green.original[green.lesions > 0, 1].mean()
    assert (grafted[..., 0] > 2.5 * grafted[..., 1]).mean() < 0.02


def test_marks_stay_on_fruit_and_damage_changes_its_label():
    before, after = (rendered_scene(3, 90, 14, 640, 480) for _ in range(2))
    mark(after, np.random.default_rng(0), most=14, damaged=1)
    touched = set(before.owners[(before.pixels != after.pixels).any(2)].tolist())
    spoilt = {index + 1 for index, label in enumerate(before.labels) if label != after.labels[index]}
    assert set() < spoilt <= touched
    assert all(owner and before.labels[owner - 1] != "soil_clod" for owner in touched)
    assert {after.labels[owner - 1] for owner in spoilt} == {"defective"}


def test_a_crops_maps_lie_on_its_fruit():
    class BlueBelt(Composer):
        def surface(self, rng, width, height):
            return np.full((height, width, 3), (0, 0, 255), np.uint8)

    rng = np.random.default_rng(0)
    bank = CutoutBank([render_cutout(rng, "ripe")], retouched=1)
    crops = [x for _ in range(60) for x in CropMaker(BlueBelt(bank), [], camera=0).views(rng, 96, 2) if x.fruit]
    assert {crop.fruit.label for crop in crops} == {"ripe", "unripe", "defective"}
    for crop in crops:
        on_belt = crop.pixels[..., 2] > crop.pixels[..., :2].max(2).astype(int) + 100
        assert on_belt[crop.skin > 0].mean() < 0.03 < 0.2 < (crop.skin > 0).mean()
        assert crop.fruit.label == "defective" or not crop.lesions.any()


@pytest.mark.parametrize("seed", range(12))
def test_a_new_surface_leaves_the_objects(seed):
    scene, rng = white_square(), np.random.default_rng(seed)
    Composer(CutoutBank([]), patterned=1).swap_surface(scene, rng)
    assert (scene.pixels[34:56, 44:76] == 255).all()
    assert scene.pixels[:26].std((0, 1)).max() > 0


@pytest.mark.parametrize("seed", range(10))
def test_recolouring_gives_the_hue_that_it_names(seed):
    rng, red, grey = np.random.default_rng(seed), np.uint8([[[200, 40, 30]]]), np.uint8([[[120, 120, 120]]])
    green, yellow = (cv2.cvtColor(turn_unripe(red, rng, x), cv2.COLOR_RGB2HSV)[0, 0, 0] for x in (False, True))
    assert 12 < yellow < 31 < green < 65
    np.testing.assert_array_equal(other_produce(grey, rng), grey)


def test_a_cluster_hangs_together_and_foliage_only_hides():
    composer, rng = Composer(CutoutBank([]), by_ripeness=True), np.random.default_rng(0)
    for side in rng.uniform(24, 64, 12):
        scene = Scene.empty(np.zeros((192, 192, 3), np.uint8))
        composer.add_cluster(scene, rng, side)
        owners, boxes = scene.owners.copy(), scene.visible()[1]
        assert len(scene.labels) >= 2 and set(scene.labels) <= {"fully_ripened", "half_ripened", "green"}
        assert np.ptp(boxes.reshape(-1, 2), axis=0).max() < 3.3 * side
        composer.add_foliage(scene, rng)
        assert ((scene.owners == owners) | (scene.owners == 0)).all()
        assert np.count_nonzero(scene.owners) < np.count_nonzero(owners)
