"""Procedural tomatoes, clods and belts, and the calyxes and defects that can be painted on real fruit too."""

import cv2
import numpy as np

from .photometric import smooth_noise

SKINS = {
    "fully_ripened": ((205, 32, 20), (226, 66, 28)),
    "half_ripened": ((226, 140, 48), (178, 176, 66)),
    "green": ((112, 158, 52), (168, 196, 98)),
}
BELTS = ((36, 104, 78), (44, 46, 52), (218, 216, 208), (52, 92, 150), (150, 116, 80), (128, 130, 134))


def _grain(rng: np.random.Generator, height: int, width: int, cells: int, octaves: int) -> np.ndarray:
    return np.sum([smooth_noise(rng, height, width, cells * 2**k) / 1.6**k for k in range(octaves)], axis=0) / 1.3


def _polar(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    y, x = (np.indices((side, side), np.float32) + 0.5) / side * 2 - 1
    return x, y, np.hypot(x, y), np.arctan2(y, x)


def _sprite(colour: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """RGBA, opaque where `reach` is under 1."""
    alpha = ((1 - reach) * len(reach) / 2 + 0.5).clip(0, 1) * 255
    return np.dstack([colour.clip(0, 255), alpha]).astype(np.uint8)


def _paint(sprite: np.ndarray, cover: np.ndarray, colour: np.ndarray) -> None:
    sprite[..., :3] = (sprite[..., :3] + cover[..., None] * (colour - sprite[..., :3])).clip(0, 255)


def render_tomato(rng: np.random.Generator, ripeness: str, side: int = 128) -> np.ndarray:
    x, y, radius, angle = _polar(side)
    lobes, phase = rng.integers(4, 8), rng.uniform(0, 7)
    ribs = rng.uniform(0.002, 0.014) * np.cos(lobes * angle + phase)
    outline = 0.9 + ribs + rng.uniform(0, 0.045) * np.cos(2 * angle + phase) + 0.012 * np.cos(3 * angle + 2 * phase)
    reach = radius / outline
    x, y, z = x / outline, y / outline, np.sqrt((1 - reach**2).clip(0, 1))
    first, second = np.array(SKINS[ripeness], np.float32) + rng.normal(0, 5, (2, 3))
    blend = (rng.uniform(0.2, 0.7) + 0.2 * smooth_noise(rng, side, side, 2)).clip(0, 1)[..., None]
    diffuse = 0.5 + 0.55 * (-0.3 * x - 0.4 * y + 0.87 * z).clip(0, 1) + 3 * ribs * reach
    facing = (-0.24 * x - 0.33 * y + 0.913 * z + 0.002 * smooth_noise(rng, side, side, 24)).clip(0, 1)
    gloss = rng.uniform(0.35, 0.75) * facing ** rng.uniform(70, 200) + 0.1 * facing**10 + 0.07 * (1 - z) ** 3
    skin = (first + blend * (second - first)) * (diffuse + 0.008 * smooth_noise(rng, side, side, 40))[..., None]
    return _sprite(skin + gloss[..., None] * (255 - skin), reach)


def render_clod(rng: np.random.Generator, side: int = 96) -> np.ndarray:
    x, y, radius, angle = _polar(side)
    outline = 0.74 + sum(rng.uniform(0, 0.16 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 12))
    reach = radius / outline
    relief = _grain(rng, side, side, 4, 5)
    slope = np.sum(np.gradient(relief), axis=0) * side / 96
    light = 0.62 + 0.45 * np.sqrt((1 - reach**2).clip(0, 1)) - 0.2 * (x + y) + rng.uniform(0.15, 0.4) * slope
    earth = rng.uniform(55, 160) * (1 - rng.uniform(0.25, 1.15) * np.array([0, 0.23, 0.45]))
    return _sprite(earth * (light + 0.06 * relief)[..., None], reach)


def add_calyx(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sepals and a stalk, or the scar that they leave."""
    sprite = sprite.copy()
    height, width = sprite.shape[:2]
    unit = min(height, width)
    centre = np.array([width, height]) / 2 + rng.uniform(-0.22, 0.22, 2) * unit
    cover = np.zeros((height, width), np.uint8)
    scar = rng.random() < 0.3
    cv2.circle(
        cover, centre.astype(int).tolist(), max(1, int(unit * rng.uniform(0.035, 0.06))), (255,), -1, cv2.LINE_AA
    )
    sepals = 0 if scar else int(rng.integers(5, 7))
    length, along = rng.uniform(0.16, 0.34) * unit, np.linspace(0, 1, 7)[:, None]
    for heading in rng.uniform(0, 7) + np.arange(sepals) * 2 * np.pi / max(sepals, 1) + rng.normal(0, 0.15, sepals):
        bent = heading + rng.normal(0, 0.35) * along**2
        spine = centre + along * length * rng.uniform(0.7, 1.15) * np.hstack([np.cos(bent), np.sin(bent)])
        half = unit * 0.03 * (1 - along**1.5) * np.hstack([-np.sin(bent), np.cos(bent)])
        blade = np.vstack([spine + half, (spine - half)[::-1]])
        cv2.fillPoly(cover, [(blade * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    share = cover.astype(np.float32) / 255
    _paint(sprite, 0.5 * cv2.GaussianBlur(share, (0, 0), unit / 40), np.array([50, 20, 8]))
    leaf = np.array([150, 125, 62] if scar else [rng.uniform(55, 100), 98, 34]) * rng.uniform(0.55, 1.25)
    _paint(sprite, share, leaf * (1 + 0.17 * smooth_noise(rng, height, width, 14))[..., None])
    if not scar:
        cover[:] = 0
        tip = centre + rng.normal(0, 0.06, 2) * unit
        cv2.line(cover, centre.astype(int).tolist(), tip.astype(int).tolist(), (255,), max(1, unit // 22), cv2.LINE_AA)
        _paint(sprite, cover / 255, leaf * 1.3)
    return sprite


def add_defect(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rot, mould, spots or cracks."""
    sprite = sprite.copy()
    height, width = sprite.shape[:2]
    unit = min(height, width)
    y, x = np.indices((height, width), np.float32)
    grain = _grain(rng, height, width, 5, 3)
    kind = rng.choice(["rot", "mould", "spots", "cracks"], p=[0.4, 0.15, 0.2, 0.25])
    for _ in range({"spots": int(rng.integers(6, 14)), "cracks": int(rng.integers(1, 4))}.get(kind, 1)):
        spread = 0.33 if kind == "spots" else 0.2
        dx, dy = x - width * (0.5 + rng.uniform(-spread, spread)), y - height * (0.5 + rng.uniform(-spread, spread))
        if kind == "cracks":
            heading = rng.uniform(0, np.pi)
            along = (dx * np.cos(heading) + dy * np.sin(heading)) / (unit * rng.uniform(0.25, 0.42))
            across = (dy * np.cos(heading) - dx * np.sin(heading)) / unit + 0.014 * grain + 0.06 * along**2
            reach = np.hypot(along, across / rng.uniform(0.02, 0.04))
        else:
            size = rng.uniform(0.025, 0.06) if kind == "spots" else rng.uniform(0.15, 0.3)
            reach = np.hypot(dx, dy) / (unit * size) + 0.15 * grain
        _paint(sprite, 0.65 * ((1.45 - reach) * 2).clip(0, 1), np.array([112, 56, 28]) * rng.uniform(0.7, 1.2))
        pale = kind == "mould" or (kind == "cracks" and rng.random() < 0.5)
        core = np.array([198, 186, 158] if pale else [52, 36, 26]) * rng.uniform(0.7, 1.15)
        _paint(sprite, ((1 - reach) * 5).clip(0, 0.95), core * (1 + 0.15 * grain)[..., None])
    return sprite


def render_belt(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    colour = np.array(BELTS[rng.integers(len(BELTS))]) + rng.normal(0, 7, 3)
    streaks = cv2.resize(rng.standard_normal((height // 3 + 1, 5), np.float32), (width, height))
    light = 1 + 0.05 * smooth_noise(rng, height, width, 2) + rng.uniform(0, 0.05) * streaks
    light += 0.015 * smooth_noise(rng, height, width, width // 3)
    return cv2.transform(light, colour[:, None].astype(np.float32)).clip(0, 255).astype(np.uint8)
