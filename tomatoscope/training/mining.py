"""Finding what fools a model in photos that have no tomato."""

import numpy as np

from datasets_scripts.records import LabelledSet, Record
from datasets_scripts.synthesis.cutouts import window_around

from ..inference.analyser import Analyser
from ..media.photos import open_photo
from ..media.zoom import ZoomablePhoto

EASY_NEGATIVE = 0.2  # the score that a photo is mined at when nothing in it scores more
LOOK_ALIKE_SCORE = 0.06
LOOK_ALIKES_PER_PHOTO = 6
LOOK_ALIKE_SIDE = 96
SMALLEST_LOOK_ALIKE = 16


def mine_negatives(analyser: Analyser, negatives: list[Record]) -> np.ndarray:
    """Each photo's chance of being drawn."""
    odds = np.zeros(len(negatives))
    for index, record in enumerate(negatives):
        photo = ZoomablePhoto(open_photo(record.photo, analyser.checkpoint.image_size).pixels)
        odds[index] = max((x.score for x in analyser.detect(photo, EASY_NEGATIVE).objects), default=EASY_NEGATIVE) ** 2
    return odds / odds.sum()


def find_look_alikes(analyser: Analyser, negatives: LabelledSet) -> list[np.ndarray]:
    """Windows on the things that the detector comes nearest to taking for tomatoes."""
    windows = []
    for record in negatives.records:
        pixels = open_photo(record.photo).pixels
        found = analyser.detect(ZoomablePhoto(pixels), LOOK_ALIKE_SCORE).objects
        boxes = [item.box for item in found if (item.box[2:] - item.box[:2]).min() >= SMALLEST_LOOK_ALIKE]
        windows += [window_around(pixels, box, (LOOK_ALIKE_SIDE,) * 2) for box in boxes[:LOOK_ALIKES_PER_PHOTO]]
    return windows
