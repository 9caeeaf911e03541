"""The grader's pre- and post-processing on plain arrays, shared by the image processor and compiled runtimes."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

FORMAT_VERSION = 3  # of the checkpoint; here, so that it can be checked without PyTorch
OUTLINE_GRID = 112
CLAIM_GRID = 384
MAX_CLAIMED = 0.5  # a mask that better ones cover by more than this is likely a duplicate
DUPLICATE_SCORE = 0.2
CRISP = 0.85
QUARTER_TURN = np.array([-1, 1], np.float32)  # of a step whose x and y are swapped


def resize_photo(photo: np.ndarray, height: int, width: int) -> np.ndarray:
    shrinking = photo.shape[0] * photo.shape[1] > height * width
    return cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


@dataclass
class Instance:
    """An object in pixels of the photo. Its mask is an outline, so its cost does not grow with the photo."""

    label: int
    score: float
    box: np.ndarray  # x0, y0, x1, y1
    polygons: list[np.ndarray]  # each (points, 2), the largest first


def _outline(logits: np.ndarray, window: np.ndarray, limits: np.ndarray) -> list[np.ndarray]:
    inside = cv2.resize(logits, (OUTLINE_GRID, OUTLINE_GRID), interpolation=cv2.INTER_LINEAR) > 0
    contours, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contours = sorted(contours, key=cv2.contourArea, reverse=True)
    polygons = []
    for contour in contours:
        if cv2.contourArea(contour) < max(9, 0.03 * cv2.contourArea(contours[0])):
            break
        # A contour runs through the centres of the border cells: step half a cell outwards, to the border itself.
        points = contour[:, 0].astype(np.float32) + 0.5
        ring = np.concatenate([points[-2:], points, points[:2]])
        normal = (ring[4:] - ring[:-4])[:, ::-1] * QUARTER_TURN
        points += 0.5 * normal / np.maximum(np.hypot(normal[:, :1], normal[:, 1:]), 1e-6)
        ring, step = np.concatenate([points[-1:], points, points[:1]]), 4 if len(points) > 48 else 1
        points = (points[::step] + ring[:-2:step] + ring[2::step]) / 3
        polygons.append((window[:2] + points / OUTLINE_GRID * (window[2:] - window[:2])).clip(0, limits))
    return polygons


def _crispness(logits: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each mask: a wide band of doubt round a mask goes with a poor fit."""
    sure, possible = ((logits > level).sum((1, 2)) for level in (1.4, -1.4))
    return np.asarray(np.minimum(sure / np.maximum(possible, 1) / CRISP, 1))


def _claim(claimed: np.ndarray, polygons: list[np.ndarray]) -> bool:
    """Marks the polygons on the map, unless they are mostly marked already. Boxes cannot tell that in a cluster."""
    points = np.concatenate(polygons)
    (x0, y0), (x1, y1) = points.min(0).astype(int).clip(0, CLAIM_GRID - 1), points.max(0).astype(int) + 1
    window = claimed[y0:y1, x0:x1]
    mask = draw_mask([polygon - (x0, y0) for polygon in polygons], *window.shape)
    if np.count_nonzero(window & mask) > MAX_CLAIMED * np.count_nonzero(mask):
        return False
    window |= mask
    return True


def decode_instances(
    outputs: Mapping[str, np.ndarray], height: float, width: float, threshold: float
) -> list[Instance]:
    """One image's rows of `TQVGOutput` as objects, best first."""
    scale = np.array([width, height, width, height], np.float32)
    chances = outputs["class_probabilities"]
    scores = outputs["scores"] * np.sqrt(chances.max(1)) * _crispness(outputs["pred_masks"])
    instances, claimed = [], np.zeros((CLAIM_GRID, CLAIM_GRID), np.uint8)
    for row in np.argsort(-scores, kind="stable"):
        if scores[row] <= threshold:
            break
        polygons = _outline(outputs["pred_masks"][row], outputs["mask_boxes"][row] * scale, scale[:2])
        if polygons:
            own = _claim(claimed, [polygon / scale[:2] * CLAIM_GRID for polygon in polygons])
            points, score = np.concatenate(polygons), float(scores[row]) * (1 if own else DUPLICATE_SCORE)
            instances.append(Instance(int(chances[row].argmax()), score, np.r_[points.min(0), points.max(0)], polygons))
    return sorted((item for item in instances if item.score > threshold), key=lambda item: -item.score)


def draw_mask(polygons: list[np.ndarray], height: int, width: int) -> np.ndarray:
    """Polygons as a (height, width) mask of 0 and 1."""
    mask = np.zeros((height, width), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.round((polygon - 0.5) * 16).astype(np.int32)], (1,), shift=4)
    return mask
