"""Giving the paint of a thing another colour, while its shading, gloss and trim stay."""

import random
from dataclasses import dataclass

import cv2
import numpy as np

from crossworld.gen import masks
from crossworld.gen.colours import NEUTRALS, PAINTS, Shades
from crossworld.images import Floats, Mask, Pixels


@dataclass(frozen=True)
class Coat:
    """Where a thing's paint is."""

    reach: Floats  # how far each pixel's own colour comes from the paint, from 0 to 1
    cover: Floats  # how far its brightness does too; gloss and blurred edges have less
    core: Mask  # pixels that are plainly the paint


def luma(pixels: Pixels | Floats) -> Floats:
    return cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2GRAY)


def rim_of(photo: Pixels) -> int:
    """How many pixels an outline may be off."""
    return max(photo.shape) // 160 + 1


def find_coat(photo: Pixels, shades: Shades, outline: Mask, colour: str) -> Coat:
    core, light = outline & shades.called(colour), luma(photo)
    if colour in NEUTRALS:
        usual = float(np.median(light[core]))
        toned = masks.ramp(light / usual, 0.35, 0.6) if colour != "black" else 1 - masks.ramp(light - usual, 0.2, 0.45)
        # Painting over a black thing's lighter edge would draw a halo, and sparing a white thing's edge would too.
        inside = _follow_edges(outline if colour == "black" else masks.grow(outline, 1), light) * masks.grow(outline, 2)
        reach = masks.ramp(inside, 0.25, 0.75) * toned * (1 - masks.ramp(shades.chroma, 0.14, 0.26))
        return Coat(reach, reach, core)

    counts = np.bincount(shades.hue[core].astype(int) % 360, shades.chroma[core], 360)
    turn = shades.turn_from(float(np.convolve(np.tile(counts, 3), np.hanning(25), "same")[360:720].argmax()))
    spread = float(np.clip(2 * np.quantile(turn[core], 0.85), 12, 28))
    core = core & (turn < spread)
    # The paler a pixel is, the less its hue means.
    same_hue = 1 - masks.ramp(turn - np.minimum(1.2 / (shades.chroma + 0.02), 25), spread * 0.8, spread * 1.4)
    strength = shades.chroma / (masks.blur(light, 0.7) + 0.05)
    strength /= np.median(strength[core])
    reach = same_hue * _widened(outline, same_hue, strength, rim_of(photo))
    cover = _follow_edges(reach * masks.ramp(strength, 0.06, 0.7), light)
    return Coat(reach, np.clip(cover, 0, 1) * masks.ramp(masks.blur(reach, 1), 0, 0.25), core)


def _widened(outline: Mask, same_hue: Floats, strength: Floats, rim: int) -> Floats:
    """The outline, widened over the paint's fringe wherever the background is of another hue."""
    outside = masks.grow(outline, 3 * rim) & ~masks.grow(outline, rim)
    rivals = masks.blur(outside * same_hue * masks.ramp(strength, 0.15, 0.4), 2 * rim)
    free = 1 - masks.ramp(rivals / (masks.blur(outside, 2 * rim) + 1e-3), 0.15, 0.5)
    return np.maximum(masks.blur(outline, 0.8), free * masks.blur(masks.grow(outline, rim), 0.8))


def repaint(photo: Pixels, coat: Coat, colour: str, seed: int) -> Pixels:
    values, light = photo.astype(np.float32) / 255, luma(photo)
    usual = float(np.median(light[coat.core]))
    # Brightening a dark paint would bring out its noise.
    form = cv2.bilateralFilter(light, 9, 0.02, 3) if usual < 0.2 else light
    paint = _paint(colour, float(np.median(values[coat.core].max(axis=-1))), random.Random(seed))
    # A dark paint shows its folds as large ratios and a light one as small, whatever the lighting.
    contrast = np.clip(((usual + 0.1) / (luma(255 * paint[None, None]).item() + 0.1)) ** 0.4, 0.55, 1.3)
    shading = ((form + 0.02) / (usual + 0.02))[..., None] ** contrast
    gloss = np.maximum(form - 1.6 * (usual + 0.02), 0)[..., None]
    lit = paint * np.minimum(shading, 1.6**contrast) + gloss
    # What is too bright for the paint turns towards white, as in a camera.
    peak = lit.max(axis=-1, keepdims=True)
    held = np.where(peak > 0.85, 0.85 + 0.15 * np.tanh((peak - 0.85) / 0.15), peak)
    lit = lit * held / peak
    lit += (held - lit) * np.clip((peak - held) * 0.6, 0, 0.8)

    bare = values + coat.reach[..., None] * (light[..., None] - values)
    painted = bare + coat.cover[..., None] * (lit - bare)
    return np.rint(painted.clip(0, 1) * 255).astype(np.uint8)


def _paint(colour: str, old_value: float, chance: random.Random) -> Floats:
    """It varies from edit to edit, so that no exact shade gives world B away."""
    hue, saturation, darkest, lightest = PAINTS[colour]
    value = np.clip(old_value, darkest, lightest) * chance.uniform(0.95, 1.03)
    shade = [(hue + chance.uniform(-4, 4)) % 360, saturation * chance.uniform(0.9, 1.05), value]
    return cv2.cvtColor(np.array([[shade]], np.float32), cv2.COLOR_HSV2RGB)[0, 0]


def _follow_edges(values: Floats | Mask, guide: Floats) -> Floats:
    """A guided filter: smooth, but with the edges of `guide`. A JPEG keeps brightness sharper than colour."""

    def mean(field: Floats | Mask) -> Floats:
        return cv2.blur(field.astype(np.float32), (3, 3))

    slope = (mean(guide * values) - mean(guide) * mean(values)) / (mean(guide * guide) - mean(guide) ** 2 + 3e-4)
    return mean(slope) * guide + mean(mean(values) - slope * mean(guide))
