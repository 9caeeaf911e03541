"""The rules that turn a look into a grade. test_second_look.py tests the trained model behind them."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from datasets_scripts.synthesis.render import render_tomato
from hf_models.tqvg.defects import DEFECT_KINDS
from hf_models.tqvg.grading import grade_of, judge_fruit
from hf_models.tqvg.looks import OUTSIDE, Judging, Look, crop_fruit, shows_tomatoes, window_of
from hf_models.tqvg.outline import fit_outline
from hf_models.tqvg.skin import uniform_lbp

JUDGING = Judging(slight=0.4, serious=0.7)
CELLS = np.hypot(*np.indices((12, 12)) - 5.5)


def ellipse(width=100, height=100, start=0, end=360):
    angles = np.radians(np.linspace(start, end, 90))
    return [np.column_stack([200 + width / 2 * np.cos(angles), 200 + height / 2 * np.sin(angles)])]


def judged(
    damage=0.0, kind="crack", lesion_radius=2, outline=None, ripeness="fully_ripened", skin=None, blur=0, **more
):
    crop = render_tomato(np.random.default_rng(0), skin or ripeness, 96)
    crop = np.where(crop[..., 3:] > 127, crop[..., :3], 40).astype(np.uint8)
    crop = cv2.GaussianBlur(crop, (0, 0), blur) if blur else crop
    kinds = np.zeros((6, 12, 12), np.float32)
    kinds[DEFECT_KINDS.index(kind)] = 5
    maps = [(CELLS < 5).astype(np.float32), (damage * (lesion_radius > CELLS)).astype(np.float32), kinds]
    window = np.array([142.0, 142, 258, 258])
    look = Look(crop, window, *maps, damage, np.array([1.0, 0, 0]), 1.0, np.zeros(4))
    photo_area = more.get("photo_area", 10**6)
    return judge_fruit(look, outline or ellipse(), ripeness, JUDGING, None, photo_area)


@pytest.mark.parametrize(
    ("fruit", "grade", "reason"),
    [
        ({}, "S", "sound skin"),
        ({"outline": ellipse(100, 64)}, "S", "sound skin"),  # a plum tomato
        ({"damage": 0.5}, "A", "slight blemish"),
        ({"outline": ellipse(130, 52)}, "A", "long or uneven shape"),
        ({"skin": "green"}, "S", "sound skin"),  # the ripeness bounds the colour
        ({"damage": 0.9}, "B", "cracks on"),
        ({"damage": 0.71, "kind": "rot", "lesion_radius": 1}, "B", "rot on"),
    ],
)
def test_what_each_grade_means(fruit, grade, reason):
    assessment = judged(**fruit).assessment
    assert assessment.grade == grade
    assert reason in assessment.reason


@pytest.mark.parametrize("damage", np.linspace(0, 1, 21))
def test_a_fruit_with_rot_is_always_b_and_one_with_no_defect_never(damage):
    result = judged(damage, "rot")
    assert (result.assessment.grade == "B") == any(defect.kind == "rot" for defect in result.defects)
    assert (result.assessment.grade == "S") == (not result.defects)


@pytest.mark.parametrize(
    ("ripeness", "weights"),
    [("fully_ripened", (0.4, 0.3, 0.3)), ("green", (0.2, 0.5, 0.3)), ("half_ripened", (0.3, 0.4, 0.3))],
)
def test_quality_is_equation_13(ripeness, weights):
    result = judged(0.8, "rot", outline=ellipse(100, 62), ripeness=ripeness).assessment
    assert max(result.color, result.shape, result.texture) < 1
    assert result.quality == pytest.approx(np.dot(weights, (result.color, result.shape, result.texture)))


@pytest.mark.parametrize("scores", [(0.5, 1, 1), (1, 0.5, 1), (1, 1, 0.6)])
def test_each_of_the_three_scores_can_cost_the_s(scores):
    assert grade_of(np.dot((0.4, 0.3, 0.3), scores), *scores, "fully_ripened") == "A"


def test_decay_costs_twice_its_share_and_is_outlined_where_it_lies():
    result = judged(0.9, "rot")
    (defect,), (outline,) = result.defects, result.damage
    assert defect.share == pytest.approx((CELLS < 2).sum() / (CELLS < 5).sum(), abs=0.04)
    assert result.assessment.color == pytest.approx(1 - 2 * defect.share, abs=0.01)
    assert outline.mean(0) == pytest.approx([200, 200], abs=2)


@pytest.mark.parametrize(
    ("fruit", "reason"),
    [
        ({"outline": ellipse(30, 30)}, "too small"),
        ({"outline": ellipse(start=20, end=160)}, "too hidden"),
        ({"outline": ellipse(start=60, end=120)}, "too hidden"),
        ({"blur": 6}, "too blurry"),
    ],
)
def test_a_fruit_that_cannot_be_judged_gets_a_reason_and_no_grade(fruit, reason):
    assessment = judged(**fruit).assessment
    assert assessment.grade is None
    assert reason in assessment.reason


def test_a_close_up_that_overflows_the_frame_is_graded():
    frame = [np.array([[0.0, 0], [300, 0], [300, 300], [0, 300]])]
    assert judged(0.9, outline=frame, photo_area=300 * 300).assessment.grade == "B"


def test_one_convincing_fruit_vouches_for_a_photo():
    def witness(score, tomato, damage=0.0):
        return score, SimpleNamespace(tomato=tomato, damage=damage)

    limes = [witness(0.6, 0.05)] * 3
    assert not shows_tomatoes(limes, JUDGING)
    assert shows_tomatoes([*limes, witness(0.8, 0.9)], JUDGING)
    assert shows_tomatoes([witness(0.75, 0.1, damage=0.9)], JUDGING)
    assert shows_tomatoes([], JUDGING)


@pytest.mark.parametrize("seed", range(8))
def test_a_crop_shows_its_window_and_grey_past_the_edge(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(300, 2000, 2)
    ramps = np.dstack(
        [*np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height)), np.zeros((height, width))]
    )
    box = np.array([0, 0.3 * height, rng.uniform(0.3, 0.9) * width, rng.uniform(0.5, 0.9) * height])
    crop, window = crop_fruit(ramps.astype(np.uint8), box, 96), window_of(box)
    assert crop[48, 48, :2] == pytest.approx((window[:2] + window[2:]) / 2 / (width, height) * 255, abs=4)
    assert crop[48, 2].tolist() == list(OUTSIDE)


@pytest.mark.parametrize("seed", range(8))
def test_the_ellipse_survives_a_bite(seed):
    rng = np.random.default_rng(seed)
    minor, heading = rng.uniform(44, 58), rng.uniform(0, 7)
    mask = cv2.ellipse(np.zeros((64, 64), np.uint8), ((32, 32), (minor, 58), rng.uniform(0, 180)), 1, -1)
    cv2.circle(mask, (int(32 + 34 * np.cos(heading)), int(32 + 34 * np.sin(heading))), 22, 0, -1)
    assert fit_outline(mask)[0].axis_ratio == pytest.approx(minor / 58, abs=0.07)


@pytest.mark.parametrize(
    ("neighbours", "code"),
    [
        ([[0, 0, 0], [0, 5, 0], [0, 0, 0]], 0),
        ([[9, 9, 9], [0, 5, 0], [0, 0, 0]], 3),
        ([[9, 0, 9], [0, 5, 0], [0, 0, 0]], 9),
    ],
)
def test_uniform_lbp(neighbours, code):
    assert uniform_lbp(np.array(neighbours, np.float32))[1, 1] == code
