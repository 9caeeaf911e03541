"""The shipped second look, on rendered fruit and on cameras that no model has trained on."""

import io

import numpy as np
import pytest
from helpers import DATA, needs_data
from PIL import Image

from datasets_scripts.synthesis.canvas import Canvas
from datasets_scripts.synthesis.damage import PAINTERS, rot
from datasets_scripts.synthesis.marks import calyx, drops, glare, stem_scar
from datasets_scripts.synthesis.render import render_tomato
from tomatoscope import Grader
from tomatoscope.evaluation.classes import check_classes
from tomatoscope.evaluation.examples import main_object, read_class_folders
from tomatoscope.hub.facts import read_facts
from tomatoscope.media.photos import open_photo
from tomatoscope.media.zoom import ZoomablePhoto

BOX = np.array([38.0, 38, 154, 154])


def painted(paint, count=20, ripeness="fully_ripened"):
    rng = np.random.default_rng(0)
    for _ in range(count):
        canvas = Canvas(render_tomato(rng, ripeness, 128), rng)
        paint(canvas)
        sprite = np.pad(canvas.finished(), ((32, 32), (32, 32), (0, 0)))
        yield np.where(sprite[..., 3:] > 127, sprite[..., :3], 90).astype(np.uint8), np.pad(canvas.lesions, 32)


def look_at(analyser, pixels):
    return analyser.second_look(ZoomablePhoto(pixels), [BOX])[0]


@pytest.mark.parametrize("paint", PAINTERS)
def test_painted_damage_is_seen(paint, grader):
    damage = np.array([look_at(grader, pixels).damage for pixels, _ in painted(paint)])
    assert np.mean(damage >= grader.second_look.judging.slight) >= 0.8


@pytest.mark.parametrize("ripeness", ["fully_ripened", "green"])
@pytest.mark.parametrize("paint", [calyx, stem_scar, glare, drops])
def test_harmless_marks_are_not_damage(paint, ripeness, grader):
    damage = np.array([look_at(grader, pixels).damage for pixels, _ in painted(paint, ripeness=ripeness)])
    assert np.mean(damage >= grader.second_look.judging.serious) <= 0.1


def test_rot_is_named_and_measured(grader):
    named, errors = [], []
    for pixels, lesions in painted(rot):
        defects, _ = look_at(grader, pixels).lesions(is_serious=True)
        skin = (pixels != 90).any(2)
        named.append(defects[0].kind == "rot")
        errors.append(sum(defect.share for defect in defects) - (lesions[skin] > 0).mean())
    assert np.mean(named) >= 0.8
    assert np.median(np.abs(errors)) < 0.08


def test_the_default_precision_stays_far_within_the_gap_between_s_and_b(grader):
    exact = Grader(device="cpu", precision="fp32")
    pictures = [pixels for paint in (rot, calyx, stem_scar) for pixels, _ in painted(paint)]
    errors = [abs(look_at(grader, pixels).damage - look_at(exact, pixels).damage) for pixels in pictures]
    assert np.mean(errors) < 0.01 and max(errors) < 0.08


def test_the_runtimes_agree_for_any_batch():
    grader, reference = Grader(device="cpu", precision="fp32"), Grader(device="cpu", runtime="torch")
    photo = ZoomablePhoto(next(painted(rot))[0])
    boxes = [BOX + shift for shift in range(-17, 18)]
    ours, theirs = (analyser.second_look(photo, boxes) for analyser in (grader, reference))
    np.testing.assert_allclose([x.lesion for x in ours], [x.lesion for x in theirs], atol=0.005)
    assert grader.second_look(photo, boxes[-1:])[0].damage == pytest.approx(ours[-1].damage, abs=1e-4)
    assert grader.second_look(photo, []) == []


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("camera", ["belt", "phones", "web"])
def test_the_cards_figures_on_unseen_cameras_hold(camera, sorter, grader):
    """Within 4.5 points, or one fruit of a small class, since another CPU computes in another precision."""
    examples, _ = read_class_folders(DATA / "elsewhere" / camera)
    for analyser in (sorter, grader):
        (stated,) = (x for x in read_facts(analyser.checkpoint.folder).results if x["dataset"] == f"{camera} (unseen)")
        measured = check_classes(analyser, examples)
        for name in stated.keys() - {"dataset", "split", "class_recall"}:
            assert measured[name] == pytest.approx(stated[name], abs=4.5), name
        for label, recall in stated.get("class_recall", {}).items():
            one_fruit = 100 / sum(example.label == label for example in examples)
            assert measured["class_recall"][label] == pytest.approx(recall, abs=max(4.5, one_fruit + 0.01)), label


def resaved(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return file.getvalue()


@needs_data
@pytest.mark.slow
def test_mirroring_or_saving_again_never_moves_a_fruit_between_s_and_b(grader):
    for example in read_class_folders(DATA / "elsewhere" / "web")[0]:
        pixels = open_photo(example.photo).pixels
        photo = ZoomablePhoto(pixels)
        if fruit := main_object(grader(pixels).objects, example, photo):
            example.box = fruit.box
            again = main_object(grader(resaved(pixels)).objects, example, photo)
            example.box = np.array([photo.width - fruit.box[2], fruit.box[1], photo.width - fruit.box[0], fruit.box[3]])
            mirrored = main_object(grader(pixels[:, ::-1]).objects, example, photo)
            assert not {"S", "B"} <= {x.grade for x in (fruit, again, mirrored) if x}, example.name
