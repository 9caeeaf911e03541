"""A fruit's shape: its E-Sobel contour and the ellipse fitted to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from .edges import edge_strength
from .instances import draw_mask

GRID = 64  # every outline is measured at this size, so that the photo's resolution does not change its score
CHORD = 0.42  # a straight stretch of the hull this long, as a share of the crop, is the rim of something in front
MIN_TURN = 130  # degrees; a rim that turns less is the cap of a hidden fruit, which any ellipse fits


@dataclass
class Ellipse:
    centre: tuple[float, float]
    axes: tuple[float, float]  # whole lengths; the first lies along `degrees`
    degrees: float

    @property
    def axis_ratio(self) -> float:
        return min(self.axes) / max(self.axes)

    @property
    def area(self) -> float:
        return float(np.pi * self.axes[0] * self.axes[1] / 4)

    def scaled(self, factor: float) -> "Ellipse":
        (x, y), (first, second) = self.centre, self.axes
        return Ellipse((x * factor, y * factor), (first * factor, second * factor), self.degrees)

    def radius_at(self, points: np.ndarray) -> np.ndarray:
        """0 at the centre and 1 on the ellipse."""
        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        turned = (points - self.centre) @ np.array([[cos, -sin], [sin, cos]]) / self.axes * 2
        return np.asarray(np.hypot(turned[..., 0], turned[..., 1]))


def _turn(stretches: np.ndarray) -> float:
    """The range of the stretches' headings, in degrees."""
    steps = stretches[:, 1] - stretches[:, 0]
    headings = np.sort(np.degrees(np.arctan2(steps[:, 1], steps[:, 0])))
    return float(360 - np.diff(headings, append=headings[:1] + 360).max()) if len(headings) else 0.0


def fit_outline(mask: np.ndarray) -> tuple[Ellipse, float] | None:
    """The ellipse of the fruit's own rim, and how far that rim strays from it as a share of the radius.

    Bites and straight cuts belong to a leaf, a neighbour or the frame, and are left out. None if too little is left.
    """
    points = cv2.findNonZero(mask - cv2.erode(mask, None, borderValue=0))
    if points is None:
        return None
    hull = cv2.convexHull(points).reshape(-1, 2)
    stretches = np.stack([hull, np.concatenate([hull[1:], hull[:1]])], axis=1)
    lengths = np.hypot(*(stretches[:, 0] - stretches[:, 1]).T)
    own = lengths < CHORD * len(mask)
    if lengths[own].sum() < 0.4 * lengths.sum() or _turn(stretches[own & (lengths >= 4)]) < MIN_TURN:
        return None
    rim = cv2.polylines(np.zeros_like(mask), list(stretches[own]), False, (1,), 3)
    on_rim = cv2.findNonZero(rim & (edge_strength(mask) > 4))
    if on_rim is None or len(on_rim) < 20:
        return None
    contour = on_rim.reshape(-1, 2).astype(np.float32)
    centre, axes, degrees = cv2.fitEllipseDirect(contour)
    ellipse = Ellipse((centre[0], centre[1]), (axes[0], axes[1]), degrees)
    if not min(ellipse.axes) > 1:
        return None
    return ellipse, float(ellipse.radius_at(contour).std())


@dataclass
class Shape:
    ellipse: Ellipse  # in pixels of the photo
    irregularity: float  # how far the rim strays from the ellipse, as a share of the radius
    visible: float  # the share of the ellipse that the outline fills


def square_around(polygons: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """The corner and the side of a square that holds the outline with a little room."""
    points = np.concatenate(polygons)
    low, high = points.min(0), points.max(0)
    side = int((high - low).max() * 1.06) + 2
    return ((low + high - side) / 2).round(), side


def mask_in_square(polygons: list[np.ndarray], corner: np.ndarray, side: int) -> np.ndarray:
    return draw_mask([(polygon - corner) * GRID / side for polygon in polygons], GRID, GRID)


def measure_shape(polygons: list[np.ndarray]) -> Shape | None:
    """None if too little of the fruit's own rim shows."""
    corner, side = square_around(polygons)
    mask = mask_in_square(polygons, corner, side)
    if (outline := fit_outline(mask)) is None:
        return None
    (fitted, irregularity), unit = outline, side / GRID
    x, y = ((np.array(fitted.centre) + 0.5) * unit + corner).tolist()
    ellipse = Ellipse((x, y), (fitted.axes[0] * unit, fitted.axes[1] * unit), fitted.degrees)
    return Shape(ellipse, irregularity, float(mask.sum() / fitted.area))
