"""The grading subsystem (section 2.3.6): a fruit's outline and its second look become scores, a grade and a reason.

Eq. 13, its weights, the axis ratios and the cut-offs of S are the paper's. The other rules are ours.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import cv2
import numpy as np

from .color_stage import Coloring, color_stage
from .defects import Defect
from .looks import RIPENESS, Judging, Look
from .outline import Ellipse, Shape, measure_shape
from .taught import Taught, taught_damage

GRADES = ("S", "A", "B")
# Eq. 13's weights of colour, shape and texture.
WEIGHTS = {"fully_ripened": (0.4, 0.3, 0.3), "half_ripened": (0.3, 0.4, 0.3), "green": (0.2, 0.5, 0.3)}
AXIS_RATIOS = {"fully_ripened": 0.7, "half_ripened": 0.775, "green": 0.85}
S_CUTS = {"fully_ripened": 0.6, "half_ripened": 0.625, "green": 0.65}
DECAY_FACTOR = 2  # the paper's: decay costs twice its share of the colour score

A_CUT = 0.45
FAIR_SCORE = 0.55  # S needs this of the colour and of the shape
SHORTFALL_FACTOR = 1.8  # what each step below the paper's axis ratio costs of the shape score; a plum tomato stays fair
SMOOTH_RIM, ROUGH_RIM = 0.05, 0.17  # the rim's irregularity at a shape score of 1 and of 0
SLIGHT_TEXTURE, SERIOUS_TEXTURE = 0.7, 0.4  # the texture scores at the two cut-offs of damage

MIN_DIAMETER = 36.0  # pixels of the photo
MIN_VISIBLE = 0.5
MAX_SOFTNESS = 0.65
SOFTNESS_GRID = 64
COLOUR_GRID = 24
CLOSE_UP = 0.5  # a fruit whose box covers this much of the photo is graded even if its rim is out of the frame
DEFECT_WORDS = {
    "rot": "rot",
    "crack": "cracks",
    "spots": "spots",
    "hole": "holes",
    "shrivel": "shrivel",
    "other": "damage",
}


@dataclass
class Assessment:
    """A fruit that cannot be judged has a reason, and None for the rest. A blurry one keeps its ellipse."""

    reason: str
    grade: str | None = None
    quality: float | None = None
    color: float | None = None
    shape: float | None = None
    texture: float | None = None
    red_share: float | None = None
    color_stage: str | None = None
    diameter: float | None = None  # pixels: the ellipse's longer axis
    ellipse: Ellipse | None = None  # in pixels of the photo

    def to_dict(self) -> dict[str, Any]:
        content = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "ellipse"}
        return {name: round(value, 3) if isinstance(value, float) else value for name, value in content.items()}


def too_small(across: float, least: float = MIN_DIAMETER) -> Assessment:
    return Assessment(f"too small to judge: {int(across)} px across, and a grade needs {least:.0f}")


def softness(crop: np.ndarray) -> float:
    """The share of the strongest edges that a blur leaves: about 0.5 in focus, and 1 if the crop is blurred already."""

    def edges(pixels: np.ndarray) -> float:
        squares = (np.square(cv2.Sobel(pixels, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
        return sum(cv2.norm(x, cv2.NORM_L2SQR) for x in squares)

    return float((edges(cv2.GaussianBlur(crop, (0, 0), 2)) / max(edges(crop), 1)) ** 0.25)


def color_score(coloring: Coloring, ripeness: str, defects: list[Defect]) -> float:
    """The share of skin in the colour that suits the fruit's ripeness, less its decay. Half-ripe fruit has any."""
    healthy = {"fully_ripened": coloring.pink_or_red, "half_ripened": 1.0, "green": 1 - coloring.pink_or_red}[ripeness]
    decayed = sum(defect.share for defect in defects if defect.kind == "rot")
    return max(healthy - DECAY_FACTOR * decayed, 0.0)


def shape_score(shape: Shape, ripeness: str) -> float:
    roundness = 1 - SHORTFALL_FACTOR * max(AXIS_RATIOS[ripeness] - shape.ellipse.axis_ratio, 0)
    return max(roundness, 0) * float(np.interp(shape.irregularity, (SMOOTH_RIM, ROUGH_RIM), (1, 0)))


def texture_score(damage: float, judging: Judging) -> float:
    return float(np.interp(damage, (0, judging.slight, judging.serious, 1), (1, SLIGHT_TEXTURE, SERIOUS_TEXTURE, 0)))


def grade_of(quality: float, color: float, shape: float, texture: float, ripeness: str) -> str:
    """Eq. 13 alone would give S to a cracked red fruit, so each of its three scores has a floor as well."""
    if texture <= SERIOUS_TEXTURE or quality < A_CUT:
        return "B"
    is_flawless = texture > SLIGHT_TEXTURE and min(color, shape) >= FAIR_SCORE
    return "S" if quality > S_CUTS[ripeness] and is_flawless else "A"


def _reason(defects: list[Defect], color: float, shape: float, texture: float) -> str:
    if texture <= SERIOUS_TEXTURE:
        faults = [f"{DEFECT_WORDS[x.kind]} on {max(x.share, 0.01):.0%} of the skin" for x in defects[:2]]
    else:
        faults = ["a slight blemish"] if defects else []
    if color < FAIR_SCORE and not faults:
        faults.append("uneven colour")
    if shape < FAIR_SCORE:
        faults.append("a long or uneven shape")
    return "; ".join(faults) or "sound skin and a regular shape"


def _coloring(look: Look, ripeness: str, white: np.ndarray | None) -> Coloring:
    size = (COLOUR_GRID, COLOUR_GRID)
    sound_skin = cv2.resize(look.skin * (1 - look.lesion), size)
    crop = cv2.resize(look.crop, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return color_stage(crop, sound_skin >= 0.8 * sound_skin.max(), ripeness, white)


def assess(
    look: Look,
    defects: list[Defect],
    polygons: list[np.ndarray],
    ripeness: str,
    judging: Judging,
    photo_area: float,
    white: np.ndarray | None = None,
) -> Assessment:
    """Grades one fruit. `white` is the colour of white paper in the same light, if that is known."""
    sides = np.ptp(np.concatenate(polygons), axis=0)
    if sides.max() < MIN_DIAMETER:
        return too_small(sides.max())
    outline = measure_shape(polygons)
    if outline is not None and outline.visible < MIN_VISIBLE:
        outline = None
    if outline is None and sides.prod() < CLOSE_UP * photo_area:
        return Assessment("too hidden to judge")
    ellipse = outline.ellipse if outline else None
    if softness(cv2.resize(look.crop, (SOFTNESS_GRID,) * 2, interpolation=cv2.INTER_AREA)) > MAX_SOFTNESS:
        return Assessment("too blurry to judge", ellipse=ellipse)

    if ripeness not in WEIGHTS:  # a fine-tuned model's own classes
        ripeness = RIPENESS[int(look.ripeness.argmax())]
    coloring = _coloring(look, ripeness, white)
    color, texture = color_score(coloring, ripeness, defects), texture_score(look.damage, judging)
    shape = shape_score(outline, ripeness) if outline else 1.0
    quality = float(np.dot(WEIGHTS[ripeness], (color, shape, texture)))  # eq. 13
    return Assessment(
        _reason(defects, color, shape, texture),
        grade_of(quality, color, shape, texture, ripeness),
        quality,
        color,
        shape,
        texture,
        coloring.pink_or_red,
        coloring.stage,
        max(ellipse.axes) if ellipse else None,
        ellipse,
    )


@dataclass
class Judgement:
    assessment: Assessment
    defects: list[Defect]
    damage: list[np.ndarray]  # the lesions' outlines

    def to_dict(self) -> dict[str, Any]:
        return {"defects": [defect.to_dict() for defect in self.defects]} | self.assessment.to_dict()


def judge_fruit(
    look: Look,
    polygons: list[np.ndarray],
    ripeness: str,
    judging: Judging,
    taught: Taught | None,
    photo_area: float,
    white: np.ndarray | None = None,
) -> Judgement:
    """All that the second look adds to a fruit."""
    if taught:
        look = replace(look, damage=taught_damage(taught, look.damage, judging.serious, look.embedding))
    defects, outlines = look.lesions(look.damage >= judging.serious) if look.damage >= judging.slight else ([], [])
    return Judgement(assess(look, defects, polygons, ripeness, judging, photo_area, white), defects, outlines)
