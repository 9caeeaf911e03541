"""Belt motions and cheap detectors, so that the counter can be tested without a model."""

import time
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import cv2
import numpy as np

from datasets_scripts.synthesis.belts import Belt
from tomatoscope.belt.counter import BeltCounter
from tomatoscope.inference.analyser import Analyser
from tomatoscope.media.frames import Frame
from tomatoscope.result import Detection, Result
from tomatoscope.tasks import SORT

RATE = 30
LABELS = ["ripe", "unripe", "defective", "soil_clod"]
MIN_SHOWN = 0.3  # of an object's box, for it to be detected


@dataclass
class Shot:
    """One frame: its time, the belt's travel, and the box of whatever covers the belt."""

    seconds: float
    travel: float
    cover: tuple | None = None


@dataclass
class NoisyDetector:
    """True boxes with noise, misses, wrong classes and false alarms."""

    belt: Belt
    misses: float = 0.08
    wrong_classes: float = 0.1
    false_alarms: float = 0.05  # a frame
    fixtures: list = field(default_factory=list)  # the boxes of objects beside the belt

    def __post_init__(self):
        self.rng = np.random.default_rng(self.belt.seed + 1)
        self.labels = self.rng.choice(LABELS, self.belt.count, p=[0.7, 0.1, 0.1, 0.1]).tolist()

    @property
    def truth(self):
        return Counter(self.labels)

    def __call__(self, shot):
        rng, size, found = self.rng, np.tile(self.belt.size, 2), []
        indices, boxes = self.belt.boxes(shot.travel)
        labels = [self.labels[index] for index in indices] + ["ripe"] * len(self.fixtures)
        for label, whole in zip(labels, [*boxes, *np.array(self.fixtures)], strict=True):
            side = whole[2] - whole[0]
            box = (whole + rng.normal(0, 0.02 * side, 4)).clip(0, size)
            if shot.cover is not None:
                box = _uncovered(box, np.array(shot.cover))
            if (box[2:] - box[:2]).clip(0).prod() > MIN_SHOWN * side**2 and rng.random() > self.misses:
                label = str(rng.choice(LABELS)) if rng.random() < self.wrong_classes else label
                found.append(Detection(label, rng.uniform(0.47, 0.95), box))
        if rng.random() < self.false_alarms:
            corner, side = rng.uniform(0, size[:2]), self.belt.side * rng.uniform(0.5, 1.5)
            found.append(Detection("soil_clod", rng.uniform(0.3, 0.7), np.r_[corner, corner + side].clip(0, size)))
        return found


def _uncovered(box, cover):
    """The largest part of the box that lies to one side of the cover."""
    parts = np.tile(box, (4, 1))
    for axis in (0, 1):
        parts[axis, axis + 2] = min(box[axis + 2], cover[axis])
        parts[axis + 2, axis] = max(box[axis], cover[axis + 2])
    return parts[(parts[:, 2:] - parts[:, :2]).clip(0).prod(1).argmax()]


def filmed(belt, speed, mishaps=(), jitter=0, dropped=0.0, repeats=1):
    """The belt from end to end at `speed` pixels a frame, with the mishaps spread over the time that fruit is in view.

    A mishap is a second of "stop", "reverse", "black", "hand", "hand on a stop" or "lost frames", or a "slow down".
    """
    rng, (width, height) = np.random.default_rng(belt.seed + 2), belt.size
    busy = [travel for travel in np.arange(0, belt.length, speed) if len(belt.boxes(travel)[0])]
    due = list(zip(np.sort(rng.uniform(busy[0], busy[-1], len(mishaps))), mishaps, strict=True))
    paces = {"stop": 0, "hand on a stop": 0, "reverse": -1, "slow down": 0.3}
    shots, travel, number, mishap, until = [], 0.0, 0, None, -RATE
    while travel < belt.length:
        if due and travel >= due[0][0] and number >= until + RATE:
            mishap, until, left = due.pop(0)[1], number + RATE, rng.uniform(0, width / 2)
        if number >= until:
            mishap = None
        hand = (left, 0, left + width / 2, height) if mishap in ("hand", "hand on a stop") else None
        shown = shots[-1].travel if number % repeats else travel + speed * rng.integers(-jitter, jitter + 1)
        if mishap != "lost frames" and rng.random() >= dropped:
            shots.append(Shot(number / RATE, shown, (0, 0, width, height) if mishap == "black" else hand))
        travel, number = travel + speed * paces.get(mishap, 1), number + 1
    return shots


class StandIn:
    """An analyser whose detector is a function of the photo."""

    task, threshold, scale = SORT, 0.5, None
    checkpoint = SimpleNamespace(labels=LABELS, image_size=96)
    finish = Analyser.finish

    def __init__(self, find, delay=0.0):
        self.find, self.delay, self.looks, self.finished = find, delay, 0, 0

    def start(self):
        pass

    def detect(self, photo, threshold):
        self.looks += 1
        if self.delay:
            time.sleep(self.delay)
        return Result(None, photo.width, photo.height, self.task, LABELS, self.find(photo), photo.small)

    def look(self, result, photo, marker):
        self.finished += len(result.objects)
        return result


class PlainFrame(Frame):
    """It has a size, a time and a colour, but no picture to scale."""

    def __init__(self, shot, size):
        self.shot, self.seconds, (self.width, self.height) = shot, shot.seconds, size

    def reduced(self, factor):
        is_black = self.shot.cover == (0, 0, self.width, self.height)
        return np.full((10, 16, 3), 0 if is_black else (30, 110, 80), np.uint8)


def counted(detector, shots, analyser_class=StandIn):
    """The result, and the analyser that gave it."""
    analyser = analyser_class(lambda photo: detector(photo.frame.shot))
    counter = BeltCounter(analyser)
    for shot in shots:
        counter.advance(PlainFrame(shot, detector.belt.size))
    return counter.finish(None), analyser


def discs(belt, travel):
    """The belt as red discs on a dark surface."""
    pixels = np.full((*belt.size[::-1], 3), 40, np.uint8)
    for box in belt.boxes(travel)[1]:
        centre = ((box[:2] + box[2:]) / 2).round().astype(int).tolist()
        cv2.circle(pixels, centre, round((box[2] - box[0]) / 2), (230, 60, 40), -1)
    return pixels


def find_discs(photo):
    _, _, blobs, _ = cv2.connectedComponentsWithStats((photo.small.max(2) > 80).view(np.uint8))
    scale = photo.width / photo.small.shape[1]
    return [
        Detection("ripe", 0.9, np.array([x, y, x + w, y + h]) * scale) for x, y, w, h, area in blobs[1:] if area > 30
    ]
