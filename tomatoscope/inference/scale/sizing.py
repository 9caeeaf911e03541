"""Giving each fruit of a result its diameter, size class and weight."""

import math
from dataclasses import replace

import numpy as np

from ...detection import Detection
from ...findings import Findings
from .camera import Calipers, thickness
from .scales import Gauge, Scale
from .sizes import size_class

SOIL_CLOD = "soil_clod"
# Grams in a cubic millimetre: a tomato is about as dense as water, and a clod half as dense again.
FRUIT_DENSITY, SOIL_DENSITY = 1.0e-3, 1.5e-3
FRAME_MARGIN = 0.002  # a box this near the photo's edge, as a share of the photo's side, is cut by it
MIN_BOX_ASPECT = 0.55  # a narrower box is part of a hidden fruit
MIN_SPACING = 0.7  # of the sum of their radii; two fruit that are nearer lie one over the other


def _is_covered(box: np.ndarray, boxes: np.ndarray) -> bool:
    """A larger box lies over this one, so that it holds only a part of its fruit."""
    radius, radii = (box[2:] - box[:2]).mean() / 2, (boxes[:, 2:] - boxes[:, :2]).mean(1) / 2
    distances = np.linalg.norm((boxes[:, :2] + boxes[:, 2:] - box[:2] - box[2:]) / 2, axis=1)
    return bool(((radii > radius) & (distances < MIN_SPACING * (radii + radius))).any())


def _calipers(item: Detection, photo: Findings, boxes: np.ndarray) -> Calipers | None:
    """None for a fruit of which too little shows. `boxes` are those of all the photo's objects."""
    if item.assessment is not None:
        return Calipers.around_ellipse(item.assessment.ellipse) if item.assessment.ellipse else None
    x0, y0, x1, y1 = item.box
    cut = min(x0, y0, photo.width - x1, photo.height - y1) <= FRAME_MARGIN * max(photo.width, photo.height)
    narrow = min(x1 - x0, y1 - y0) <= MIN_BOX_ASPECT * max(x1 - x0, y1 - y0)
    return None if cut or narrow or _is_covered(item.box, boxes) else Calipers.around_box(item.box)


def _measured(item: Detection, calipers: Calipers | None, gauge: Gauge) -> Detection:
    diameters = gauge(calipers) if calipers else None
    if diameters is None:
        return replace(item, diameter_mm=None, size_class=None, weight_g=None)
    largest, smallest = diameters
    volume = math.pi / 6 * largest * smallest * thickness(largest, smallest)
    if item.label == SOIL_CLOD:
        return replace(item, diameter_mm=largest, size_class=None, weight_g=volume * SOIL_DENSITY)
    return replace(item, diameter_mm=largest, size_class=size_class(largest), weight_g=volume * FRUIT_DENSITY)


def sized[Sized: Findings](result: Sized, scale: Scale | None) -> Sized:
    """A copy of the result whose fruit has `diameter_mm`, `size_class` and `weight_g`. No scale changes nothing."""
    if scale is None:
        return result
    gauge, boxes = scale.gauge(result), np.array([item.box for item in result.objects])
    objects = [_measured(item, _calipers(item, result, boxes), gauge) for item in result.objects]
    return replace(result, objects=objects, scale=scale.name)
