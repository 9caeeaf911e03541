"""Labelme: a JSON file of polygons, rectangles and circles for each photo."""

from pathlib import Path
from typing import Any

import numpy as np

from ..records import Annotation, DatasetError, LabelledSet, polygon_box
from .files import PhotoIndex, checked_record


def _points(shape: dict[str, Any], path: Path) -> list[float]:
    points, kind = np.array(shape["points"], float), shape.get("shape_type") or "polygon"
    if kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.column_stack([np.cos(angles), np.sin(angles)])
    elif kind != "rectangle" and (kind != "polygon" or len(points) < 3):
        raise DatasetError(f"{path} has a {kind} of {len(points)} points; use polygons, rectangles or circles.")
    return list(points.ravel().tolist())


def read_labelme(path: Path, content: dict[str, Any], photos: PhotoIndex) -> LabelledSet:
    """Shapes of one label and group are one object."""
    groups: dict[tuple[str, Any], list[dict[str, Any]]] = {}
    for number, shape in enumerate(content["shapes"]):
        group = shape.get("group_id")
        groups.setdefault((shape["label"].strip(), ("alone", number) if group is None else group), []).append(shape)
    objects = []
    for (label, _), shapes in groups.items():
        polygons = [_points(shape, path) for shape in shapes]
        boxed = any(shape.get("shape_type") == "rectangle" for shape in shapes)
        objects.append(Annotation(label, polygon_box(polygons), [] if boxed else polygons))
    name = path.stem + ".jpg" if path.stem.lower() in photos.by_stem else content["imagePath"]
    stated = (int(content.get("imageWidth") or 0), int(content.get("imageHeight") or 0))
    return LabelledSet(
        [item.label for item in objects], [checked_record(photos.find(name, path), stated, objects, path)]
    )
