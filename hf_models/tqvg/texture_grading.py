"""Grades of a format 2 checkpoint, which carries a texture score of its own in place of a second look."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from .color_stage import color_stage
from .filters import filter_input, responses, unpack
from .grading import AXIS_RATIOS, S_CUTS, WEIGHTS, Assessment, softness, too_small
from .looks import Pixels
from .outline import GRID, mask_in_square, measure_shape, square_around
from .skin import RIM, Skin, read_skin


@dataclass
class Calibration:
    """A checkpoint's `config.grading`.

    Args:
        texture_layers: The map from `Skin.texture` to the texture score, as matrices whose last row is a bias,
            with tanh between them.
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
        measures = np.concatenate([measures, responses(filter_input(crop, mask), self._kernels)])
        for matrix in self._matrices:
            measures = np.tanh(measures @ matrix[:-1] + matrix[-1])
        return float(measures[0] + 1) / 2


def texture_calibration(grading: Mapping[str, Any] | None) -> Calibration | None:
    """None for a checkpoint that grades by a second look."""
    return Calibration(**grading) if grading and grading.get("texture_filters") else None


def _cut_out(pixels: Pixels, polygons: list[np.ndarray]) -> np.ndarray:
    """The square around the fruit, at GRID x GRID."""
    corner, side = square_around(polygons)
    # Skipping rows and columns of a large fruit costs nothing visible at GRID pixels.
    step = max(side // (4 * GRID), 1)
    rows, columns = (
        np.arange(start, start + side, step, dtype=int).clip(0, limit - 1)
        for start, limit in zip(corner[::-1], pixels.shape, strict=False)
    )
    window = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if window.shape[:2] != (side, side) or step > 1:
        window = window.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)
    return cv2.resize(window, (GRID, GRID), interpolation=cv2.INTER_AREA if side > GRID else cv2.INTER_CUBIC)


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
        faults.append("not evenly green" if ripeness == "green" else "not evenly red")
    if shape < 0.6:
        faults.append("long or uneven shape")
    return "; ".join(faults) or "fair colour, shape and skin"


def assess_by_texture(
    pixels: Pixels,
    polygons: list[np.ndarray],
    ripeness: str,
    calibration: Calibration,
    scale: float = 1.0,
    white: np.ndarray | None = None,
) -> Assessment:
    """Grades the fruit that `polygons` outline on the RGB photo. `pixels` may be a copy of the photo at `scale`."""
    across = float(np.ptp(np.concatenate(polygons), axis=0).max())
    if across < calibration.min_diameter:
        return too_small(across, calibration.min_diameter)
    scaled = [polygon * scale for polygon in polygons]
    crop, outline = _cut_out(pixels, scaled), measure_shape(scaled)
    mask = mask_in_square(scaled, *square_around(scaled))
    skin = read_skin(crop, mask, calibration.rim) if outline else None
    if outline is None or skin is None or outline.visible < calibration.min_visible:
        return Assessment("too hidden to judge")
    ellipse = outline.ellipse.scaled(1 / scale)
    if softness(crop) > calibration.max_softness:
        return Assessment("too blurry to judge", ellipse=ellipse)

    if ripeness not in WEIGHTS:  # a fine-tuned model's own classes
        ripeness = "fully_ripened" if skin.turned > 0.9 else "green" if skin.turned < 0.1 else "half_ripened"
    healthy = {"fully_ripened": skin.red, "green": skin.green, "half_ripened": 1.0}[ripeness]
    color = float(np.clip(healthy - 2 * (skin.dark + skin.pale), 0, 1))
    roundness = np.clip(1 - (AXIS_RATIOS[ripeness] - ellipse.axis_ratio), 0, 1)
    shape = float(roundness * np.clip(1 - 6 * (outline.irregularity - 0.06), 0, 1))
    texture = calibration.texture_score(skin.texture, crop, mask)
    quality = float(np.dot(WEIGHTS[ripeness], (color, shape, texture)))
    if quality > S_CUTS[ripeness] and texture >= calibration.s_texture:
        grade = "S"
    else:
        grade = "A" if quality > calibration.a_quality and texture >= calibration.a_texture else "B"
    reason = _reason(skin, ripeness, grade, color, shape, texture < calibration.s_texture)
    coloring = color_stage(crop, skin.sound, ripeness, white)
    scores = (quality, color, shape, texture)
    return Assessment(reason, grade, *scores, coloring.pink_or_red, coloring.stage, max(ellipse.axes), ellipse)
