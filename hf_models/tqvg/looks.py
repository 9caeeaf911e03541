"""The second look's pre- and post-processing on plain arrays."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from .defects import DEFECT_KINDS, Defect

FORMAT_VERSION = 1
SUBFOLDER = "second_look"  # of a checkpoint
OUTPUTS = ("skin_logits", "lesion_logits", "kind_logits", "damage", "ripeness_logits", "tomato_logits", "embedding")
RIPENESS = ("fully_ripened", "half_ripened", "green")
CELL = 8  # pixels of a crop
MARGIN = 0.08  # of the box, on each side of a crop
OUTSIDE = (114, 114, 114)  # past the photo's edge
MOST_PIXELS_READ = 4  # across each pixel of a crop; skipping the rest of a large fruit costs nothing visible
WITNESSES = 3  # the detector's best fruit, which decide whether a photo shows tomatoes
# What adds to the logit of a fruit's being a tomato. Heavy damage hides the skin that would show it.
SCORE_WEIGHT, EVEN_SCORE, DAMAGE_WEIGHT = 10.0, 0.75, 4.0
LESION_GRID = 48
LESION_LEVEL = 0.6  # a lesion reaches as far as this share of the fruit's highest lesion probability


class Pixels(Protocol):
    """An RGB array, or a photo that gives windows of one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray: ...


@dataclass
class Judging:
    """The cut-offs, which a second look's `config.judging` overrides.

    Args:
        slight, serious: The damage scores from which a fruit is blemished, and really damaged.
        min_tomato: A photo shows tomatoes if one of its best fruit is a tomato with this probability.
        sure_score: From this score the sorter's detector is believed that a fruit is sound.
        min_side: In pixels of the photo; a smaller object is not looked at.
    """

    slight: float = 0.2
    serious: float = 0.73
    min_tomato: float = 0.25
    sure_score: float = 0.8
    min_side: float = 28.0


def sigmoid(logits: np.ndarray | float) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return float(np.log(probability / (1 - probability)))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    powers = np.exp(logits - logits.max(0))
    return np.asarray(powers / powers.sum(0))


def window_of(box: np.ndarray) -> np.ndarray:
    """The part of the photo that a box's crop shows."""
    margin = MARGIN * (box[2:] - box[:2])
    return np.concatenate([box[:2] - margin, box[2:] + margin])


def crop_fruit(pixels: Pixels, box: np.ndarray, size: int) -> np.ndarray:
    """The box and its margin, stretched to a square. The box is in the coordinates of `pixels`."""
    x0, y0, x1, y1 = window_of(box).round().astype(int).tolist()
    height, width = pixels.shape[:2]
    left, top = min(max(x0, 0), width - 1), min(max(y0, 0), height - 1)
    right, bottom = max(min(x1, width), left + 1), max(min(y1, height), top + 1)
    step = max(min(right - left, bottom - top) // (MOST_PIXELS_READ * size), 1)
    outside = [max(gap, 0) // step for gap in (top - y0, y1 - bottom, left - x0, x1 - right)]
    window = cv2.copyMakeBorder(
        pixels[top:bottom, left:right][::step, ::step], *outside, cv2.BORDER_CONSTANT, value=OUTSIDE
    )
    shrinking = min(window.shape[:2]) > 1.3 * size
    return np.asarray(cv2.resize(window, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR))


@dataclass
class Look:
    """What the second look saw in one crop. The maps are probabilities, with a value for each cell."""

    crop: np.ndarray
    window: np.ndarray  # the crop's corners in the photo
    skin: np.ndarray
    lesion: np.ndarray
    kinds: np.ndarray  # (kinds, rows, columns), as logits
    damage: float
    ripeness: np.ndarray  # in the order of RIPENESS
    tomato: float
    embedding: np.ndarray

    @classmethod
    def read(cls, outputs: Mapping[str, np.ndarray], crop: np.ndarray, box: np.ndarray) -> "Look":
        """From one crop's rows of `SecondLookOutput`. The box is in pixels of the photo."""
        return cls(
            crop,
            window_of(box),
            sigmoid(outputs["skin_logits"]),
            sigmoid(outputs["lesion_logits"]),
            outputs["kind_logits"],
            float(outputs["damage"]),
            softmax(outputs["ripeness_logits"]),
            float(sigmoid(outputs["tomato_logits"])),
            outputs["embedding"],
        )

    def lesions(self, is_serious: bool) -> tuple[list[Defect], list[np.ndarray]]:
        """The damage by kind, the largest first, and its outlines in the photo.

        Rot always costs a fruit its grade, so a mark that is not surely damage is never called rot.
        """
        size = (LESION_GRID, LESION_GRID)
        skin = cv2.resize(self.skin, size)
        damaged = cv2.resize(self.lesion, size) * np.minimum(2 * skin, 1)
        region = (damaged >= LESION_LEVEL * damaged.max()).view(np.uint8)
        count, patches = cv2.connectedComponents(region)
        kinds = cv2.resize(np.ascontiguousarray(softmax(self.kinds).transpose(1, 2, 0)), size)
        skin_cells = int(np.count_nonzero((skin > 0.5) | (region > 0)))
        shares: Counter[str] = Counter()
        for number in range(1, count):
            cells = patches == number
            kind = DEFECT_KINDS[int((damaged[cells] @ kinds[cells]).argmax())]
            shares["other" if kind == "rot" and not is_serious else kind] += int(cells.sum())
        contours, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cell = (self.window[2:] - self.window[:2]) / LESION_GRID
        outlines = [self.window[:2] + (contour[:, 0] + 0.5) * cell for contour in contours if len(contour) >= 3]
        return [Defect(kind, cells / skin_cells) for kind, cells in shares.most_common()], outlines


def choose_witnesses(fruit_scores: Mapping[int, float], default_threshold: float) -> list[int]:
    """The rows of a photo's best fruit. What only a lowered threshold shows is none, so lowering it hides no fruit."""
    claimed = [row for row, score in fruit_scores.items() if score > default_threshold]
    return sorted(claimed, key=lambda row: -fruit_scores[row])[:WITNESSES]


def shows_tomatoes(witnesses: Iterable[tuple[float, Look]], judging: Judging) -> bool:
    """From the scores and looks of a photo's best fruit.

    One fruit vouches for the rest. By itself, a half-hidden tomato is no more convincing than the best of ten limes.
    """
    evidence = (
        logit(x.tomato) + SCORE_WEIGHT * (score - EVEN_SCORE) + DAMAGE_WEIGHT * x.damage for score, x in witnesses
    )
    return max(evidence, default=np.inf) >= logit(judging.min_tomato)
