"""The pile composer: cut-outs on a surface, from one frame-filling fruit to a deep pile."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .bank import CutoutBank
from .cutouts import CLASS_MIX, THUMBNAIL_SIDE
from .foliage import render_foliage, render_truss
from .patterns import render_pattern, render_plain
from .photometric import tone
from .render import render_belt
from .scene import Scene, linear_map, warp_pixels
from .varieties import other_variety

MAX_OBJECTS = 170
TRUSSES = 0.55  # of the foliage
CLUSTER_MIX = {"unripe": 0.6, "ripe": 0.3, "defective": 0.1}
PLAIN = 0.12  # of the surfaces, where there are rendered patterns too
FRUIT_SIDES = ((0.0, 0.05, 0.24, 0.72, 0.87, 1.0), (0.042, 0.06, 0.09, 0.165, 0.35, 0.95))  # quantiles, as frame shares


def paste(scene: Scene, sprite: np.ndarray, corner: Sequence[int], label: str | None, shadow: Sequence[float]) -> None:
    """Lays an RGBA sprite on the scene. `shadow` is x and y offset and depth; without a label it only hides."""
    height, width = sprite.shape[:2]
    left, top = corner
    x0, y0 = max(left, 0), max(top, 0)
    x1, y1 = min(left + width, scene.pixels.shape[1]), min(top + height, scene.pixels.shape[0])
    if x1 <= x0 or y1 <= y0 or scene.owners is None:
        return
    inside = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    alpha = sprite[..., 3].astype(np.float32) / 255
    below = np.ascontiguousarray(scene.pixels[y0:y1, x0:x1])
    if shadow[2]:
        moved = cv2.warpAffine(alpha, np.array([[1.0, 0, shadow[0]], [0, 1, shadow[1]]]), (width, height))
        light = 1 - shadow[2] * cv2.blur(moved, (width // 12 * 2 + 1,) * 2)[inside]
        below = cv2.multiply(below, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    cover = np.ascontiguousarray(alpha[inside])
    scene.pixels[y0:y1, x0:x1] = cv2.blendLinear(np.ascontiguousarray(sprite[inside][..., :3]), below, cover, 1 - cover)
    if label is not None:
        scene.labels.append(label)
        scene.areas.append(float(alpha.sum()))
    scene.owners[y0:y1, x0:x1][cover > 0.5] = 0 if label is None else len(scene.labels)


def pose(sprite: np.ndarray, side: float, degrees: float, stretch: float = 1.0, mirror: bool = False) -> np.ndarray:
    """The sprite at about `side` pixels, turned, with room around it for its shadow."""
    scale = side / np.sqrt(sprite.shape[0] * sprite.shape[1])
    linear = linear_map((scale * stretch, scale / stretch), degrees, mirror)
    room = int(1.3 * max(sprite.shape[:2]) * scale * max(stretch, 1 / stretch)) + 4
    matrix = np.column_stack([linear, room / 2 - linear @ np.array(sprite.shape[1::-1]) / 2])
    # Premultiplied, so that the colour of transparent pixels does not bleed into the rim.
    posed = warp_pixels(cv2.cvtColor(sprite, cv2.COLOR_RGBA2mRGBA), matrix, (room, room))
    return cv2.cvtColor(posed, cv2.COLOR_mRGBA2RGBA)


def _scatter(rng: np.random.Generator, size: np.ndarray, count: int, gap: float, inset: float) -> np.ndarray:
    """Up to `count` points, at least `gap` apart."""
    darts = inset + rng.random((5 * count, 2)) * np.maximum(size - 2 * inset, 1)
    free = np.ones(len(darts), bool)
    points: list[np.ndarray] = []
    while len(points) < count and free.any():
        points.append(darts[free.argmax()])
        free &= np.square(darts - points[-1]).sum(1) > gap**2
    return np.array(points)


@dataclass
class Composer:
    """
    Args:
        surfaces: Photos without tomatoes. With none, belts are rendered.
        clutter: Photos of other produce, used as surfaces and cut into decoys, so that a pasted rim is no clue.
        by_ripeness: Label fruit by ripeness, and leave clods unlabelled.
        variety: 1 varies each object's light, focus and shape for training; 0 leaves objects as they are.
        recoloured: The share of objects given the colour of another variety.
        patterned: The share of surfaces that are rendered cloth, wood, gravel or crates.
    """

    bank: CutoutBank
    surfaces: Sequence[np.ndarray] = ()
    clutter: Sequence[np.ndarray] = ()
    by_ripeness: bool = False
    variety: float = 1.0
    recoloured: float = 0.0
    patterned: float = 0.0

    def surface(self, rng: np.random.Generator, width: int, height: int) -> np.ndarray:
        if self.patterned and rng.random() < self.patterned:
            return render_pattern(rng, height, width)
        if self.patterned and rng.random() < PLAIN:
            return render_plain(rng, height, width)
        kind = rng.random()
        photos = self.clutter if kind < 0.22 else self.surfaces if kind < 0.85 else ()
        if not photos:
            return render_belt(rng, height, width)
        photo, turns = photos[int(rng.integers(len(photos)))], int(rng.integers(4))
        if turns:
            photo = cv2.rotate(
                photo, (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[turns - 1]
            )
        top, left = (rng.random(2) * 0.3 * photo.shape[:2]).astype(int) if kind < 0.5 else (0, 0)
        pixels = cv2.resize(photo[top:, left:], (width, height))
        return tone(pixels, np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.2, 3))) if kind > 0.6 else pixels

    def swap_surface(self, scene: Scene, rng: np.random.Generator) -> None:
        """Lays a masked scene's objects on another surface."""
        if scene.owners is not None and not scene.unoutlined:
            cover = cv2.GaussianBlur((scene.owners > 0).astype(np.float32), (0, 0), rng.uniform(0.4, 1))
            scene.pixels = cv2.blendLinear(scene.pixels, self.surface(rng, *cover.shape[::-1]), cover, 1 - cover)

    def _decoy(self, rng: np.random.Generator) -> np.ndarray:
        photo = self.clutter[int(rng.integers(len(self.clutter)))]
        side = int(min(photo.shape[:2]) * rng.uniform(0.2, 0.6))
        top, left = (rng.random(2) * (np.array(photo.shape[:2]) - side)).astype(int)
        disc = cv2.circle(np.zeros((side, side), np.uint8), (side // 2, side // 2), side // 2 - 1, (255,), -1)
        return np.dstack([photo[top : top + side, left : left + side], disc])

    def _vary(self, sprite: np.ndarray, rng: np.random.Generator, light: float) -> np.ndarray:
        warmth, exposure = rng.normal(0, np.array([0.035, 0.11]) * self.variety)
        gains = light * np.exp(np.array([warmth, 0, -warmth]) + exposure)
        matrix = np.diag([*gains, 1])
        if self.recoloured and rng.random() < self.recoloured:
            matrix[:3, :3] @= other_variety(rng)
        sprite = cv2.transform(sprite, matrix)
        if rng.random() < 0.05 * self.variety:  # or blur would mean clod: the real clods are blurred
            sprite[..., :3] = cv2.blur(sprite, (3, 3))[..., :3]
        return sprite

    def add_layer(self, scene: Scene, rng: np.random.Generator, side: float, count: int, light: float = 1.0) -> None:
        """Up to `count` objects of about `side` pixels."""
        labels = list(CLASS_MIX)
        mix = rng.dirichlet(np.array(list(CLASS_MIX.values())) * (1.2 if rng.random() < 0.3 * self.variety else 25))
        shadow = [*(rng.normal(0, 0.04, 2) * side), rng.uniform(0.15, 0.65) * (rng.random() < 0.85)]
        stretch = np.exp(rng.normal(0, 0.13 * self.variety))  # photos are stretched to a square
        inset = side * (0.5 if count < 4 or rng.random() < 0.5 else 0)
        for point in _scatter(rng, np.array(scene.pixels.shape[1::-1]), count, side * rng.uniform(0.62, 1.05), inset):
            cutout = self.bank.draw(rng, labels[rng.choice(len(labels), p=mix)])
            sprite = cutout.thumbnail if self.variety and side < 0.75 * THUMBNAIL_SIDE else cutout.sprite
            label = cutout.ripeness if self.by_ripeness else cutout.label
            if self.clutter and rng.random() < 0.03:
                sprite, label = self._decoy(rng), None
            own_side = side * np.exp(rng.normal(0, 0.13)) * (0.88 if cutout.label == "soil_clod" else 1)
            turn = rng.uniform(0, 360) if self.variety else rng.normal(0, 15)
            posed = pose(sprite, own_side, turn, stretch, rng.random() < 0.5 * self.variety)
            paste(scene, self._vary(posed, rng, light), (point - len(posed) / 2).astype(int).tolist(), label, shadow)

    def add_cluster(self, scene: Scene, rng: np.random.Generator, side: float) -> None:
        """A few fruit that hang together and hide each other. The real photos of plants have few large ones."""
        size = np.array(scene.pixels.shape[1::-1])
        corner = rng.uniform(0.2, 0.8, 2) * size - side
        shadow, light = [*(rng.normal(0, 0.05, 2) * side), rng.uniform(0.3, 0.7)], rng.uniform(0.6, 1.05)
        for point in _scatter(rng, np.full(2, 2 * side), int(rng.integers(2, 6)), 0.55 * side, inset=0.25 * side):
            cutout = self.bank.draw(rng, str(rng.choice(list(CLUSTER_MIX), p=list(CLUSTER_MIX.values()))))
            posed = pose(cutout.sprite, side * rng.uniform(0.7, 1.15), rng.uniform(0, 360), rng.uniform(0.9, 1.2))
            label = cutout.ripeness if self.by_ripeness else cutout.label
            place = (corner + point - len(posed) / 2).astype(int).tolist()
            paste(scene, self._vary(posed, rng, light), place, label, shadow)

    def add_foliage(self, scene: Scene, rng: np.random.Generator, most: int = 5) -> None:
        """Leaves, stems and trusses across some of the fruit, mostly the large."""
        _, boxes = scene.visible()
        sides = (boxes[:, 2:] - boxes[:, :2]).mean(1)
        for box in boxes[np.argsort(-sides * rng.random(len(boxes)))[:most]]:
            side = float(np.clip((box[2:] - box[:2]).mean() * rng.uniform(1, 2.4), 24, 320))
            render, scatter = (render_truss, 0.2) if rng.random() < TRUSSES else (render_foliage, 0.45)
            leaf = cv2.resize(render(rng, min(int(side), 128)), (int(side),) * 2)
            centre = (box[:2] + box[2:]) / 2 + rng.normal(0, scatter, 2) * (box[2:] - box[:2])
            paste(scene, leaf, (centre - side / 2).astype(int).tolist(), None, [*rng.normal(0, 0.03, 2) * side, 0.35])

    def compose(self, rng: np.random.Generator, width: int, height: int, frame: int | None = None) -> Scene:
        """A random scene. Fruit is sized for a picture of `frame` pixels, of which this may be a part."""
        scene = Scene.empty(self.surface(rng, width, height))
        side = np.exp(np.interp(rng.random(), FRUIT_SIDES[0], np.log(FRUIT_SIDES[1]))) * (frame or min(width, height))
        side = min(side, 0.95 * min(width, height))
        room = min(width * height / side**2, MAX_OBJECTS)
        if 6 < room < MAX_OBJECTS / 1.6 and rng.random() < 0.2:
            self.add_layer(scene, rng, side * 0.95, int(room), light=rng.uniform(0.55, 0.9))
        self.add_layer(scene, rng, side, max(1, round(room * rng.uniform(0.08, 1.0))))
        return scene
