"""Leaves and stems in front of fruit."""

import cv2
import numpy as np

from .canvas import Canvas
from .marks import STROKE_POINTS, curve

LEAF_GREEN = np.array([78, 124, 56])


def _green_sprite(canvas: Canvas, cover: np.ndarray, shade: np.ndarray) -> np.ndarray:
    rng = canvas.rng
    canvas.paint(np.ones_like(cover), (LEAF_GREEN + rng.normal(0, 11, 3)) * rng.uniform(0.4, 1.5), shade)
    return np.asarray(cv2.merge([*cv2.split(canvas.finished()), (cover * 255).astype(np.uint8)]))


def render_truss(rng: np.random.Generator, side: int) -> np.ndarray:
    """An RGBA sprite of long, curling sepals and their stalks, which cut a large fruit into several patches."""
    canvas = Canvas(np.full((side, side, 3), 180, np.uint8), rng)
    lines, widths = [], []
    for hub in rng.normal(0, 0.09, (rng.integers(1, 3), 2)):
        for heading in rng.uniform(0, 2 * np.pi, rng.integers(4, 8)):
            lines.append(curve(hub, heading, rng.uniform(0.12, 0.3), rng.normal(0, 0.6)))
            widths.append(rng.uniform(0.01, 0.022) * (1.2 - STROKE_POINTS))
        for heading in rng.uniform(0, 2 * np.pi, rng.integers(1, 3)):
            lines.append(curve(hub, heading, rng.uniform(0.3, 0.48), rng.normal(0, 0.4)))
            widths.append(np.full(len(STROKE_POINTS), rng.uniform(0.014, 0.035)))
    cover = canvas.strokes(lines, widths)
    return _green_sprite(canvas, cover, 0.35 + 0.7 * canvas.blurred(cover, 0.015) + 0.14 * canvas.grain(6, 3))


def render_foliage(rng: np.random.Generator, side: int) -> np.ndarray:
    """An RGBA sprite of a leaf with its veins, or of a stem."""
    canvas = Canvas(np.full((side, side, 3), 180, np.uint8), rng)
    heading = rng.uniform(0, 2 * np.pi)
    spine = curve(-0.47 * np.array([np.cos(heading), np.sin(heading)]), heading, 0.92, rng.normal(0, 0.15))
    if rng.random() < 0.4:
        cover = canvas.strokes([spine], [np.full(len(spine), rng.uniform(0.015, 0.05))])
        shade = 0.55 + 0.7 * canvas.blurred(cover, 0.015)
    else:
        blade = np.sin(np.pi * STROKE_POINTS**0.75) * rng.uniform(0.12, 0.27) * rng.uniform(0.7, 1.2, len(spine))
        cover = canvas.strokes([spine], [blade])
        cover = ((canvas.blurred(cover, 0.02) + 0.12 * canvas.noise(16) * cover - 0.6) * 8).clip(0, 1)
        veins = [spine, *(curve(point, heading + turn, 0.3, 0) for point in spine[1:-1] for turn in (-0.9, 0.9))]
        vein_cover = canvas.strokes(veins, [np.full(len(spine), 0.004)] * len(veins))
        shade = 1 + 0.14 * canvas.grain(3, 4) + rng.uniform(-0.2, 0.35) * vein_cover
    return _green_sprite(canvas, cover, shade)
