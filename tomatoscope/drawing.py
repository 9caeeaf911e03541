"""Annotated pictures."""

from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from .result import UNGRADED, Detection, Result

Colour = tuple[int, int, int]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Red fruit gets blue, which shows on it.
SKY, YELLOW, PINK, ORANGE, TEAL, BLUE, GREY = (
    (86, 180, 233), (240, 228, 66), (224, 140, 200), (230, 159, 0), (0, 178, 130), (70, 130, 220), (200, 200, 200),
)  # fmt: skip
KNOWN = {
    **{"ripe": SKY, "unripe": YELLOW, "defective": PINK, "soil_clod": ORANGE},
    **{"fully_ripened": SKY, "half_ripened": ORANGE, "green": YELLOW},
    **{"S": (255, 255, 255), "A": TEAL, "B": PINK, UNGRADED: GREY},
}
INK = (20, 22, 26)
MIN_SIDE, MAX_SIDE, MAX_SIDE_CROWDED = 800, 1400, 2400
FULL_TAGS = 12  # with more objects than this, a tag is one letter


def colour_of(label: str, labels: list[str]) -> Colour:
    if all(name in KNOWN for name in labels):
        return KNOWN[label]
    return (SKY, YELLOW, PINK, ORANGE, TEAL, BLUE, GREY)[labels.index(label) % 7]


def spoken(label: str) -> str:
    return label.replace("_", " ")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(512)
def _tag(text: str, size: int, colour: Colour) -> Image.Image:
    pad = max(2, size // 4)
    tag = Image.new("RGB", (int(_font(size).getlength(text)) + 2 * pad, size + pad + 1), colour)
    ImageDraw.Draw(tag).text((pad, tag.height / 2), text, INK, _font(size), anchor="lm", stroke_width=size / 50)
    return tag


def crop_of(result: Result, item: Detection, side: int = 160) -> Image.Image:
    """A square picture of one object."""
    assert result.preview is not None
    box = item.box * result.preview.shape[1] / result.width
    centre, reach = (box[:2] + box[2:]) / 2, max((box[2:] - box[:2]).max() * 0.58, 2)
    (x0, y0), (x1, y1) = (centre - reach).astype(int), (centre + reach).astype(int)
    part = Image.fromarray(result.preview[max(y0, 0) : y1, max(x0, 0) : x1])
    square = Image.new("RGB", (x1 - x0, y1 - y0), INK)
    square.paste(part, (max(-x0, 0), max(-y0, 0)))
    return square.resize((side, side), Image.Resampling.BICUBIC)


def _outline(canvas: np.ndarray, shapes: list[tuple[list[np.ndarray], Colour]], width: int) -> None:
    for extra in (2, 0):  # a dark edge under each line shows it on any surface
        for polygons, colour in shapes:
            points = [(polygon * 8).round().astype(np.int32) for polygon in polygons]
            cv2.polylines(canvas, points, True, INK if extra else colour, width + extra, cv2.LINE_AA, 3)


def _with_legend(picture: Image.Image, entries: list[tuple[str, Colour]]) -> Image.Image:
    size = max(13, picture.width // 52)
    tags = [_tag(text, size, colour) for text, colour in entries]
    places: list[tuple[int, int]] = []
    x = y = size // 2
    for tag in tags:
        if x + tag.width > picture.width and places:
            x, y = size // 2, y + tag.height + size // 3
        places.append((x, picture.height + y))
        x += tag.width + size // 2
    sheet = Image.new("RGB", (picture.width, picture.height + y + tags[0].height + size // 2), INK)
    sheet.paste(picture)
    for tag, place in zip(tags, places, strict=True):
        sheet.paste(tag, place)
    return sheet


def annotate(result: Result, counts: dict[str, int] | None = None) -> Image.Image:
    """The photo with its objects marked, over a legend. `counts` replaces the result's own there."""
    if result.preview is None:
        raise ValueError("This result has no picture.")
    crowd = len(result.objects)
    longest = np.clip(max(result.preview.shape), MIN_SIDE, MAX_SIDE_CROWDED if crowd > 200 and not counts else MAX_SIDE)
    scale = longest / max(result.width, result.height)
    size = (max(round(result.width * scale), 1), max(round(result.height * scale), 1))
    canvas = cv2.resize(
        result.preview,
        size,
        interpolation=cv2.INTER_AREA if longest < max(result.preview.shape) / 1.5 else cv2.INTER_LINEAR,
    )
    objects = [item.moved(np.full(2, scale)) for item in result.objects]
    typical = float(np.median([(item.box[2:] - item.box[:2]).min() for item in objects])) if objects else 0.0

    shapes = [
        (item.polygons or [item.box[[[0, 1], [2, 1], [2, 3], [0, 3]]]], colour_of(item.label, result.labels))
        for item in objects
    ]
    if result.task == "grade" and objects:
        tinted = canvas.copy()
        for polygons, colour in shapes:
            cv2.fillPoly(tinted, [polygon.round().astype(np.int32) for polygon in polygons], colour)
        canvas = cv2.addWeighted(canvas, 0.88, tinted, 0.12, 0)
    _outline(canvas, shapes, 1 if typical < 45 else 2 if typical < 200 else 3)

    picture = Image.fromarray(canvas)
    text_size = int(np.clip(typical / (5.5 if crowd > FULL_TAGS else 4), 10, longest / 40))
    for item in reversed(objects):
        colour = colour_of(item.label, result.labels)
        if item.assessment:
            tag = _tag(item.grade or "?", int(text_size * 1.2), KNOWN[item.grade or UNGRADED])
            x, y = (item.box[:2] + item.box[2:] - tag.size) / 2
        else:
            tag = _tag(
                spoken(item.label) if crowd <= FULL_TAGS and typical > 70 else item.label[0].upper(), text_size, colour
            )
            x, y = item.box[:2]
        picture.paste(tag, (int(min(x, picture.width - tag.width)), int(y)))

    totals = result.counts if counts is None else counts
    legend = [(f"{spoken(label)}  {totals.get(label, 0)}", colour_of(label, result.labels)) for label in result.labels]
    return _with_legend(picture, legend)


def contact_sheet(pictures: list[Image.Image], columns: int = 3, side: int = 560) -> Image.Image:
    sheet = Image.new("RGB", (columns * side, max(-(-len(pictures) // columns), 1) * side), INK)
    for number, picture in enumerate(pictures):
        sheet.paste(
            ImageOps.pad(picture, (side - 6, side - 6), color=INK),
            (number % columns * side + 3, number // columns * side + 3),
        )
    return sheet


def save_jpeg(picture: Image.Image | np.ndarray, path: Path, quality: int = 90) -> None:
    """Pixels alone are written, so a photo's GPS position never reaches an output."""
    Image.fromarray(np.asarray(picture)).save(path, "JPEG", quality=quality, subsampling=0)
