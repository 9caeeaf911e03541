"""The grading subsystem (section 2.3.6): a fruit's outline and pixels become scores, a grade and its reason."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Protocol

import cv2
import numpy as np

from .filters import filter_input, responses, unpack
from .instances import draw_mask
from .outline import Ellipse, fit_outline
from .skin import GRID, RIM, Skin, read_skin, softness

GRADES = ("S", "A", "B")
# Eq. 13's weights of colour, shape and texture.
WEIGHTS = {"fully_ripened": (0.4, 0.3, 0.3), "half_ripened": (0.3, 0.4, 0.3), "green": (0.2, 0.5, 0.3)}
AXIS_RATIOS = {"fully_ripened": 0.7, "half_ripened": 0.775, "green": 0.85}
S_CUTS = {"fully_ripened": 0.6, "half_ripened": 0.625, "green": 0.65}
COLOR_STAGES = (("green", 0.01), ("breakers", 0.1), ("turning", 0.3), ("pink", 0.6), ("light red", 0.9), ("red", 1.0))


class Pixels(Protocol):
    """An RGB array, or a photo that gives windows of one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray: ...


@dataclass
class Calibration:
    """What the paper leaves open. A checkpoint's `config.grading` overrides any of it.

    Args:
        texture_layers: The map from `Skin.texture` to the texture score, as matrices whose last row is a bias,
            with tanh between them. Without any, the score is the share of skin whose LBP is flat.
        texture_filters: Packed filters, whose responses follow `Skin.texture` in the map's input.
        s_texture, a_texture: The texture scores that S and A need. Eq. 13 alone gives S to a cracked red fruit.
        a_quality: The quality that A needs.
        min_diameter: In pixels of the photo; a smaller fruit gets no grade.
        min_visible: The share of the fruit that must show for a grade.
        max_softness: Blur hides defects, so a softer fruit gets no grade.
        rim: How many of the fruit's 64 cells are left out along its outline, where a mask can take in background.
    """

    texture_layers: list[list[list[float]]] = field(default_factory=list)
    s_texture: float = 0.4
    a_texture: float = 0.3
    a_quality: float = 0.45
    min_diameter: float = 36.0
    min_visible: float = 0.45
    max_softness: float = 0.65
    rim: int = RIM
    texture_filters: str = field(default="", repr=False)

    @cached_property
    def _kernels(self) -> list[np.ndarray]:
        return unpack(self.texture_filters)

    @cached_property
    def _matrices(self) -> list[np.ndarray]:
        return [np.array(layer) for layer in self.texture_layers]

    def texture_score(self, measures: np.ndarray, crop: np.ndarray, mask: np.ndarray) -> float:
        if not self.texture_layers:
            return float(measures[0] ** 2)
        if self.texture_filters:
            measures = np.concatenate([measures, responses(filter_input(crop, mask), self._kernels)])
        for matrix in self._matrices:
            measures = np.tanh(measures @ matrix[:-1] + matrix[-1])
        return float(measures[0] + 1) / 2


@dataclass
class Assessment:
    """A fruit that cannot be judged has a reason, and None for the rest."""

    reason: str
    grade: str | None = None
    quality: float | None = None
    color: float | None = None
    shape: float | None = None
    texture: float | None = None
    red_share: float | None = None
    color_stage: str | None = None
    diameter: float | None = None  # pixels: the mean of the ellipse's axes
    ellipse: Ellipse | None = None  # in pixels of the photo

    def to_dict(self) -> dict[str, Any]:
        content = {name: value for name, value in asdict(self).items() if name != "ellipse"}
        return {name: round(value, 3) if isinstance(value, float) else value for name, value in content.items()}


@dataclass
class Measures:
    crop: np.ndarray
    mask: np.ndarray
    skin: Skin
    ellipse: Ellipse
    irregularity: float
    visible: float
    softness: float


def color_stage(red_share: float) -> str:
    """The USDA's name for a share of pink or red surface."""
    return next(name for name, limit in COLOR_STAGES if red_share <= limit)


def cut_out(pixels: Pixels, polygons: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The fruit's pixels and mask at GRID x GRID, and the corner and side of that square in `pixels`."""
    points = np.concatenate(polygons)
    side = int(np.ptp(points, axis=0).max() * 1.06) + 2
    corner = ((points.min(0) + points.max(0) - side) / 2).round()
    # Skipping rows and columns of a large fruit costs nothing visible at GRID pixels.
    step = max(side // (4 * GRID), 1)
    rows, columns = (
        np.arange(start, start + side, step, dtype=int).clip(0, limit - 1)
        for start, limit in zip(corner[::-1], pixels.shape, strict=False)
    )
    window = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if window.shape[:2] != (side, side) or step > 1:
        window = window.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)
    crop = cv2.resize(window, (GRID, GRID), interpolation=cv2.INTER_AREA if side > GRID else cv2.INTER_CUBIC)
    return crop, draw_mask([(polygon - corner) * GRID / side for polygon in polygons], GRID, GRID), corner, side


def measure(pixels: Pixels, polygons: list[np.ndarray], scale: float = 1.0, rim: int = RIM) -> Measures | None:
    """`pixels` may be a copy of the photo at `scale`; polygons and the ellipse are in pixels of the photo."""
    crop, mask, corner, side = cut_out(pixels, [polygon * scale for polygon in polygons])
    outline = fit_outline(mask)
    skin = read_skin(crop, mask, rim) if outline else None
    if outline is None or skin is None:
        return None
    fitted, irregularity = outline
    unit = side / GRID / scale
    x, y = ((np.array(fitted.centre) + 0.5) * unit + corner / scale).tolist()
    ellipse = Ellipse((x, y), (fitted.axes[0] * unit, fitted.axes[1] * unit), fitted.degrees)
    return Measures(crop, mask, skin, ellipse, irregularity, float(mask.sum() / fitted.area), softness(crop))


def _reason(skin: Skin, ripeness: str, grade: str, color: float, shape: float, rough: bool) -> str:
    if grade == "S":
        return "smooth, sound skin" + (" and a regular shape" if shape > 0.8 else "")
    faults = []
    if skin.dark >= 0.02:
        faults.append(f"dark patch on {skin.dark:.0%} of the skin")
    if skin.pale >= 0.02:
        faults.append(f"pale scar or mould on {skin.pale:.0%} of the skin")
    if rough and not faults:
        faults.append("marked, cracked or wrinkled skin")
    if color < 0.6 and skin.dark + skin.pale < 0.1:
        faults.append("not evenly green" if ripeness == "green" else f"red on only {skin.red:.0%} of the skin")
    if shape < 0.6:
        faults.append("long or uneven shape")
    return "; ".join(faults) or "fair colour, shape and skin"


def judge(measures: Measures, ripeness: str, calibration: Calibration) -> Assessment:
    skin, ellipse = measures.skin, measures.ellipse
    if ripeness not in WEIGHTS:  # a fine-tuned model's own classes
        ripeness = "fully_ripened" if skin.turned > 0.9 else "green" if skin.turned < 0.1 else "half_ripened"
    healthy = {"fully_ripened": skin.red, "green": skin.green, "half_ripened": 1.0}[ripeness]
    color = float(np.clip(healthy - 2 * (skin.dark + skin.pale), 0, 1))
    roundness = np.clip(1 - (AXIS_RATIOS[ripeness] - ellipse.axis_ratio), 0, 1)
    shape = float(roundness * np.clip(1 - 6 * (measures.irregularity - 0.06), 0, 1))
    texture = calibration.texture_score(skin.texture, measures.crop, measures.mask)
    quality = float(np.dot(WEIGHTS[ripeness], (color, shape, texture)))
    if quality > S_CUTS[ripeness] and texture >= calibration.s_texture:
        grade = "S"
    else:
        grade = "A" if quality > calibration.a_quality and texture >= calibration.a_texture else "B"
    reason = _reason(skin, ripeness, grade, color, shape, texture < calibration.s_texture)
    stage, diameter = color_stage(skin.turned), sum(ellipse.axes) / 2
    return Assessment(reason, grade, quality, color, shape, texture, skin.turned, stage, diameter, ellipse)


def assess(
    pixels: Pixels, polygons: list[np.ndarray], ripeness: str, calibration: Calibration, scale: float = 1.0
) -> Assessment:
    """Grades the fruit that `polygons` outline on the RGB photo. `pixels` may be a copy of the photo at `scale`."""
    across = float(np.ptp(np.concatenate(polygons), axis=0).max())
    if across < calibration.min_diameter:
        return Assessment(
            f"too small to judge: {int(across)} px across, and a grade needs {calibration.min_diameter:.0f}"
        )
    measures = measure(pixels, polygons, scale, calibration.rim)
    if measures is None or measures.visible < calibration.min_visible:
        return Assessment("too hidden to judge")
    if measures.softness > calibration.max_softness:
        return Assessment("too blurry to judge")
    return judge(measures, ripeness, calibration)
