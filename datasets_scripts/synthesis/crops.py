"""Training crops for the second look: one fruit as a detector would box it, with its skin and its lesions."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hf_models.tqvg.looks import MARGIN, OUTSIDE

from .bank import RETOUCHED_SIDES, resized
from .canvas import Canvas
from .composer import Composer, paste, pose
from .cutouts import SURROUNDINGS, Cutout
from .foliage import render_foliage
from .marks import add_harmless_marks
from .photometric import other_camera
from .scene import Scene, linear_map
from .varieties import other_produce, other_variety

CLASS_MIX = {"ripe": 0.28, "unripe": 0.19, "defective": 0.38, "other": 0.15}
IN_PLACE = 0.55  # the share of fruit that stays in its own photo, if it has one
DAMAGED_IN_PLACE = 0.3  # less, since most real damage was photographed on paper
BOX_JITTER = 0.045
HIDDEN = 0.22
CUT_BY_FRAME = 0.2
COARSE = 0.17  # the share of crops from a fruit that is small in its photo
CLODS = 0.12  # of what is no tomato


@dataclass
class Crop:
    """`skin` is 255 on the fruit. `fruit` is None for what is no tomato."""

    pixels: np.ndarray
    skin: np.ndarray
    lesions: np.ndarray
    fruit: Cutout | None


@dataclass
class CropMaker:
    """`look_alikes` are windows, as `window_around` cuts them, on things that a detector took for tomatoes."""

    composer: Composer
    look_alikes: Sequence[np.ndarray]
    camera: float = 1.0

    def _stage(self, rng: np.random.Generator, fruit: Cutout, in_place: bool) -> tuple[np.ndarray, np.ndarray]:
        """The fruit amid its surroundings, and two planes: its skin and its lesions."""
        height, width = fruit.sprite.shape[:2]
        left, top = round(SURROUNDINGS * width), round(SURROUNDINGS * height)
        size = (width + 2 * left, height + 2 * top)
        if fruit.surroundings is not None and in_place:
            scene, depth = Scene.empty(cv2.resize(fruit.surroundings, size, interpolation=cv2.INTER_CUBIC)), 0.0
        else:
            scene, depth = Scene.empty(self.composer.surface(rng, *size)), rng.uniform(0, 0.7)
            for _ in range(rng.choice([0, 0, 1, 3])):
                self._lay_neighbour(scene, rng, width, distance=rng.uniform(0.7, 1))
        sprite = cv2.copyMakeBorder(fruit.sprite, top, top, left, left, cv2.BORDER_CONSTANT)
        paste(scene, sprite, (0, 0), "fruit", [*rng.normal(0, 0.06, 2) * width, depth])
        if (fruit.label != "defective" or fruit.lesions is not None) and rng.random() < HIDDEN:
            self._hide(scene, rng, width)
        planes = np.zeros((*size[::-1], 2), np.uint8)
        planes[..., 0] = 255 * (np.asarray(scene.owners) > 0)
        if fruit.lesions is not None:
            planes[top : top + height, left : left + width, 1] = fruit.lesions
        return scene.pixels, planes

    def _lay_neighbour(self, scene: Scene, rng: np.random.Generator, side: int, distance: float) -> None:
        if not self.composer.bank.groups:
            return
        neighbour = self.composer.bank.real(rng, str(rng.choice(list(self.composer.bank.groups))))
        if neighbour.is_whole:
            self._lay(
                scene, rng, pose(neighbour.sprite, side * rng.uniform(0.7, 1), rng.uniform(0, 360)), side * distance
            )

    def _lay(self, scene: Scene, rng: np.random.Generator, sprite: np.ndarray, distance: float) -> None:
        bearing = rng.uniform(0, 2 * np.pi)
        centre = np.array(scene.pixels.shape[1::-1]) / 2 + distance * np.array([np.cos(bearing), np.sin(bearing)])
        shadow = [*rng.normal(0, 0.04, 2) * len(sprite), rng.uniform(0, 0.6)]
        paste(scene, sprite, (centre - len(sprite) / 2).astype(int).tolist(), None, shadow)

    def _hide(self, scene: Scene, rng: np.random.Generator, side: int) -> None:
        if rng.random() < 0.35:
            self._lay_neighbour(scene, rng, side, distance=rng.uniform(0.55, 0.9))
        else:
            self._lay(scene, rng, render_foliage(rng, int(side * rng.uniform(0.9, 1.5))), side * rng.uniform(0.15, 0.6))

    def _look_alike(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if not self.look_alikes or rng.random() < CLODS:
            clod = resized(self.composer.bank.draw(rng, "soil_clod"), *RETOUCHED_SIDES)
            return self._stage(rng, clod, in_place=False)
        pixels = self.look_alikes[int(rng.integers(len(self.look_alikes)))].copy()
        height, width = pixels.shape[:2]
        sides = (width / (1 + 2 * SURROUNDINGS), height / (1 + 2 * SURROUNDINGS))
        planes = cv2.ellipse(np.zeros((height, width, 2), np.uint8), ((width / 2, height / 2), sides, 0), (255, 0), -1)
        if rng.random() < 0.4:  # or a painted mark would prove a tomato
            x, y, across, down = cv2.boundingRect(np.ascontiguousarray(planes[..., 0]))
            window = np.s_[y : y + down, x : x + across]
            canvas = Canvas(pixels[window], rng)
            add_harmless_marks(canvas, stem_end=False)
            np.copyto(pixels[window], canvas.finished(), where=planes[window][..., :1] > 0)
        return (other_produce(pixels, rng) if rng.random() < 0.25 else pixels), planes

    def _frame(
        self, rng: np.random.Generator, pixels: np.ndarray, planes: np.ndarray, size: int, may_cut: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turns the picture, and crops it by a box as loose as a detector's."""
        turn = linear_map((1, 1), rng.uniform(0, 360), rng.random() < 0.5)
        points = (np.argwhere(planes[::3, ::3, 0])[:, ::-1] * 3 if planes[::3, ::3, 0].any() else np.eye(2)) @ turn.T
        box = np.array([points.min(0) - 1, points.max(0) + 1])
        box += rng.normal(0, BOX_JITTER, (2, 2)) * (box[1] - box[0])
        cut = (rng.random((2, 2)) < 0.45) & (rng.random() < CUT_BY_FRAME)
        box += cut * rng.uniform(0, 0.2 if may_cut else 0.03, (2, 2)) * (box[1] - box[0]) * [[1], [-1]]
        scale = size / ((box[1] - box[0]) * (1 + 2 * MARGIN))
        matrix = np.column_stack([scale[:, None] * turn, size / 2 - scale * box.mean(0)])
        pixels = cv2.warpAffine(pixels, matrix, (size, size), borderMode=cv2.BORDER_REFLECT)
        planes = cv2.warpAffine(planes, matrix, (size, size), flags=cv2.INTER_NEAREST)
        if rng.random() < COARSE:
            small = cv2.resize(pixels, (int(rng.integers(30, 72)),) * 2, interpolation=cv2.INTER_AREA)
            pixels = cv2.resize(other_camera(small, rng, self.camera * 0.7), (size, size))
        else:
            pixels = other_camera(pixels, rng, self.camera)
        rim = round(size * MARGIN / (1 + 2 * MARGIN))
        edges = (np.s_[:, :rim], np.s_[:rim, :], np.s_[:, -rim:], np.s_[-rim:, :])
        for edge in (edge for edge, is_cut in zip(edges, cut.ravel(), strict=True) if is_cut):
            pixels[edge], planes[edge] = OUTSIDE, 0
        return pixels, planes

    def views(self, rng: np.random.Generator, size: int, count: int) -> list[Crop]:
        """Several crops of one fruit, since making it costs more than framing it."""
        bank, label = self.composer.bank, str(rng.choice(list(CLASS_MIX), p=list(CLASS_MIX.values())))
        fruit = None
        if label == "other":
            pixels, planes = self._look_alike(rng)
        else:
            if label in bank.groups and rng.random() >= bank.retouched:
                fruit = resized(bank.real(rng, label), *RETOUCHED_SIDES)
            else:
                fruit = bank.retouch(rng, label)
            is_real_damage = label == "defective" and fruit.source != "painted"
            in_place = not fruit.is_whole or rng.random() < (DAMAGED_IN_PLACE if is_real_damage else IN_PLACE)
            pixels, planes = self._stage(rng, fruit, in_place)
            if rng.random() < self.composer.recoloured:
                pixels = cv2.transform(pixels, other_variety(rng))
        may_cut = fruit is None or fruit.label != "defective" or fruit.lesions is not None
        framed = (self._frame(rng, pixels, planes, size, may_cut) for _ in range(count))
        return [Crop(view, maps[..., 0], maps[..., 1] * (maps[..., 0] > 0), fruit) for view, maps in framed]
